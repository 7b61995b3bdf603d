package run

import (
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	// maxLanes bounds the players and roles of one side of a flow.
	maxLanes = 256
	// offersTimed is how many of a side's latest inputs wait for their echo.
	offersTimed = 16
)

var roundTrip = dissect.RoundTrip(0)

// seat is a flow's part in its game.
type seat struct {
	game       *game // nil before the first sample
	lastSerial int
	link       dissect.Link // nil if the protocol has no roles
	sides      [2]side
	previous   previous
	early      []earlySample
}

// side is what one end of a flow has sent.
type side struct {
	lanes     []*lane
	isFull    bool
	waiting   int // bytes of commands
	checksums []checksumSent
	complaint *complaint
	player    identity // whose inputs it sends as its own
	hasInputs bool
	// lastTick and lastSetup are when it last sent a sample of that sort.
	lastTick, lastSetup capture.Time
	offers              []offer // the latest, by offered % offersTimed
	offered             int
	clock               clock // of its own player, if each has one
}

// offer is an input whose echo has not come.
type offer struct {
	tick int64
	time capture.Time
}

// lane is a stream of samples, and what has passed on it.
type lane struct {
	role      *Role // of its first sample
	began     dissect.Place
	kind      dissect.SampleKind
	name      string
	player    identity
	isRelayed bool // by the description's word
	stream    dissect.Stream
	clock     *clock

	hasTick         bool
	lowest, highest int64
	first, last     capture.Time
	// tick and value are the latest sample, which many packets repeat.
	tick  int64
	value []byte

	orders *orders     // if its inputs are commands
	past   []pastValue // if its values may be as in the tick before
}

// earlySample is a name or a setup value that came before its match was known.
type earlySample struct {
	sample
	packet dissect.Packet
}

// record passes on the samples of the packet just read.
func (f *flow) record(p *dissect.Packet) {
	for i := range f.machine.samples {
		switch s := &f.machine.samples[i]; {
		case s.role == nil && s.player == identity{}:
			f.out.Host(dissect.Host{Place: p.Place, Address: p.Src(), Name: string(s.value)})
		case f.isEarly(p, s):
			f.hold(p, s)
		case f.isStraggler(p, s):
			f.machine.doubt = "a message that may be of the match before"
		case s.role == nil:
			f.game.match.Name(f.machine.name(s.player), string(s.value))
		case f.findPlayer(p.From, s):
			f.add(p, s)
		default:
			f.machine.doubt = "an echo whose player is not known yet"
		}
	}
}

// isEarly reports whether a sample must wait for its match. A name starts none.
// Nor does a setup whose match is 0, as that of a client which has been given none.
func (f *flow) isEarly(p *dissect.Packet, s *sample) bool {
	if s.role != nil && s.role.Kind != dissect.Setup {
		return false
	}
	if f.MatchID == nil || !f.HasTicks || s.match != identity(natural(0)) && s.match != f.machine.identifyText(nil) {
		return s.role == nil && (f.game == nil || f.game.id != s.match)
	}
	if f.game == nil || f.sides[p.From].lastTick != 0 && f.game.id != s.match {
		return true
	}
	s.match = f.game.id
	return false
}

func (f *flow) hold(p *dissect.Packet, s *sample) {
	f.early = slices.DeleteFunc(f.early, func(e earlySample) bool {
		return e.role == s.role && e.player == s.player && e.packet.From == p.From
	})
	if len(f.early) < maxLanes {
		e := earlySample{*s, dissect.Packet{Place: p.Place}}
		e.value = slices.Clone(s.value)
		f.early = append(f.early, e)
	}
}

// addEarly gives a game that the flow has just joined what came before.
func (f *flow) addEarly() {
	early := f.early
	f.early = nil
	for i := range early {
		e := &early[i]
		if e.match = f.game.id; e.role == nil {
			f.game.match.Name(f.machine.name(e.player), string(e.value))
		} else {
			f.add(&e.packet, &e.sample)
		}
	}
}

// findPlayer takes an echo that names no player for that of the other side's
// inputs. It returns false if there have been none.
func (f *flow) findPlayer(from dissect.Side, s *sample) bool {
	if s.role.Kind != dissect.Echo || s.role.Player != nil || !f.NamesPlayers {
		return true
	}
	s.player = f.sides[from.Other()].player
	return f.sides[from.Other()].hasInputs
}

func (f *flow) add(p *dissect.Packet, s *sample) {
	if f.MatchID != nil && f.game != nil && s.match != f.game.id {
		f.restart(p)
	}
	l := f.laneOf(p, s)
	if l != nil && f.beginsAnother(p, s, l) {
		f.restart(p)
		l = f.laneOf(p, s)
	}
	if l == nil {
		return
	}
	var tick int64
	if s.role.Tick != nil {
		tick = f.readTick(l.clock, s)
	}
	switch {
	case l.kind == dissect.Mismatch:
		f.mismatch(p, s, l, tick)
	case p.Delivery != dissect.Reliable && l.kind == dissect.Input && (s.role.Tick == nil || s.role.Duty != HoldsValue):
		f.machine.doubt = "an input that is counted, in a message that may be lost"
		f.gaps[p.From]++
	case s.role.Duty != HoldsValue:
		if f.order(p, s, l, tick); s.role.Tick != nil {
			f.follow(p, s, l, tick)
		}
	default:
		f.addValue(p, s, l, tick)
	}
}

func (f *flow) addValue(p *dissect.Packet, s *sample, l *lane, tick int64) {
	sender, stream := &f.sides[p.From], &f.streams[p.From]
	whole := dissect.Sample{Tick: tick, Frame: p.Frame, Time: p.Time, Value: s.value}
	switch {
	case l.kind == dissect.Setup:
		sender.lastSetup = p.Time
	case l.kind == dissect.State:
		sender.noteChecksum(checksumSent{tick, p.Frame, f.gaps[p.From]})
	case s.role.Tick == nil:
		whole.Tick, whole.AfterGap, stream.skipped = l.highest+1, stream.skipped, false
	}
	if whole.AfterGap {
		l.past = nil
	}
	if f.Inherits && l.kind != dissect.Setup && !l.inherit(s, &whole) {
		f.machine.doubt = "a value that is as in a tick which the capture lacks"
	} else if l.value == nil || whole.Tick != l.tick || string(whole.Value) != string(l.value) || f.Inherits {
		l.tick, l.value = whole.Tick, append(l.value[:0], whole.Value...)
		l.stream.Add(whole)
	}
	if l.kind != dissect.Setup {
		f.follow(p, s, l, whole.Tick)
	}
}

// follow keeps track of where the ticks stand.
func (f *flow) follow(p *dissect.Packet, s *sample, l *lane, tick int64) {
	isNew := !l.hasTick || tick > l.highest
	if !l.hasTick {
		l.hasTick, l.lowest = true, tick
	}
	if l.last = p.Time; isNew {
		l.highest = tick
	}
	if f.game.last, f.sides[p.From].lastTick = p.Time, p.Time; f.game.began == 0 {
		f.game.began = p.Time
	}
	if newest := &f.newest[s.message]; l.kind != dissect.Echo && (!newest.isSet || tick > newest.tick) {
		*newest = newestTick{tick, true}
	}
	if !f.HasEchoes || !isNew {
		return
	}
	if sender := &f.sides[p.From]; l.kind == dissect.Input {
		if sender.offers == nil {
			sender.offers = make([]offer, offersTimed)
		}
		sender.offers[sender.offered%offersTimed], sender.offered = offer{tick, p.Time}, sender.offered+1
	} else if l.kind == dissect.Echo {
		f.timeEcho(p, tick)
	}
}

func (f *flow) timeEcho(p *dissect.Packet, tick int64) {
	owner := &f.sides[p.From.Other()]
	for i := owner.offered - 1; i >= max(0, owner.offered-offersTimed); i-- {
		if o := owner.offers[i%offersTimed]; o.tick == tick {
			delay := max(p.Time.Sub(o.time), time.Duration(0))
			f.link.Reply(p, delay)
			f.out.Measure(dissect.Measurement{Place: p.Place, Metric: roundTrip, Value: dissect.Milliseconds(delay)})
			return
		}
	}
}

// laneOf returns nil if the side has too many.
func (f *flow) laneOf(p *dissect.Packet, s *sample) *lane {
	if f.game == nil {
		f.join(s, p.Time)
		f.addEarly()
	}
	r, sender := s.role, &f.sides[p.From]
	for _, l := range sender.lanes {
		if l.kind == r.Kind && l.player == s.player && l.name == r.Name && l.isRelayed == s.relayed {
			return l
		}
	}
	if len(sender.lanes) == maxLanes {
		if !sender.isFull {
			f.out.Malformed(p.Place, wire.Errorf(0, "more than %d players and roles come from this host, and the rest are not compared; is player the right field?", maxLanes))
		}
		sender.isFull, f.machine.doubt = true, "more players and roles than can be compared"
		return nil
	}
	info := dissect.StreamInfo{
		Kind: r.Kind, From: p.From, Player: f.machine.name(s.player), Relayed: s.relayed, Notation: f.notationOf(r), Copies: r.Copies,
		Unnumbered: r.Kind == dissect.Input && r.Tick == nil && r.Duty == HoldsValue, Name: r.Name, Weight: r.Weight,
	}
	if r.Kind == dissect.Setup {
		info.Copies = dissect.LastCopy
	}
	if info.Player != "" && r.Kind != dissect.Echo && r.Kind != dissect.Mismatch && !f.StatesRelays {
		info.Relayed = f.game.isRelayed(info.Player, route{p.Src(), p.Dst()}, sender.hasInputs && sender.player != s.player)
	}
	if r.Kind == dissect.Input && !info.Relayed {
		sender.player, sender.hasInputs = s.player, true
	}
	l := &lane{role: r, began: p.Place, kind: r.Kind, name: r.Name, player: s.player, isRelayed: s.relayed, stream: f.game.match.Stream(f.link, info), first: p.Time}
	l.clock = f.clockOf(p.From, s)
	sender.lanes = append(sender.lanes, l)
	return l
}

func (d *dissector) notationOf(r *Role) dissect.Notation {
	n, ok := d.notations[r]
	if !ok {
		n = r.notation(d.view.hidesSecrets)
		d.notations[r] = n
	}
	return n
}

func (f *flow) clockOf(from dissect.Side, s *sample) *clock {
	switch {
	case !f.OwnClocks:
		return &f.game.clock
	case s.player.kind != expr.None:
		if f.game.clocks[s.player] == nil {
			f.game.clocks[s.player] = new(clock)
		}
		return f.game.clocks[s.player]
	case s.role.Kind == dissect.Echo:
		from = from.Other()
	}
	return &f.sides[from].clock
}

package run

import (
	"cmp"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	// maxLanes bounds the players and roles of one side of a flow.
	maxLanes = 256
	// offersTimed is how many of a side's latest inputs wait for their echo.
	offersTimed = 16
)

var roundTrip = dissect.RoundTrip(0)

// membership is a flow's part in its game.
type membership struct {
	game       *game // nil before the first sample
	lastSerial int
	link       dissect.Link // nil if the protocol has no roles
	sides      [2]side
	previous   previous
	undecided  *undecided // nil unless packets wait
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

	rises           int64 // of highest, with the first tick
	lowest, highest int64
	first, last     capture.Time
	// tick and value are the latest sample, which many packets repeat.
	tick  int64
	value []byte

	commands *commands   // if its inputs are commands
	past     []pastValue // if its values may be as in the tick before
}

func (l *lane) holds(s *sample) bool {
	return l.kind == s.role.Kind && l.player == s.player && l.name == s.role.Name && l.isRelayed == s.relayed
}

// laneOf returns nil before the side's first such sample.
func (s *side) laneOf(of *sample) *lane {
	for _, l := range s.lanes {
		if l.holds(of) {
			return l
		}
	}
	return nil
}

// earlySample is a name or a setup value that came before its match was known.
type earlySample struct {
	sample
	packet dissect.Packet
}

// record passes on the packet just read, once its match is known.
func (f *flow) record(p *dissect.Packet, data []byte) {
	if len(f.machine.failures) > 0 {
		data = nil
	}
	if f.mustWait(p) {
		f.undecided.keep(p, data, f.machine.samples)
		f.showTicks(p.From)
	} else {
		f.enter(p, data, f.machine.samples)
	}
}

// showTicks gives the messages of a packet that waits the ticks that they would have in the present match.
func (f *flow) showTicks(from dissect.Side) {
	for i := range f.machine.samples {
		if s := &f.machine.samples[i]; s.role != nil && s.role.Tick != nil && s.role.Kind != dissect.Echo {
			f.newest[s.message].add(f.clockOf(from, s).peek(&f.Timing, s) + s.offset + f.game.info.TickOffset)
		}
	}
}

// enter passes on a packet's samples, and the packet too unless data is nil.
func (f *flow) enter(p *dissect.Packet, data []byte, samples []sample) {
	for i := range samples {
		switch s := &samples[i]; {
		case s.role == nil && s.player == identity{}:
			f.out.Host(dissect.Host{Place: p.Place, Address: p.Src(), Name: string(s.value)})
		case f.isEarly(p, s):
			f.hold(p, s)
		case f.isStraggler(p, s):
			f.machine.doubt = "a message that may be of the match before"
		case s.role == nil:
			f.game.match.Name(f.machine.name(s.player), string(s.value))
		case f.findPlayer(p.From, s):
			f.add(p, s, samples)
		default:
			f.machine.doubt = "an echo whose player is not known yet"
		}
	}
	if data != nil {
		f.link.Packet(p, data)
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
		e.match = f.game.id
		if e.role == nil {
			f.game.match.Name(f.machine.name(e.player), string(e.value))
		} else {
			f.add(&e.packet, &e.sample, nil)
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

// add takes one of a packet's samples.
func (f *flow) add(p *dissect.Packet, s *sample, packet []sample) {
	if f.game != nil && s.match != f.game.id {
		f.restart(p.Place, true)
	}
	l := f.laneOf(p, s)
	if l != nil && f.beginsAnother(p, s, l, packet) {
		f.restart(p.Place, false)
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
		f.addCommand(p, s, l, tick)
		if s.role.Tick != nil {
			f.follow(p, s, l, tick)
		}
	default:
		f.addValue(p, s, l, tick)
	}
}

func (f *flow) addValue(p *dissect.Packet, s *sample, l *lane, tick int64) {
	sender, stream := &f.sides[p.From], &f.streams[p.From]
	whole := dissect.Sample{Tick: tick, Frame: p.Frame, Time: p.Time, Value: s.value, Unsure: s.isUnsure}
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
	sender := &f.sides[p.From]
	if l.rises == 0 {
		l.lowest = tick
	}
	isNew := l.rises == 0 || tick > l.highest
	if isNew {
		l.highest, l.rises = tick, l.rises+1
	}
	l.last, sender.lastTick = p.Time, p.Time
	f.game.began, f.game.last = cmp.Or(f.game.began, p.Time), p.Time
	if l.kind != dissect.Echo && s.message != noMessage {
		f.newest[s.message].add(tick + f.game.info.TickOffset)
	}
	switch {
	case !f.HasEchoes || !isNew:
	case l.kind == dissect.Echo:
		f.timeEcho(p, tick)
	case l.kind == dissect.Input:
		if sender.offers == nil {
			sender.offers = make([]offer, offersTimed)
		}
		sender.offers[sender.offered%offersTimed] = offer{tick, p.Time}
		sender.offered++
	}
}

func (f *flow) timeEcho(p *dissect.Packet, tick int64) {
	owner := &f.sides[p.From.Other()]
	for i := owner.offered - 1; i >= max(0, owner.offered-offersTimed); i-- {
		if o := owner.offers[i%offersTimed]; o.tick == tick {
			delay := max(p.Time.Sub(o.time), time.Duration(0))
			f.link.Reply(p, delay)
			f.out.Measure(p.Place, roundTrip, dissect.Milliseconds(delay))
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
	if l := sender.laneOf(s); l != nil {
		return l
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

package describe

import (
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
}

// side is what one end of a flow has sent.
type side struct {
	lanes      []*lane
	isFull     bool
	remembered []identity // by memory.index
	player     identity   // whose inputs it sends as its own
	hasInputs  bool
	// lastTick and lastSetup are when it last sent a sample of that sort.
	lastTick, lastSetup capture.Time
	offers              [offersTimed]offer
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
}

// record passes on the samples of the packet just read.
func (f *flow) record(p *dissect.Packet) {
	m := f.machine
	for i := range m.samples {
		s := &m.samples[i]
		switch {
		case s.note != nil && s.note.memory != nil:
			f.remember(p.From, s)
		case f.isStraggler(p, s):
		case s.note != nil:
			if f.game == nil {
				f.join(s, p.Time)
			}
			f.game.match.Name(f.machine.name(s.player), string(m.values[s.start:s.end]))
		case f.findPlayer(p.From, s):
			f.add(p, s)
		default:
			m.doubt = "a value whose player is not known yet"
		}
	}
}

func (f *flow) remember(from dissect.Side, s *sample) {
	sender := &f.sides[from]
	if sender.remembered == nil {
		sender.remembered = make([]identity, f.memories)
	}
	if s.player.kind != expr.None {
		sender.remembered[s.note.memory.index] = s.player
	}
}

// findPlayer fills in a player that the message leaves out. It returns false
// if the capture lacks the message that tells.
func (f *flow) findPlayer(from dissect.Side, s *sample) bool {
	r := s.role
	if r.recalled == nil {
		if r.kind == dissect.Echo && r.player == nil && f.namesPlayers {
			s.player = f.sides[from.Other()].player
			return f.sides[from.Other()].hasInputs
		}
		return true
	}
	if r.recallsOther {
		from = from.Other()
	}
	if remembered := f.sides[from].remembered; remembered != nil {
		s.player = remembered[r.recalled.index]
	}
	return s.player.kind != expr.None
}

func (f *flow) add(p *dissect.Packet, s *sample) {
	if f.matchID != nil && f.game != nil && s.match != f.game.id {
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
	value := f.machine.values[s.start:s.end]
	var tick int64
	var afterGap bool
	switch {
	case l.kind == dissect.Setup:
		f.sides[p.From].lastSetup = p.Time
	case s.role.tick == nil:
		tick, afterGap, f.streams[p.From].skipped = l.highest+1, f.streams[p.From].skipped, false
	default:
		tick = f.readTick(l.clock, s)
	}
	if l.value == nil || tick != l.tick || string(value) != string(l.value) {
		l.tick, l.value = tick, append(l.value[:0], value...)
		l.stream.Add(dissect.Sample{Tick: tick, Frame: p.Frame, Time: p.Time, Value: value, AfterGap: afterGap})
	}
	if l.kind != dissect.Setup {
		f.follow(p, s, l, tick)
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
	if !f.hasEchoes || !isNew {
		return
	}
	if sender := &f.sides[p.From]; l.kind == dissect.Input {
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
	}
	r, sender := s.role, &f.sides[p.From]
	for _, l := range sender.lanes {
		if l.kind == r.kind && l.player == s.player && l.name == r.name && l.isRelayed == s.relayed {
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
		Kind: r.kind, From: p.From, Player: f.machine.name(s.player), Relayed: s.relayed, Notation: r.notation(f.machine.hidesSecrets), Copies: r.copies,
		Unnumbered: r.kind == dissect.Input && r.tick == nil, Name: r.name, Weight: r.weight,
	}
	if r.kind == dissect.Setup {
		info.Copies = dissect.LastCopy
	}
	if info.Player != "" && r.kind != dissect.Echo && !f.statesRelays {
		info.Relayed = f.game.isRelayed(info.Player, route{p.Src(), p.Dst()}, sender.hasInputs && sender.player != s.player)
	}
	if r.kind == dissect.Input && !info.Relayed {
		sender.player, sender.hasInputs = s.player, true
	}
	l := &lane{kind: r.kind, name: r.name, player: s.player, isRelayed: s.relayed, stream: f.game.match.Stream(f.link, info), first: p.Time}
	l.clock = f.clockOf(p.From, s)
	sender.lanes = append(sender.lanes, l)
	return l
}

func (f *flow) clockOf(from dissect.Side, s *sample) *clock {
	switch {
	case !f.ownClocks:
		return &f.game.clock
	case s.player.kind != expr.None:
		if f.game.clocks[s.player] == nil {
			f.game.clocks[s.player] = new(clock)
		}
		return f.game.clocks[s.player]
	case s.role.kind == dissect.Echo:
		from = from.Other()
	}
	return &f.sides[from].clock
}

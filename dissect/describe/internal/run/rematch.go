package run

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// Ticks that start over may look like a late packet, or a step ahead, once a
// clock has counted them on through a wrap. The comparison can no longer tell,
// so a flow looks for rematches on the wire's own numbers.
const (
	// fewSteps is how many of a lane's packets may be lost unnoticed.
	fewSteps = 4
	// proofTime is how long ticks must rise from a start, short of where they
	// had been, to be a rematch. Resends catch up sooner.
	proofTime = 250 * time.Millisecond
	// maxUndecided bounds the bytes of the packets that wait for that.
	maxUndecided = 1 << 20
)

// undecided is the packets of a flow since one of its lanes seemed to start over.
type undecided struct {
	lane    *lane
	packets []keptPacket
	size    int
	// The lane's ticks have risen from first to last since then.
	first, last int64
	since       capture.Time
	// isAtStart means that they began just where a match does.
	isAtStart bool
}

type keptPacket struct {
	dissect.Packet // with no Data if it failed a check
	samples        []sample
}

func (u *undecided) keep(p *dissect.Packet, data []byte, samples []sample) {
	const overhead = 256
	kept := keptPacket{*p, slices.Clone(samples)}
	kept.Data = bytes.Clone(data)
	for i := range kept.samples {
		s := &kept.samples[i]
		s.value, s.message = bytes.Clone(s.value), noMessage
		u.size += len(s.value) + overhead
	}
	u.packets, u.size = append(u.packets, kept), u.size+len(data)+overhead
}

// mustWait reports whether it is not yet known which match the packet just read is of.
func (f *flow) mustWait(p *dissect.Packet) bool {
	if f.undecided != nil && f.undecided.size > maxUndecided {
		f.carryOn()
	}
	u, l := f.undecided, f.leadingLane(p.From)
	if l == nil || u != nil && l != u.lane {
		return u != nil
	}
	oldest, newest := f.ticksOf(l, f.machine.samples)
	switch {
	case u == nil:
		if !l.mayStartOver(oldest, newest, p.Time) {
			return false
		}
		f.undecided = &undecided{lane: l, first: newest, since: p.Time, isAtStart: l.clock.isNearStart(oldest, 1, l.role.TickBits)}
	case l.goesOnWith(newest, 0):
		f.carryOn()
		return false
	case newest < u.last:
		u.first, u.since = newest, p.Time
	case newest-u.first >= fewSteps*l.step() && p.Time.Sub(u.since) >= proofTime:
		f.undecided = nil
		f.restart(u.packets[0].Place, false)
		f.enterKept(u.packets)
		return false
	}
	f.undecided.last = newest
	return true
}

// carryOn gives the packets that wait to the present match. They may yet be of
// one that starts over only a few ticks back, so they prove no difference.
func (f *flow) carryOn() {
	u := f.undecided
	if u == nil {
		return
	}
	f.undecided = nil
	for _, kept := range u.packets {
		for i := range kept.samples {
			kept.samples[i].isUnsure = u.isAtStart
		}
	}
	f.enterKept(u.packets)
}

func (f *flow) enterKept(packets []keptPacket) {
	m := f.machine
	own := m.doubt
	for i := range packets {
		kept := &packets[i]
		m.doubt = ""
		f.enter(&kept.Packet, kept.Data, kept.samples)
		if m.doubt != "" {
			f.unread(&kept.Packet, m.doubt)
		}
	}
	m.doubt = own
}

// leadingLane returns the first lane of the packet just read whose ticks show
// how far its sender has come, or nil.
func (f *flow) leadingLane(from dissect.Side) *lane {
	sender := &f.sides[from]
	for i := range f.machine.samples {
		s := &f.machine.samples[i]
		if s.role == nil || s.role.Duty != HoldsValue || !sender.isLedBy(s.role) {
			continue
		}
		if l := sender.laneOf(s); l != nil && l.rises > 1 && s.match == f.game.id {
			return l
		}
	}
	return nil
}

// ticksOf returns the range of a lane's ticks in a packet.
func (f *flow) ticksOf(l *lane, packet []sample) (oldest, newest int64) {
	oldest, newest = math.MaxInt64, math.MinInt64
	for i := range packet {
		if s := &packet[i]; s.role != nil && s.role.Tick != nil && l.holds(s) {
			tick := l.clock.peek(&f.Timing, s) + s.offset
			oldest, newest = min(oldest, tick), max(newest, tick)
		}
	}
	return oldest, newest
}

// isLedBy reports whether a role's ticks show how far the side has come.
func (s *side) isLedBy(r *Role) bool {
	return r.Tick != nil && (r.Kind == dissect.Input || !s.hasInputs)
}

// step returns by how much the lane's ticks usually rise.
func (l *lane) step() int64 { return max(1, (l.highest-l.lowest)/max(1, l.rises-1)) }

// ticksIn returns how many ticks usually pass in a time.
func (l *lane) ticksIn(d time.Duration) float64 {
	return float64(l.highest-l.lowest) * float64(d) / float64(l.last.Sub(l.first).Abs()+time.Second)
}

// goesOnWith reports whether a tick is the next, or the next after a hole in the capture.
func (l *lane) goesOnWith(tick int64, silence time.Duration) bool {
	ahead, few := float64(tick-l.highest), float64(fewSteps*l.step())
	missed := l.ticksIn(silence)
	return ahead > 0 && (ahead <= few || math.Abs(ahead-missed) <= few+missed/4)
}

func (l *lane) mayStartOver(oldest, newest int64, now capture.Time) bool {
	if newest == l.highest+1 || l.goesOnWith(newest, now.Sub(l.last)) {
		return false
	}
	few := 2 * fewSteps * l.step()
	isStillStarting := oldest <= l.lowest+few && newest >= l.highest-nearTicks/4
	return !isStillStarting && l.clock.isNearStart(oldest, few, l.role.TickBits)
}

// beginsAnother reports whether a sample is by itself enough to begin another match.
func (f *flow) beginsAnother(p *dissect.Packet, s *sample, l *lane, packet []sample) bool {
	if s.role.Kind == dissect.Setup {
		return f.isAnotherSetup(p, s, l)
	}
	sender, silence := &f.sides[p.From], p.Time.Sub(l.last)
	followsSetup := sender.lastSetup > l.last
	isWider := s.role.TickBits > f.Narrowest
	switch {
	case l.rises == 0 || s.role.Tick == nil:
		return false
	case !sender.isLedBy(s.role):
		if !isWider {
			return false
		}
		// It shows a rematch that narrow ticks have hidden. Tick 0 may stand for none.
		_, newest := f.ticksOf(l, packet)
		return newest > 0 && newest < min(l.lowest+2*l.step(), l.highest-nearTicks)
	case silence <= pause && !followsSetup:
		return false
	}
	oldest, newest := f.ticksOf(l, packet)
	isAtStart := l.highest > l.lowest+nearTicks && l.clock.isNearStart(oldest, 1, s.role.TickBits)
	if silence > pause && l.ticksIn(silence) > math.Ldexp(0.4, s.role.TickBits) {
		return isAtStart || !l.hasStoodStill(oldest, newest, silence) // or nobody knows how often the ticks have wrapped meanwhile
	}
	hasStopped := silence > pause/4 || l.ticksIn(silence) > float64(2*fewSteps*l.step())
	return newest < l.highest-nearTicks || followsSetup && isAtStart && hasStopped
}

// hasStoodStill reports whether ticks take up where they stopped, and whole wraps
// that the capture lacks would not fill the silence.
func (l *lane) hasStoodStill(oldest, newest int64, silence time.Duration) bool {
	whole := period(l.role.TickBits)
	wraps := max(1, int64(math.Round(l.ticksIn(silence)/float64(whole))))
	goesOn := oldest <= l.highest+l.step() && newest >= l.highest-fewSteps*l.step()
	return goesOn && !l.goesOnWith(newest+wraps*whole, silence)
}

func (f *flow) isAnotherSetup(p *dissect.Packet, s *sample, l *lane) bool {
	lastTick := f.sides[p.From].lastTick
	if lastTick == 0 && f.HasTicks {
		return false
	}
	isChanged := l.value != nil && string(l.value) != string(s.value)
	return isChanged && p.Time.Sub(l.first) > pause/4 || f.HasTicks && p.Time.Sub(lastTick) > pause
}

// previous tells the stragglers of the last match: by its id if the next has
// another, or else by the ticks at which one side stood.
type previous struct {
	until  capture.Time
	id     identity
	isByID bool

	side dissect.Side
	// The match's first tick, and the last of each of that side's lanes, as on the wire.
	start int64
	ends  []int64
}

// restart moves the flow on to another match. What the other side still sends
// of the old one is passed over until it follows.
func (f *flow) restart(at dissect.Place, hasNewID bool) {
	old := previous{until: at.Time.Add(pause), id: f.game.id, isByID: hasNewID, side: at.From.Other()}
	for _, l := range f.sides[old.side].lanes {
		if l.rises > 0 && at.Time.Sub(l.last) < pause {
			old.start, old.ends = l.clock.first-l.clock.shift, append(old.ends, l.highest-l.clock.shift)
		}
	}
	f.leave()
	f.link, f.previous, f.sides = f.out.Link(f.info), old, [2]side{}
}

func (f *flow) isStraggler(p *dissect.Packet, s *sample) bool {
	old := &f.previous
	switch {
	case p.Time >= old.until:
		return false
	case old.isByID:
		return s.match == old.id
	case p.From != old.side:
		return false
	case s.role != nil && s.role.Tick != nil && f.extendsPrevious(s):
		return true
	case s.role == nil || s.role.Tick == nil || s.role.Kind == dissect.Input:
		old.until = min(old.until, p.Time.Add(pause/16)) // it has followed, but for packets that were overtaken
	}
	return false
}

// extendsPrevious reports whether a tick is near where the last match has come,
// and no nearer to where the next one stands. It then moves the former on.
func (f *flow) extendsPrevious(s *sample) bool {
	tick, bits, next := int64(s.number)+s.offset, s.role.TickBits, f.previous.start
	if f.game != nil && f.game.clock.isRunning {
		next = f.game.clock.highest - f.game.clock.shift
	}
	reach := min(nearTicks/2, abs(lead(tick, next, bits))+fewSteps)
	for i, end := range f.previous.ends {
		if ahead := lead(tick, end, bits); abs(ahead) <= reach {
			f.previous.ends[i] += max(ahead, 0)
			return true
		}
	}
	return false
}

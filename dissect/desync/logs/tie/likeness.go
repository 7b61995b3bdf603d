package tie

import (
	"math"
	"slices"

	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/run"
)

const (
	// tellingChanges of a value, if two logs agree on them, are no accident.
	tellingChanges = 8
	// fewestConflicts of inputs can show that two logs are of different matches.
	fewestConflicts = 4
	// furthestShift is how far apart two logs may number their ticks and be found out.
	furthestShift = 16
)

// Likeness is how two runs compare on a sample of their ticks.
type Likeness struct {
	// Shared counts the sampled ticks, and Agreed the changes of values on which they agree.
	Shared, Agreed int
	// Changes counts the changes of inputs, and Conflicts those that differ.
	Changes, Conflicts int
	// IsUnrelated means that the inputs differ as those of two matches would.
	IsUnrelated bool
	// Shift must be added to the first run's ticks to make the two equal, if it is not 0.
	Shift int64
	// Shifted is the class of the values that show the Shift.
	Shifted read.Class
}

// alike is added to Agreed for runs that are written alike, as those agree best.
const alike = 1 << 24

// isAlike reports whether the runs are written alike, on more than their first few ticks.
func (l Likeness) isAlike() bool { return l.Agreed > alike }

// isApart reports whether the runs cannot be compared tick by tick.
func (l Likeness) isApart() bool { return l.IsUnrelated || l.Shift != 0 }

// series counts the changes of one part.
type series struct {
	last                       [2]uint64
	agreed, conflicts, opening int
}

// sampling counts the changes of all parts.
type sampling struct {
	parts map[read.Part]*series
	ticks int
	// vouched counts the ticks with equal checksums after inputs have differed.
	vouched     int
	hasConflict bool
}

func (s *sampling) add(m *read.Match, a, b int64) {
	versions := []*read.Version{m.Version(0, a), m.Version(1, b)}
	if !versions[0].IsHeld || !versions[1].IsHeld {
		return
	}
	c := m.Compare(versions)
	s.ticks++
	if s.hasConflict && c.Has(read.Checksum) && !c.Differs(read.Checksum) {
		s.vouched++
	}
	s.hasConflict = s.hasConflict || c.Differs(read.Input)
	for _, part := range c.Compared {
		if s.parts[part] == nil {
			s.parts[part] = &series{}
		}
		own, now := s.parts[part], [2]uint64{versions[0].Get(part).Value.Hash(), versions[1].Get(part).Value.Hash()}
		switch {
		case now == own.last || part.Name == read.PlayersOrder:
		case !c.Agrees(part):
			own.conflicts++
		case own.conflicts == 0:
			own.agreed, own.opening = own.agreed+1, own.opening+1
		default:
			own.agreed++
		}
		own.last = now
	}
}

// total sums up the parts of a class.
func (s *sampling) total(class read.Class) (sum series, parts int) {
	for part, own := range s.parts {
		if part.Class == class {
			sum.agreed, sum.conflicts, sum.opening, parts = sum.agreed+own.agreed, sum.conflicts+own.conflicts, sum.opening+own.opening, parts+1
		}
	}
	return sum, parts
}

func (s *sampling) isUnrelated() bool {
	inputs, players := s.total(read.Input)
	for part, own := range s.parts {
		// One player's inputs may differ all along by a fault, such as coming a tick late.
		if part.Class == read.Input && own.agreed >= fewestConflicts && own.agreed > own.conflicts {
			return false
		}
	}
	return inputs.conflicts >= fewestConflicts && inputs.conflicts > inputs.agreed && inputs.opening-players < tellingChanges && s.vouched < tellingChanges
}

// compare samples two runs.
func compare(a, b *run.Run) Likeness {
	peers := []*run.Run{a, b}
	if shared, isAlike := areAlike(peers); isAlike {
		return Likeness{Shared: shared, Agreed: agreedIfAlike(shared)}
	}
	ticks := read.SampleTicks(peers)
	if len(ticks) < fewestConflicts && a.Count+b.Count == 2 || a.Log.IsSnapshot() {
		return Likeness{Shared: len(ticks)} // nothing could show them apart
	}
	m := read.New(peers)
	s := sampling{parts: map[read.Part]*series{}}
	for _, tick := range ticks {
		s.add(m, tick, tick)
	}
	inputs, players := s.total(read.Input)
	l := Likeness{Shared: s.ticks, Changes: inputs.agreed + inputs.conflicts, Conflicts: inputs.conflicts, IsUnrelated: s.isUnrelated()}
	for _, own := range s.parts {
		l.Agreed += own.agreed
	}
	for _, class := range []read.Class{read.Checksum, read.Field, read.Input} {
		if sum, parts := s.total(class); parts > 0 {
			if len(ticks) >= tellingChanges && sum.conflicts > sum.agreed && sum.opening < tellingChanges*parts && (class != read.Input || players > 1) {
				l.Shift, l.Shifted = exactShift(m, ticks, class), class
			}
			break
		}
	}
	return l
}

func agreedIfAlike(shared int) int {
	if shared > 4*tellingChanges {
		return alike + shared
	}
	return shared
}

// areAlike counts the ticks that two runs share, if they are all written alike.
func areAlike(peers []*run.Run) (shared int, isAlike bool) {
	const enough = 1 << 16
	for c := run.NewCursor(peers, math.MinInt64+1); c.NextShared() && shared < enough; shared++ {
		if !c.IsAlike() {
			return 0, false
		}
	}
	return shared, shared > 0
}

// exactShift returns the shift under which a class is wholly equal, or 0.
func exactShift(m *read.Match, ticks []int64, class read.Class) int64 {
	const tried = 64
	shifts := []int64{m.Peers[1].First() - m.Peers[0].First()}
	for step, stride := int64(1), m.Peers[0].Stride(); step <= furthestShift; step++ {
		shifts = append(shifts, step*stride, -step*stride)
	}
	for _, shift := range slices.DeleteFunc(shifts, func(shift int64) bool { return shift == 0 }) {
		s, sum := sampling{parts: map[read.Part]*series{}}, series{}
		for _, tick := range ticks[:min(len(ticks), tried)] {
			s.add(m, tick, tick+shift)
			sum, _ = s.total(class)
			if sum.conflicts > 0 {
				break
			}
		}
		if sum.conflicts == 0 && sum.agreed >= tellingChanges && s.ticks >= tellingChanges {
			return shift
		}
	}
	return 0
}

package explain

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/spell"
	"github.com/tickshark/tickshark/dissect/value"
)

// Floats up to nearULPs apart have been rounded differently. Beyond farULPs the distance says nothing.
const (
	nearULPs = 16
	farULPs  = 1 << 12
)

// sidesOf returns a holder from each of the two largest groups.
func sidesOf(c *read.Change) (a, b read.Holder) {
	groups := groupsOf(c)
	return c.Holders[groups[0][0]], c.Holders[groups[1][0]]
}

func asNumber(v value.Value) value.Value {
	if v.Kind == value.String && value.IsNumber(v.Text) {
		v.Kind = value.Number
	}
	return v
}

func ulpsOf(c *read.Change) (distance uint64, bits int, ok bool) {
	a, b := sidesOf(c)
	return value.ULPs(asNumber(a.Value), asNumber(b.Value))
}

var randomName = regexp.MustCompile(`(?i)rng|rand|seed|dice|roll|draw`)

// kindOf says what sort of difference the changes of a tick show, with a clause for the first sentence.
func (e *explainer) kindOf(tick int64, changes []read.Change) (desync.DifferenceKind, string) {
	lead := &changes[0]
	a, b := sidesOf(lead)
	isNotFinite := func(h read.Holder) bool {
		f, ok := asNumber(h.Value).Float()
		return ok && (math.IsNaN(f) || math.IsInf(f, 0))
	}
	if random := slices.IndexFunc(changes, func(c read.Change) bool { return randomName.MatchString(c.Name()) }); random >= 0 {
		if ahead, ok := e.drawAhead(tick, &changes[random]); ok {
			return desync.RandomDraw, fmt.Sprintf("the random generator of %s is one draw ahead", e.holderName(ahead))
		}
	}
	if behind, ok := e.tickBehind(tick, a.Peer, b.Peer, changes); ok {
		return desync.TickBehind, e.peerName(behind) + " is a tick behind"
	}
	distance, bits, isFloat := ulpsOf(lead)
	switch {
	case lead.IsReordered:
		return desync.OtherOrder, ""
	case isNotFinite(a) != isNotFinite(b):
		return desync.NotANumber, ""
	case isFloat && distance == 0 && strings.Trim(a.Value.Text, "+-0.") == "":
		return desync.FloatRounding, "only the sign of zero differs"
	case isFloat && distance <= nearULPs:
		return desync.FloatRounding, fmt.Sprintf("that is %s of a float%d", dissect.Counted(int(distance), "ULP"), bits)
	case lead.IsOneSided() && (a.Value.IsBranch() || b.Value.IsBranch() || lead.Part.Class == read.Checksum), hasOneMoreRow(changes):
		return desync.OneSided, ""
	case randomName.MatchString(lead.Name()):
		return desync.RandomDraw, ""
	}
	return "", ""
}

func hasOneMoreRow(changes []read.Change) bool {
	return slices.ContainsFunc(changes, func(c read.Change) bool {
		return c.IsOneSided() && len(c.Path) == 2 && c.Path[1].Kind == value.ByPosition && c.Part == changes[0].Part
	})
}

// tickBehind finds a peer that has in every differing field what the other had
// a tick before, at this tick and the next.
func (e *explainer) tickBehind(tick int64, a, b int, changes []read.Change) (behind int, ok bool) {
	m := e.Match
	before, hasBefore := m.Step(tick, -1)
	after, hasAfter := m.Step(tick, 1)
	if !hasBefore || !hasAfter || a == b || m.CursorAt(tick).Size() > 1<<20 {
		return 0, false
	}
	repeats := func(late, early int, lateTick, earlyTick int64) bool {
		versions := make([]*read.Version, len(m.Peers))
		for peer := range versions {
			versions[peer] = &read.Version{}
		}
		versions[late], versions[early] = m.Version(late, lateTick), m.Version(early, earlyTick)
		c := m.Compare(versions)
		return slices.Contains(c.Compared, changes[0].Part) && len(e.stateChanges(c)) == 0
	}
	for _, pair := range [][2]int{{a, b}, {b, a}} {
		stoodStill := repeats(pair[0], pair[1], tick, before) && repeats(pair[0], pair[1], after, tick)
		otherSkipped := repeats(pair[0], pair[1], after, tick) && !repeats(pair[0], pair[1], after, after) && len(changes) > 1
		if stoodStill && !repeats(pair[0], pair[1], after, after) || otherSkipped {
			return pair[0], true
		}
	}
	return 0, false
}

// describeSlip says so if one log has another's inputs a tick later from a difference on.
func (e *explainer) describeSlip(d *desync.Difference) {
	const followed, fewestChanges = 256, 3
	first := &e.Outcome.First.First
	a, b := sidesOf(first)
	input := func(peer int, tick int64) value.Value { return e.Match.Version(peer, tick).Get(first.Part).Value }
	for _, pair := range [][2]int{{a.Peer, b.Peer}, {b.Peer, a.Peer}} {
		late, early, changes := pair[0], pair[1], 0
		for tick := d.Tick; tick < d.Tick+followed && changes < fewestChanges; tick++ {
			own := input(early, tick)
			if !own.Exists() || !value.Equal(own, input(late, tick+1)) {
				break
			}
			if !value.Equal(own, input(late, tick)) {
				changes++
			}
		}
		if changes == fewestChanges {
			d.Summary = fmt.Sprintf("%s; from there on %s has those inputs a tick later than %s.", strings.TrimSuffix(d.Summary, "."), e.peerName(late), e.peerName(early))
			if e.Match.Peers[early].Log.IsExport { // whose ticks count messages, so one has not arrived
				d.Cause = desync.Missing
			}
			return
		}
	}
}

var lastCount = regexp.MustCompile(`(\d+)\D*$`)

// drawAhead finds the holder whose generator is one step on from the other's.
func (e *explainer) drawAhead(tick int64, c *read.Change) (ahead read.Holder, ok bool) {
	a, b := sidesOf(c)
	for _, pair := range [][2]read.Holder{{a, b}, {b, a}} {
		ahead, other := pair[0], pair[1]
		x, isWholeX := spell.Whole(other.Value.Text, e.Match.Style(other.Peer, c.Part))
		y, isWholeY := spell.Whole(ahead.Value.Text, e.Match.Style(ahead.Peer, c.Part))
		if isWholeX && isWholeY && x.IsUint64() && y.IsUint64() && slices.Contains(nextStates(x.Uint64()), y.Uint64()) {
			return ahead, true
		}
		// A count of draws may stand behind the state.
		if m, n := lastCount.FindStringSubmatch(other.Value.Text), lastCount.FindStringSubmatch(ahead.Value.Text); m != nil && n != nil {
			if count, err := strconv.Atoi(m[1]); err == nil && strconv.Itoa(count+1) == n[1] {
				return ahead, true
			}
		}
		if next, has := e.Match.Step(tick, 1); has && len(ahead.Value.Text) > 4 && c.Part.Name != read.Lines {
			if value.Equal(e.Match.Version(other.Peer, next).Get(c.Part).Value.At(c.Path[1:]), ahead.Value) {
				return ahead, true
			}
		}
	}
	return read.Holder{}, false
}

// nextStates returns what the generators that games use most make of a state.
func nextStates(s uint64) []uint64 {
	xorshift := func(mask uint64, a, b, c uint) uint64 {
		x := (s ^ s<<a) & mask
		x ^= x >> b
		return (x ^ x<<c) & mask
	}
	star := s ^ s>>12
	star ^= star << 25
	return []uint64{
		xorshift(math.MaxUint32, 13, 17, 5), xorshift(math.MaxUint64, 13, 7, 17), star ^ star>>27,
		uint64(uint32(s*1103515245 + 12345)), (s*1103515245 + 12345) & math.MaxInt32, uint64(uint32(s*214013 + 2531011)), uint64(uint32(s*1664525 + 1013904223)),
		s * 48271 % math.MaxInt32, s * 16807 % math.MaxInt32, (s*0x5deece66d + 11) & (1<<48 - 1),
		s*6364136223846793005 + 1442695040888963407, s*6364136223846793005 + 1, s + 0x9e3779b97f4a7c15,
	}
}

var adviceOnKind = map[desync.DifferenceKind]string{
	desync.FloatRounding: "Floats that lie this close were rounded differently. Look for fused multiply-add or fast-math flags, sin, pow and their like from each system's own library, or a sum taken in another order.",
	desync.NotANumber:    "One peer's value is no longer finite. Look for a division by zero, a vector of length zero that is normalised, or memory that was never set.",
	desync.OtherOrder:    "The items are equal, and only their order is not. Look for a loop over a hash map or over pointers, a sort that is not stable, or work that threads finish in any order.",
	desync.OneSided:      "One peer has something that the other lacks. Look at what creates, removes or calls it: a condition on local things, such as the camera or the selection, or a rollback that does not undo it.",
	desync.RandomDraw:    "The peers have not drawn the same random numbers. Look for a draw outside the simulation, as for a sound or an effect, or under a condition that only one peer meets. Log each draw with its caller.",
	desync.TickBehind:    "One peer ran a step twice, or the other skipped one. Look at how pauses, catching up and rollbacks count their ticks.",
}

// Advice says what to do about the first difference that logs show.
func Advice(d *desync.Difference, state *desync.GameState) string {
	switch {
	case d.Cause == desync.Setup:
		return fmt.Sprintf("The peers differed in %s before any input was played. Make them agree on it, and the game refuse to start otherwise.", d.Changes[0].Name)
	case d.Cause != desync.State && d.Blame == desync.BlameGame:
		return "The input arrived as it was sent, so the network is not at fault. Look at the netcode that takes it from the packet to the simulation: its queue, its delay, and what it does when an input is late."
	case d.Cause != desync.State:
		return "The peers ran different inputs. A capture from each would show whether the input changed on the wire or inside a game."
	}
	fault := "The inputs were not all checked, so the network may still be at fault; a capture or an input log from each peer would tell."
	if d.Blame == desync.BlameGame {
		fault = "The inputs agree, so the game's simulation is at fault, not the network."
	}
	switch {
	case state.Kind != "":
		return adviceOnKind[state.Kind] + " " + fault
	case len(state.Fields) > 0:
		return fmt.Sprintf("Look at the code that sets %s, and at what it reads that the logs leave out. %s", d.Changes[0].Name, fault)
	case d.LastAgreed != nil:
		return fmt.Sprintf("%s Dump each peer's state from tick %d to %d, and give the dumps to diff.", fault, *d.LastAgreed, d.Tick)
	}
	return fault + " Compare the state that the peers start from."
}

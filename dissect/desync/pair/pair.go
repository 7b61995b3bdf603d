// Package pair finds the runs that show one match, and proves it from their
// contents alone. Clocks, addresses and names have no say.
package pair

import (
	"cmp"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// Proof is what shows two runs to be of one match.
type Proof uint8

// The proofs, weakest first.
const (
	Guess   Proof = iota // nothing differs, but idle players look alike in any match
	Packets              // equal packets or identities, where there are few changes to go by
	Opening              // equal changes, until one player's stop being equal
	Changes              // equal changes throughout
)

// Tie says that two runs show one match.
type Tie struct {
	A, B  *record.Run
	Proof Proof
	// Flow is set if two observers saw one flow.
	Flow *Flow
	// Shifts relate the runs' numberings, one for each clock.
	Shifts []Shift
	// Moments are some of the changes of input that both runs show.
	Moments []Moment
	Weight  int // the equal packets or changes
}

// Shift is what turns the ticks of stream B into those of stream A.
type Shift struct {
	A, B *record.Stream
	By   int64
}

// Moment is one change of input in both runs.
type Moment struct {
	Streams   [2]*record.Stream
	Sightings [2]record.Sighting
}

// Ties returns every tie that the runs' packets prove, and enough ties by
// changes of input to connect the runs that those leave apart. Ties may
// exclude each other.
func Ties(runs []*record.Run) []*Tie {
	ties := flowTies(runs)
	var connected sets.Forest[any]
	for _, r := range runs {
		if !r.Session.Info.Guessed {
			connected.Join(r.Session, r, 0)
		}
	}
	for _, t := range ties {
		if t.Proof >= Opening || t.Proof == Packets && !t.A.Session.Info.Guessed { // or it may lose to a rival
			connected.Join(t.A, t.B, 0)
		}
	}
	ties = append(ties, contentTies(runs, &connected)...)
	return slices.Concat(ties, identityTies(runs, &connected), seatTies(runs, &connected))
}

// mayBeOneMatch rules out runs whose protocols know them to be different matches.
func mayBeOneMatch(a, b *record.Run) bool {
	ours, theirs := a.Session.Info.Identity, b.Session.Info.Identity
	return a.Session.Protocol == b.Session.Protocol && (ours == theirs || ours == "" || theirs == "")
}

// sender is a player whose inputs a side sends.
type sender struct {
	player    string
	isRelayed bool
}

// sendersOf lists the named players whose inputs a side sends. The list is not
// telling if the run holds no play, or if some inputs name no player.
func sendersOf(r *record.Run, side dissect.Side) (senders []sender, isTelling bool) {
	for _, s := range r.Streams {
		if s.Kind != dissect.Input {
			continue
		}
		if s.From == side && s.Player == "" {
			return nil, false
		}
		if s.From == side {
			senders = append(senders, sender{s.Player, s.Relayed})
		}
		isTelling = true
	}
	slices.SortFunc(senders, func(a, b sender) int {
		return cmp.Or(cmp.Compare(a.player, b.player), sets.One(a.isRelayed)-sets.One(b.isRelayed))
	})
	return senders, isTelling
}

// LookAlike reports whether the same players send the same way in both
// directions of two runs. Within one match, those would be one flow.
func LookAlike(a, b *record.Run) bool {
	var ours, theirs [2][]sender
	for side := range dissect.Side(2) {
		ours[side], _ = sendersOf(a, side)
		theirs[side], _ = sendersOf(b, side)
	}
	areEqual := func(flip int) bool {
		return slices.Equal(ours[0], theirs[flip]) && slices.Equal(ours[1], theirs[1-flip])
	}
	return len(ours[0]) > 0 && len(ours[1]) > 0 && (areEqual(0) || areEqual(1))
}

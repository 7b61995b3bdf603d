package pair

import (
	"math/bits"
	"slices"
	"sort"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

const (
	// The share of a direction's packets that two runs of one flow have in
	// common: at least, and where no changes of input back them up.
	leastShare   = 0.2
	provingShare = 0.8
	// fewPackets say nothing about a direction.
	fewPackets = 3
	// longIdle is more packets than the players of two matches are all idle for.
	longIdle = 256
	// maxAnchors is about how many packets of a long run are looked at.
	maxAnchors = 8192
)

// Flow is how two runs show one flow.
type Flow struct {
	Flip dissect.Side // turns A's sides into B's
	// Anchors are packets that are surely the same in both, in order, by A's sending side.
	Anchors [2][]Anchor
	// Windows span the anchors in each run's packets.
	Windows [2]record.Span
}

// Anchor is the index of one packet in run A and in run B.
type Anchor struct{ A, B int }

func flowTies(runs []*record.Run) (ties []*Tie) {
	for _, c := range packetCandidates(runs) {
		if t := flowTie(runs[c.a], runs[c.b], c.flip); t != nil {
			ties = append(ties, t)
		}
	}
	return ties
}

// flowTie returns nil unless the runs are one flow.
func flowTie(a, b *record.Run, flip dissect.Side) *Tie {
	if !mayBeOneMatch(a, b) || !haveSameSenders(a, b, flip) {
		return nil
	}
	e := weigh(a, b, flowSeries(a, b, flip))
	if e.showsTwoMatches(a, b) {
		return nil
	}
	t := &Tie{A: a, B: b, Flow: &Flow{Flip: flip}, Shifts: e.shifts}
	proof, isProven := e.proof()
	// One direction that is wholly equal proves the flow, whatever became of the other.
	if good := slices.Index(sideNames[:], e.telling); !isProven && good >= 0 && !e.wrapIsOpen && !slices.Contains(e.conflicting, e.telling) {
		senders, _ := sendersOf(a, dissect.Side(good).Other())
		proof, isProven = Opening, len(senders) > 0 && !slices.ContainsFunc(a.Streams, func(s *record.Stream) bool { return s.Relayed && s.From == dissect.Side(good) })
	}
	if !isProven && (e.hasAlien || len(e.spoilt) > 0 || len(e.conflicting) > 1 || e.wrapIsOpen && len(e.conflicting) > 0) {
		return nil
	}
	shares := t.anchor()
	// Where nothing on the wire names the match, idle players send the same packets in any.
	isGuessed := a.Session.Info.Guessed || b.Session.Info.Guessed
	needed := [2]float64{leastShare, leastShare}
	switch {
	case isProven:
		t.Proof = proof
	case e.wrapIsOpen:
		t.Proof, needed = Guess, [2]float64{provingShare, provingShare}
	case len(e.conflicting) > 0:
		t.Proof, needed = Packets, [2]float64{provingShare, provingShare}
		if e.conflicts <= faultChanges { // one input is in many packets
			needed[slices.Index(sideNames[:], e.conflicting[0])] = leastShare
		}
	case !isGuessed:
		t.Proof = Packets
	}
	fits := [2]bool{shares[0].reaches(needed[0]), shares[1].reaches(needed[1])}
	for side, share := range shares {
		// A fault may change every packet of one direction.
		isBorneOut := e.agreedBy[sideNames[side]] >= provingChanges || e.hasAlien
		isSpoilt := isProven && isBorneOut && shares[1-side].shared >= fewPackets && fits[1-side]
		if !fits[side] && !isSpoilt {
			return nil
		}
		t.Weight += share.shared * share.stride
	}
	isWhole := shares[0].shared >= shares[0].of && shares[1].shared >= shares[1].of
	if t.Weight == 0 || t.Weight < fewPackets && !isWhole {
		return nil
	}
	isBlip := e.conflicts <= faultChanges && e.differed >= faultChanges && t.Weight >= provingChanges
	if isGuessed && t.Proof == Packets && e.agreed == 0 && !e.sharesAValue && !isBlip && t.Weight < longIdle {
		return nil
	}
	return t
}

var sideNames = [2]string{"side 0", "side 1"}

// haveSameSenders rules out the flows of different players, which a host may
// send the same bytes, and the two sides of a relay.
func haveSameSenders(a, b *record.Run, flip dissect.Side) bool {
	var relaysOurs, relaysTheirs bool
	for side := range dissect.Side(2) {
		ours, weTell := sendersOf(a, side)
		theirs, theyTell := sendersOf(b, side^flip)
		if !weTell || !theyTell || len(ours)+len(theirs) == 0 {
			continue
		}
		isShared := len(ours) == 0 && isSilent(a, side) || len(theirs) == 0 && isSilent(b, side^flip)
		ourOthers, _ := sendersOf(a, side.Other())
		theirOthers, _ := sendersOf(b, side.Other()^flip)
		for _, our := range ours {
			isSame := func(s sender) bool { return s.player == our.player }
			switch i := slices.IndexFunc(theirs, isSame); {
			case i >= 0:
				isShared = true
				relaysOurs = relaysOurs || theirs[i].isRelayed && !our.isRelayed
				relaysTheirs = relaysTheirs || our.isRelayed && !theirs[i].isRelayed
			case slices.ContainsFunc(theirOthers, isSame) && !slices.ContainsFunc(ourOthers, isSame):
				return false // its inputs travel the other way
			}
		}
		if !isShared {
			return false
		}
	}
	return !relaysOurs || !relaysTheirs
}

// isSilent reports whether a run holds hardly any packet from a side.
func isSilent(r *record.Run, side dissect.Side) bool {
	count := 0
	for i := 0; i < r.Packets.Len() && count < fewPackets; i++ {
		if r.Packets.ID(i).From() == side {
			count++
		}
	}
	return count < fewPackets
}

func flowSeries(a, b *record.Run, flip dissect.Side) (all []series) {
	for _, s := range a.Streams {
		i := slices.IndexFunc(b.Streams, func(t *record.Stream) bool {
			return s.Kind == t.Kind && s.From == t.From^flip && s.Player == t.Player && s.Name == t.Name
		})
		if i >= 0 && s.Kind != dissect.Mismatch {
			all = append(all, series{s, b.Streams[i], sideNames[s.From]})
		}
	}
	return all
}

// share says how many of one direction's packets are in both runs, of those
// that the sparser run has where they overlap.
type share struct{ shared, of, stride int }

func (s share) reaches(part float64) bool {
	return s.of < fewPackets || float64(s.shared+1) >= part*float64(s.of) && s.shared > 0
}

// occurrence is where a packet first came in each run, and how often.
type occurrence struct {
	at, count [2]int
	side      dissect.Side
}

// anchor finds the packets that both runs hold.
func (t *Tie) anchor() (shares [2]share) {
	shorter := min(t.A.Packets.Len(), t.B.Packets.Len())
	stride := 1 << bits.Len(uint(shorter/maxAnchors))
	found := t.occurrences(record.ID(stride-1) << 1)
	var unique, shared [2][]Anchor
	for _, o := range found {
		if o.count[0] > 0 && o.count[1] > 0 {
			shared[o.side] = append(shared[o.side], Anchor{o.at[0], o.at[1]})
		}
		if o.count == [2]int{1, 1} {
			unique[o.side] = append(unique[o.side], Anchor{o.at[0], o.at[1]})
		}
	}
	f := t.Flow
	f.Windows = [2]record.Span{{First: int64(t.A.Packets.Len())}, {First: int64(t.B.Packets.Len())}}
	for side := range shared {
		if len(unique[side]) < max(fewPackets, len(shared[side])/8) {
			unique[side] = shared[side] // where packets are sent again and again, their first copies must do
		}
		f.Anchors[side] = longestChain(unique[side])
		for _, a := range f.Anchors[side] {
			for run, at := range [2]int64{int64(a.A), int64(a.B)} {
				f.Windows[run] = record.Span{First: min(f.Windows[run].First, at), Last: max(f.Windows[run].Last, at)}
			}
		}
	}
	// The overlap reaches on from the anchors for as long as both runs do.
	head := min(f.Windows[0].First, f.Windows[1].First)
	tail := min(int64(t.A.Packets.Len())-f.Windows[0].Last, int64(t.B.Packets.Len())-f.Windows[1].Last)
	var held [2][2]int
	for _, o := range found {
		for run, w := range f.Windows {
			if at := int64(o.at[run]); o.count[run] > 0 && at >= w.First-head && at < w.Last+tail {
				held[o.side][run]++
			}
		}
	}
	for side := range shares {
		shares[side] = share{len(shared[side]), min(held[side][0], held[side][1]), stride}
	}
	return shares
}

// occurrences lists the packets whose IDs have no bit of a mask, in A's order.
// Where ticks wrap, equal packets of different wraps count as different.
func (t *Tie) occurrences(mask record.ID) (found []occurrence) {
	type key struct {
		id   record.ID
		wrap int64
	}
	period, index := t.A.Session.Info.TickPeriod, map[key]int{}
	var shifts [2][2]int64
	var wraps [2]bool
	for _, s := range t.A.Streams {
		i := slices.IndexFunc(t.Shifts, func(shift Shift) bool { return !t.A.Session.Info.OwnClocks || shift.A.Origin() == s.From })
		if i >= 0 && s.Kind == dissect.Input && period > 0 && period == t.B.Session.Info.TickPeriod && (period <= shortPeriod || s.Highest-s.Lowest > period) {
			wraps[s.From] = true
			shifts[s.From] = [2]int64{t.A.Session.Info.TickOffset, t.B.Session.Info.TickOffset + t.Shifts[i].By}
		}
	}
	for run, packets := range [2]*record.Packets{&t.A.Packets, &t.B.Packets} {
		for i := range packets.Len() {
			k := key{id: packets.ID(i) ^ record.ID(dissect.Side(run)&t.Flow.Flip)}
			if k.id&mask != 0 {
				continue
			}
			if side := k.id.From(); wraps[side] {
				tick, _ := packets.TickAt(i)
				k.wrap = tick/period + shifts[side][run]/period
			}
			n, ok := index[k]
			if !ok {
				n, index[k] = len(found), len(found)
				found = append(found, occurrence{side: k.id.From()})
			}
			found[n].count[run]++
			if found[n].count[run] == 1 {
				found[n].at[run] = i
			}
		}
	}
	return found
}

// longestChain returns the most anchors that are in order in both runs. They
// come in A's order.
func longestChain(anchors []Anchor) []Anchor {
	var ends []int // of the best chain of each length
	before := make([]int, len(anchors))
	for i, a := range anchors {
		length := sort.Search(len(ends), func(n int) bool { return anchors[ends[n]].B > a.B })
		if length > 0 {
			before[i] = ends[length-1]
		}
		if length == len(ends) {
			ends = append(ends, i)
		}
		ends[length] = i
	}
	chain := make([]Anchor, len(ends))
	for n := len(ends) - 1; n >= 0; n-- {
		chain[n] = anchors[ends[n]]
		if n > 0 {
			ends[n-1] = before[ends[n]]
		}
	}
	return chain
}

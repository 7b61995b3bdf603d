package desync

import (
	"fmt"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

// maxPeersCrossed is up to how many peers each is compared with every other.
// Further ones are compared with these.
const maxPeersCrossed = 8

// eachPair calls visit for the pairs of n peers that are compared.
func eachPair(n int, visit func(i, j int)) {
	for i := range min(n, maxPeersCrossed) {
		for j := i + 1; j < n; j++ {
			visit(i, j)
		}
	}
}

// stateLanes compares the peers' checksums: those on the wire with each other,
// and those in logs with each other.
func (c *cast) stateLanes(lastTick int64) (lanes []*lane) {
	onWire := byPlayer(c.viewsOf(dissect.State, false))
	eachPair(len(onWire), func(i, j int) {
		lanes = append(lanes, stateLane(onWire[i], onWire[j], lastTick))
	})
	inLogs := c.viewsOf(dissect.State, true)
	eachPair(len(inLogs), func(i, j int) {
		if a, b := inLogs[i], inLogs[j]; areOneChecksum(a, b) {
			lanes = append(lanes, stateLane([]*view{a}, []*view{b}, lastTick))
		}
	})
	return lanes
}

// areOneChecksum tells a log of each peer's checksum of the game from a log of
// a checksum of each player, which no two players would share.
func areOneChecksum(a, b *view) bool {
	return a.Player == "" || b.Player == "" || a.Player == b.Player || resemble(a.load(), b.load(), 0, changesPerTrial).agreed > 0
}

func stateLane(left, right []*view, lastTick int64) *lane {
	a, b := left[0], right[0]
	l := &lane{
		Lane: Lane{
			Title: fmt.Sprintf("checksums of %s and %s", holderOf(a), holderOf(b)), Player: b.player.ID, Kind: dissect.State,
			Left: holderOf(a), Right: holderOf(b),
		},
		views:    slices.Concat(left, right),
		lastTick: lastTick,
		newJudge: func(z *zipper) judge { return stateJudge{z, len(left)} },
	}
	if !a.isLog {
		l.Left, l.Right = fmt.Sprintf("%s (%s)", l.Left, a.source), fmt.Sprintf("%s (%s)", l.Right, b.source)
	}
	l.subject = "the " + l.Title
	return l
}

func holderOf(v *view) string {
	if v.isLog && v.Player != "" {
		return fmt.Sprintf("%s in %s", v.player.label, v.source)
	}
	return v.player.label
}

// stateJudge has one peer's tracks, and after them the other's. Of each it
// believes the most upstream.
type stateJudge struct {
	z    *zipper
	left int
}

func (j stateJudge) judge(f *finding) {
	z := j.z
	a, _ := z.holders(0, j.left)
	b, _ := z.holders(j.left, len(z.tracks))
	if a < 0 || b < 0 {
		i := max(a, b)
		f.sides[count(b >= 0)], f.oneEnd = z.tracks[i].cell(&z.used(i)[0], Reported), true
		return
	}
	ea, eb, status := closest(z.tracks[a], z.stated(a), z.tracks[b], z.stated(b))
	f.sides = [2]cell{z.tracks[a].cell(ea, Reported), z.tracks[b].cell(eb, Reported)}
	if f.Status, f.counts = status, status != Unchecked; status == Differs {
		f.cause, f.trail = State, f.sides[:]
	}
}

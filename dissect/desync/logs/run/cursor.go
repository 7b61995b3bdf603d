package run

import (
	"math"
	"slices"
)

// Cursor goes through the ticks that any of several runs holds.
type Cursor struct {
	Tick int64
	// Entries holds each run's entries of the Tick, and Holders counts those that have any.
	Entries [][]int32
	Holders int

	runs  []*Run
	next  []int
	ticks []int64 // of the next entries
}

// NewCursor returns a Cursor that stands before a tick.
func NewCursor(runs []*Run, from int64) *Cursor {
	c := &Cursor{runs: runs, Entries: make([][]int32, len(runs)), next: make([]int, len(runs)), ticks: make([]int64, len(runs))}
	for i, r := range runs {
		c.moveTo(i, r.Search(from))
	}
	return c
}

// Next goes to the next tick, and reports whether there is one.
func (c *Cursor) Next() bool {
	c.Tick, c.Holders = slices.Min(c.ticks), 0
	for i, r := range c.runs {
		start := c.next[i]
		for c.ticks[i] == c.Tick && c.Tick != ended {
			c.moveTo(i, c.next[i]+1)
		}
		c.Entries[i] = r.entries[start:c.next[i]]
		if c.next[i] > start {
			c.Holders++
		}
	}
	return c.Tick != ended
}

const ended = math.MaxInt64

func (c *Cursor) moveTo(run, place int) {
	c.next[run], c.ticks[run] = place, ended
	if place < len(c.runs[run].entries) {
		c.ticks[run] = c.runs[run].Tick(place)
	}
}

// NextShared is Next for the ticks that two runs or more hold.
func (c *Cursor) NextShared() bool {
	for c.Next() {
		if c.Holders > 1 {
			return true
		}
	}
	return false
}

// IsAlike reports whether all that hold the tick have written it alike.
func (c *Cursor) IsAlike() bool { return c.isAlike(true, true) }

// IsAlikeButForLocals is IsAlike without the fields that are named like a time or a ping.
func (c *Cursor) IsAlikeButForLocals() bool { return c.isAlike(true, false) }

// AreLocalsAlike is IsAlike for those fields alone.
func (c *Cursor) AreLocalsAlike() bool { return c.isAlike(false, true) }

func (c *Cursor) isAlike(withRest, withLocals bool) bool {
	first := -1
	for i, entries := range c.Entries {
		if len(entries) == 0 {
			continue
		}
		if first < 0 {
			first = i
			continue
		}
		if len(entries) != len(c.Entries[first]) {
			return false
		}
		for k, entry := range entries {
			a, b, other := c.runs[i].Log, c.runs[first].Log, int(c.Entries[first][k])
			if withRest && a.Hash(int(entry)) != b.Hash(other) || withLocals && a.LocalHash(int(entry)) != b.LocalHash(other) {
				return false
			}
		}
	}
	return true
}

// Size returns the bytes of the tick in the run that has the most.
func (c *Cursor) Size() (most int) {
	for i, entries := range c.Entries {
		size := 0
		for _, entry := range entries {
			size += c.runs[i].Log.Size(int(entry))
		}
		most = max(most, size)
	}
	return most
}

// OtherText reports whether two runs or more have text before the tick that is no record, and whether that is alike.
func (c *Cursor) OtherText() (isHeld, isAlike bool) {
	var first uint16
	isAlike = true
	for i, entries := range c.Entries {
		var sum uint16
		for _, entry := range entries {
			sum += c.runs[i].Log.OtherHash(int(entry))
		}
		if first == 0 {
			first = sum
		} else if sum != 0 {
			isHeld, isAlike = true, isAlike && sum == first
		}
	}
	return isHeld, isAlike
}

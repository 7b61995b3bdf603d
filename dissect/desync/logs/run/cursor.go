package run

// Cursor goes through the ticks that any of several runs holds.
type Cursor struct {
	Tick int64
	// Entries holds each run's entries of the Tick, and Holders counts those that have any.
	Entries [][]int32
	Holders int

	runs []*Run
	next []int
}

// NewCursor returns a Cursor that stands before a tick.
func NewCursor(runs []*Run, from int64) *Cursor {
	c := &Cursor{runs: runs, Entries: make([][]int32, len(runs))}
	for _, r := range runs {
		c.next = append(c.next, r.Search(from))
	}
	return c
}

// Next goes to the next tick, and reports whether there is one.
func (c *Cursor) Next() bool {
	isFound := false
	for i, r := range c.runs {
		if c.next[i] < len(r.entries) && (!isFound || r.Tick(c.next[i]) < c.Tick) {
			c.Tick, isFound = r.Tick(c.next[i]), true
		}
	}
	c.Holders = 0
	for i, r := range c.runs {
		start := c.next[i]
		for c.next[i] < len(r.entries) && r.Tick(c.next[i]) == c.Tick {
			c.next[i]++
		}
		if c.Entries[i] = r.entries[start:c.next[i]]; c.next[i] > start {
			c.Holders++
		}
	}
	return isFound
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
func (c *Cursor) IsAlike() bool {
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
			if c.runs[i].Log.Hash(int(entry)) != c.runs[first].Log.Hash(int(c.Entries[first][k])) {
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

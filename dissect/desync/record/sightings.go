package record

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"
)

// Sightings is a series that never changes. It stays packed, and is read by
// tick through a [Cursor].
type Sightings struct {
	pages []page
	// Lowest and Highest bound the ticks, unless Count is 0.
	Lowest, Highest int64
	Count           int
}

// page is a chunk with its place in a series.
type page struct {
	chunk
	from  int64 // lower ticks, before the shift, are left out
	shift int64
	// floor is the lowest tick from this page on, and ceiling the highest up to it.
	floor, ceiling int64
}

func indexed(pages []page) Sightings {
	s := Sightings{pages: pages, Lowest: math.MaxInt64, Highest: math.MinInt64}
	for i := range pages {
		early, late := &pages[i], &pages[len(pages)-1-i]
		s.Highest = max(s.Highest, early.highest+early.shift)
		s.Lowest = min(s.Lowest, max(late.lowest, late.from)+late.shift)
		early.ceiling, late.floor = s.Highest, s.Lowest
		s.Count += early.count
	}
	return s
}

// With returns these sightings followed by others, to whose ticks shift is added.
func (s Sightings) With(others Sightings, shift int64) Sightings {
	if s.Count == 0 && shift == 0 {
		return others
	}
	pages := slices.Concat(s.pages, others.pages)
	for i := len(s.pages); i < len(pages); i++ {
		pages[i].shift += shift
	}
	return indexed(pages)
}

// IsTrimmed reports whether older sightings were forgotten.
func (s Sightings) IsTrimmed() bool { return s.Count > 0 && s.pages[0].from != math.MinInt64 }

// All unpacks the sightings in arrival order.
func (s Sightings) All() (all []Sighting) {
	for i := range s.pages {
		all = s.pages[i].appendTo(all)
	}
	return all
}

// Cursor reads sightings in the order of their ticks.
type Cursor struct {
	pages  []page
	from   int64
	buffer []Sighting
	at     int
}

// Start returns a cursor at the first tick.
func (s Sightings) Start() Cursor { return s.StartAt(math.MinInt64) }

// StartAt returns a cursor at a tick.
func (s Sightings) StartAt(tick int64) Cursor {
	first := sort.Search(len(s.pages), func(i int) bool { return s.pages[i].ceiling >= tick })
	return Cursor{pages: s.pages[first:], from: tick}
}

// Next returns the copies of the next tick in arrival order, or none at the
// end. They are valid until the next call.
func (c *Cursor) Next() []Sighting {
	for {
		if c.needsPage() {
			c.fill()
		}
		start := c.at
		for c.at < len(c.buffer) && c.buffer[c.at].Tick == c.buffer[start].Tick {
			c.at++
		}
		if start == c.at || c.buffer[start].Tick >= c.from {
			return c.buffer[start:c.at]
		}
	}
}

// needsPage reports whether a page that is still packed may hold the next tick.
func (c *Cursor) needsPage() bool {
	return len(c.pages) > 0 && (c.at == len(c.buffer) || c.buffer[c.at].Tick >= c.pages[0].floor)
}

func (c *Cursor) fill() {
	c.buffer = c.buffer[:copy(c.buffer, c.buffer[c.at:])]
	c.at = 0
	lowest, isSorted := int64(math.MaxInt64), true
	for seen := 0; len(c.pages) > 0 && lowest >= c.pages[0].floor; c.pages = c.pages[1:] {
		c.buffer = c.pages[0].appendTo(c.buffer)
		for ; seen < len(c.buffer); seen++ {
			lowest = min(lowest, c.buffer[seen].Tick)
			isSorted = isSorted && (seen == 0 || c.buffer[seen-1].Tick <= c.buffer[seen].Tick)
		}
	}
	if !isSorted {
		slices.SortStableFunc(c.buffer, func(a, b Sighting) int { return cmp.Compare(a.Tick, b.Tick) })
	}
}

// Together yields the first copies of each tick in the stretch that two series
// share, with nil for the one that lacks it. Shift is added to b's ticks.
func Together(a, b Sightings, shift int64) iter.Seq2[*Sighting, *Sighting] {
	return func(yield func(a, b *Sighting) bool) {
		ours, theirs := a.StartAt(b.Lowest+shift), b.StartAt(a.Lowest-shift)
		as, bs := ours.Next(), theirs.Next()
		for len(as) > 0 && len(bs) > 0 {
			switch order := as[0].Tick - (bs[0].Tick + shift); {
			case order < 0 && yield(&as[0], nil):
				as = ours.Next()
			case order > 0 && yield(nil, &bs[0]):
				bs = theirs.Next()
			case order == 0 && yield(&as[0], &bs[0]):
				as, bs = ours.Next(), theirs.Next()
			default:
				return
			}
		}
	}
}

package history

import "github.com/tickshark/tickshark/capture"

// filterBatch is how many packets the filter takes at a time, without the lock.
const filterBatch = 1024

type filtering struct {
	passes func(*Row) bool
	from   []int // by source, the frame that someone waits for
	turn   int
}

// SetFilter hides the rows that do not pass, and those not yet judged by
// a [Filterer], which starts near the given time. A nil filter shows all.
func (h *History) SetFilter(passes func(*Row) bool, near capture.Time) {
	h.filter = nil
	if passes == nil {
		return
	}
	h.filter = &filtering{passes: passes}
	for _, s := range h.Sources {
		h.filter.from = append(h.filter.from, s.FrameFrom(near))
		for _, c := range s.chunks {
			c.checked, c.matches = 0, 0
		}
	}
}

// FilterProgress counts the packets that passed, that were judged, and that are held.
func (h *History) FilterProgress() (matches, checked, held int) {
	for _, s := range h.Sources {
		for _, c := range s.chunks {
			matches, checked, held = matches+c.matches, checked+c.checked, held+len(c.packets)
		}
	}
	return matches, checked, held
}

// Filterer judges rows in the background. Its zero value is ready.
type Filterer struct {
	rows   []Row
	passed []bool
}

// FilterSome judges a batch of rows, and reports whether there were any. It
// takes the lock only to fetch them and to store the outcome.
func (f *Filterer) FilterSome(h *History) bool {
	h.Lock()
	defer h.Unlock()
	filter := h.filter
	s, c := h.unjudged()
	if c == nil {
		return false
	}
	from, to := c.checked, min(c.checked+filterBatch, len(c.packets))
	c.touched = to
	f.rows, f.passed = f.rows[:0], f.passed[:0]
	for i := from; i < to; i++ {
		messages := c.messagesOf(i)
		for nth := range max(1, len(messages)) {
			f.rows = append(f.rows, s.row(c, i, messages, nth))
		}
	}

	func() {
		h.Unlock()
		defer h.Lock()
		for i := range f.rows {
			f.passed = append(f.passed, filter.passes(&f.rows[i]))
		}
	}()

	if h.filter == filter && c.checked == from {
		f.store(c)
	}
	return true
}

// store records the outcome for the packets that have not changed meanwhile.
func (f *Filterer) store(c *chunk) {
	for k := range f.rows {
		row := &f.rows[k]
		i := row.Frame - c.first
		if i >= c.touched {
			break
		}
		c.packets[i].matched = f.passed[k] || row.Nth > 0 && c.packets[i].matched
		if row.IsMessage() {
			c.messages[c.messagesFrom(i)+row.Nth].matched = f.passed[k]
		}
	}
	c.checked, c.matches = c.touched, 0
	for i := range c.checked {
		if c.packets[i].matched {
			c.matches++
		}
	}
}

// unjudged returns a chunk with work for the filter. The captures take turns,
// and each begins at the place that the user was looking at.
func (h *History) unjudged() (*Source, *chunk) {
	if h.filter == nil {
		return nil, nil
	}
	for range h.Sources {
		h.filter.turn = (h.filter.turn + 1) % len(h.Sources)
		s := h.Sources[h.filter.turn]
		start := s.chunkFrom(h.filter.from[s.index])
		for k := range s.chunks {
			if c := s.chunks[(start+k)%len(s.chunks)]; c.checked < len(c.packets) {
				return s, c
			}
		}
	}
	return nil, nil
}

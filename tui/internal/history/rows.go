package history

import (
	"cmp"
	"math"
	"net/netip"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// Pos names a row: a message, or a packet that completed none. The zero Pos
// names nothing.
type Pos struct {
	Source int // an index into History.Sources
	Frame  int
	Nth    int // of the packet's messages
}

// Direction is a way through time.
type Direction int

// The directions.
const (
	Backward Direction = -1
	Forward  Direction = 1
)

// Row is one line of the packet list. It stays valid without the lock.
type Row struct {
	Pos
	Time    capture.Time // on the shared clock
	Packet  capture.Packet
	Message dissect.Message // if IsMessage
	Alerts  []dissect.Alert // about the packet
	// Since is the Time of the first message that its sender sent on its flow, or else its own.
	Since capture.Time
}

// IsMessage reports whether a protocol decoded something in the row.
func (r *Row) IsMessage() bool { return r.Message.View != nil }

// Pos names the first row of a frame.
func (s *Source) Pos(frame int) Pos { return Pos{Source: s.index, Frame: frame} }

// Row returns false if the row is not held.
func (h *History) Row(at Pos) (Row, bool) {
	if at.Source >= len(h.Sources) {
		return Row{}, false
	}
	s := h.Sources[at.Source]
	c := s.chunkOf(at.Frame)
	if c == nil {
		return Row{}, false
	}
	i := at.Frame - c.first
	return s.row(c, i, c.messagesOf(i), at.Nth), true
}

func (s *Source) row(c *chunk, i int, messages []message, nth int) Row {
	r := Row{Pos: s.Pos(c.first + i), Time: c.packets[i].time.Add(-s.Offset), Packet: c.packet(i), Alerts: c.alerts[i]}
	r.Since = r.Time
	if len(messages) > 0 {
		r.Nth = min(nth, len(messages)-1)
		r.Message = c.message(&messages[r.Nth], r.Packet.Time)
		r.Since = c.labels[messages[r.Nth].label].listed.Time.Add(-s.Offset)
	}
	return r
}

// RowsOf returns the rows of one frame.
func (s *Source) RowsOf(frame int) []Row {
	c := s.chunkOf(frame)
	if c == nil {
		return nil
	}
	messages := c.messagesOf(frame - c.first)
	rows := make([]Row, max(1, len(messages)))
	for nth := range rows {
		rows[nth] = s.row(c, frame-c.first, messages, nth)
	}
	return rows
}

// Step returns the row beside this one among those that pass the filter. The
// captures are merged by the shared clock.
func (h *History) Step(from Pos, d Direction) (Pos, bool) {
	if from.Source >= len(h.Sources) {
		return Pos{}, false
	}
	t, ok := h.Sources[from.Source].TimeOf(from.Frame)
	if !ok {
		return Pos{}, false
	}
	return h.nearest(d, func(s *Source) (frame, nth int) {
		switch {
		case s.index == from.Source:
			return from.Frame, from.Nth + int(d)
		case (s.index > from.Source) == (d == Forward): // of equal times, the earlier capture's comes first
			return s.entry(t, d)
		default:
			return s.entry(t+capture.Time(d), d)
		}
	})
}

// Seek returns the first row that passes the filter from a time on, or the
// last one up to it.
func (h *History) Seek(t capture.Time, d Direction) (Pos, bool) {
	return h.nearest(d, func(s *Source) (frame, nth int) { return s.entry(t, d) })
}

// entry returns where a walk from time t begins.
func (s *Source) entry(t capture.Time, d Direction) (frame, nth int) {
	if d == Forward {
		return s.FrameFrom(t), 0
	}
	return s.FrameFrom(t+1) - 1, math.MaxInt
}

func (h *History) nearest(d Direction, start func(*Source) (frame, nth int)) (best Pos, found bool) {
	var bestTime capture.Time
	for _, s := range h.Sources {
		frame, nth := start(s)
		at, ok := s.walk(frame, nth, d, h.filter != nil)
		if !ok {
			continue
		}
		t, _ := s.TimeOf(at.Frame)
		if !found || cmp.Or(cmp.Compare(bestTime, t), cmp.Compare(best.Source, at.Source)) == int(d) {
			best, bestTime, found = at, t, true
		}
	}
	return best, found
}

// walk returns the first row from (frame, nth) on, which need not exist.
func (s *Source) walk(frame, nth int, d Direction, isFiltered bool) (Pos, bool) {
	k := s.chunkFrom(frame)
	if d == Backward {
		k = min(k, len(s.chunks)-1)
	}
	for ; k >= 0 && k < len(s.chunks); k += int(d) {
		c := s.chunks[k]
		if isFiltered && c.matches == 0 {
			continue
		}
		i, from := max(frame-c.first, 0), 0
		if d == Backward {
			i, from = min(frame-c.first, len(c.packets)-1), math.MaxInt
		}
		for ; i >= 0 && i < len(c.packets); i += int(d) {
			start := from
			if c.first+i == frame {
				start = nth
			}
			if found, ok := c.walkPacket(i, start, d, isFiltered); ok {
				return Pos{s.index, c.first + i, found}, true
			}
		}
	}
	return Pos{}, false
}

func (c *chunk) walkPacket(i, nth int, d Direction, isFiltered bool) (int, bool) {
	if isFiltered && (i >= c.checked || !c.packets[i].matched) {
		return 0, false
	}
	messages := c.messagesOf(i)
	rows := max(1, len(messages))
	if d == Backward {
		nth = min(nth, rows-1)
	}
	for ; nth >= 0 && nth < rows; nth += int(d) {
		if !isFiltered || len(messages) == 0 || messages[nth].matched {
			return nth, true
		}
	}
	return 0, false
}

// Passes reports whether the filter lets a row through.
func (h *History) Passes(at Pos) bool {
	found, ok := h.Sources[at.Source].walk(at.Frame, at.Nth, Forward, h.filter != nil)
	return ok && found == at
}

// Conversation returns up to n messages that an address sent or was sent in
// one capture, starting at a frame. It looks at a bounded number of messages.
func (s *Source) Conversation(address netip.AddrPort, frame int, d Direction, n int) (found []Pos) {
	budget := 1 << 18
	for k := min(s.chunkFrom(frame), len(s.chunks)-1); k >= 0 && k < len(s.chunks) && budget > 0; k += int(d) {
		c := s.chunks[k]
		i := c.messagesFrom(frame - c.first)
		if d == Backward {
			i = c.messagesFrom(frame-c.first+1) - 1
		}
		for ; i >= 0 && i < len(c.messages) && len(found) < n; i += int(d) {
			m := &c.messages[i]
			if ends := &c.labels[m.label].flow.Ends; ends[0] == address || ends[1] == address {
				found = append(found, Pos{s.index, c.first + int(m.packet), i - c.messagesFrom(int(m.packet))})
			}
		}
		budget -= len(c.messages)
		if len(found) == n {
			break
		}
	}
	return found
}

// FindTick returns the first message with the lowest tick that is not below
// the one wanted. A message gives only the newest tick that it carries.
func (s *Source) FindTick(wanted int64) (at Pos, tick int64, ok bool) {
	for _, c := range s.chunks {
		for i := range c.messages {
			if m := &c.messages[i]; m.tick >= wanted && (!ok || m.tick < tick) && c.labels[m.label].hasTick {
				at, tick, ok = Pos{s.index, c.first + int(m.packet), i - c.messagesFrom(int(m.packet))}, m.tick, true
			}
		}
	}
	return at, tick, ok
}

// Package history keeps what an analysis has seen, compactly, and finds any
// moment of it quickly.
//
// One goroutine fills a History through [History.Observer], which locks by
// itself. Readers hold the lock while they use any other method or field,
// unless its comment says otherwise. Bytes that they are given never change.
package history

import (
	"iter"
	"maps"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
)

// History is the packets, messages, alerts and series of several captures.
type History struct {
	sync.Mutex
	Sources []*Source
	Alerts  []*AlertGroup // the gravest first

	limit   int
	filter  *filtering
	hasNews bool
}

// Source is what is held of one capture.
type Source struct {
	Name string
	// Offset is how far its clock is ahead of the shared one.
	Offset    time.Duration
	Packets   int // seen so far
	Forgotten int // packets let go to stay within the limit
	// Overflowed means that there were more lanes or boards than can be listed.
	Overflowed bool

	// MostUnknown is the payloads of its busiest flow that no protocol claimed.
	MostUnknown int

	Flows    []*Flow
	Lanes    []*Lane
	Pictures []*Pictures
	Alerts   Series // the Gravity of each

	index      int
	first      capture.Time  // of its first packet, even if that was let go
	setBack    time.Duration // by how much its clock has been
	chunks     []*chunk
	flowAt     map[flowKey]*Flow
	laneAt     map[laneKey]*Lane
	picturesAt map[picturesKey]*Pictures
	roster     roster
}

// New returns an empty History that will hold about limit bytes.
func New(names []string, limit int) *History {
	h := &History{limit: limit}
	for i, name := range names {
		h.Sources = append(h.Sources, &Source{Name: name, index: i, laneAt: map[laneKey]*Lane{}, picturesAt: map[picturesKey]*Pictures{}})
	}
	return h
}

// Observer returns the functions through which an analysis fills the History.
func (h *History) Observer() analyze.Observer {
	return analyze.Observer{
		Packet: h.addPacket, Message: h.addMessage, Alert: h.addAlert, Host: h.addHost, Measurement: h.addMeasurement,
	}
}

// Source returns the capture of that name, or nil.
func (h *History) Source(name string) *Source {
	for _, s := range h.Sources {
		if s.Name == name {
			return s
		}
	}
	return nil
}

func (h *History) addPacket(source string, p *capture.Packet) {
	h.Lock()
	defer h.Unlock()
	s := h.Source(source)
	var c *chunk
	time := p.Time
	if s.Packets == 0 {
		s.first = time
	}
	if len(s.chunks) > 0 {
		c = s.chunks[len(s.chunks)-1]
		time = s.after(c.packets[len(c.packets)-1].time, time)
	}
	if c == nil || c.isFull() || p.Frame != c.end() {
		h.makeRoom()
		if c != nil {
			c.labelAt = nil // only late messages would need it again
		}
		c = newChunk(p.Frame, c)
		s.chunks = append(s.chunks, c)
	}
	if time != p.Time {
		if c.early == nil {
			c.early = map[int]capture.Time{}
		}
		c.early[len(c.packets)] = p.Time
		c.indexed += 2 * pointCost
	}
	c.packets = append(c.packets, packet{time: time, span: c.store(p.Data), wireLength: uint32(p.Length), origin: c.originOf(p)})
	s.Packets++
}

// disorder is the most by which packets are merely out of order.
const disorder = 100 * time.Millisecond

// after returns where a stamp stands on the timeline, which runs on when the
// capture's clock is set back.
func (s *Source) after(latest, stamp capture.Time) capture.Time {
	switch pause := stamp.Add(s.setBack).Sub(latest); {
	case pause < -disorder:
		s.setBack -= pause
	case pause > disorder && (pause-s.setBack).Abs() < disorder: // it is the earlier clock again
		s.setBack = 0
	}
	return max(stamp.Add(s.setBack), latest)
}

func (h *History) addMessage(m *dissect.Message) {
	h.Lock()
	defer h.Unlock()
	s, c := h.locate(m.Place)
	if c == nil {
		return
	}
	i := m.Frame - c.first
	kept := message{tick: m.Tick, memo: m.Memo, span: c.storeWithin(i, m.Data), label: c.labelOf(m, s), packet: uint16(i)}
	c.messages = slices.Insert(c.messages, c.messagesFrom(i+1), kept)
	c.touch(i)
	c.indexed += pointCost
	c.labels[kept.label].lane.add(m)
	c.labels[kept.label].listed.add(m)
	s.notePicture(m)
}

// TakeNews reports whether anything but packets was added since the last call.
// It locks by itself.
func (h *History) TakeNews() bool {
	h.Lock()
	defer h.Unlock()
	hadNews := h.hasNews
	h.hasNews = false
	return hadNews
}

// locate finds where news about a packet goes. The chunk is nil if the packet
// is not held.
func (h *History) locate(at dissect.Place) (*Source, *chunk) {
	h.hasNews = true
	if at.Flow == nil {
		return nil, nil
	}
	s := h.Source(at.Flow.Source)
	if s == nil {
		return nil, nil
	}
	return s, s.chunkOf(at.Frame)
}

// chunkFrom returns the index of the first chunk that ends after frame.
func (s *Source) chunkFrom(frame int) int {
	if last := len(s.chunks) - 1; last >= 0 && frame >= s.chunks[last].first && frame < s.chunks[last].end() {
		return last
	}
	return sort.Search(len(s.chunks), func(i int) bool { return s.chunks[i].end() > frame })
}

func (s *Source) chunkOf(frame int) *chunk {
	if i := s.chunkFrom(frame); i < len(s.chunks) && s.chunks[i].first <= frame {
		return s.chunks[i]
	}
	return nil
}

// makeRoom lets the oldest packets of the largest capture go.
func (h *History) makeRoom() {
	for {
		var largest *Source
		total, most := 0, 0
		for _, s := range h.Sources {
			size := 0
			for _, c := range s.chunks {
				size += c.size()
			}
			total += size
			if size > most && len(s.chunks) > 1 {
				largest, most = s, size
			}
		}
		if total <= h.limit || largest == nil {
			return
		}
		largest.Forgotten += len(largest.chunks[0].packets)
		largest.chunks = slices.Delete(largest.chunks, 0, 1)
		largest.trimIndexes(largest.chunks[0].first)
	}
}

// Snapshot returns the packets that are held now. It can be read once, without
// the lock, and lets go of what it has yielded.
func (s *Source) Snapshot() iter.Seq[*capture.Packet] {
	chunks := make([]chunk, len(s.chunks))
	for i, c := range s.chunks {
		chunks[i] = chunk{first: c.first, data: c.data, packets: c.packets, origins: c.origins, early: maps.Clone(c.early)}
	}
	return func(yield func(*capture.Packet) bool) {
		var p capture.Packet
		for k, c := range chunks {
			chunks[k] = chunk{}
			for i := range c.packets {
				p = c.packet(i)
				if !yield(&p) {
					return
				}
			}
		}
	}
}

// Successor returns an empty History for analysing the same captures again.
func (h *History) Successor() *History {
	next := New(make([]string, len(h.Sources)), h.limit)
	for i, s := range h.Sources {
		t := next.Sources[i]
		t.Name, t.Offset, t.Packets, t.Forgotten, t.first = s.Name, s.Offset, s.Forgotten, s.Forgotten, s.first
	}
	return next
}

// Release empties a History that has a successor, since a pane may still point
// to it. It locks by itself.
func (h *History) Release() {
	h.Lock()
	defer h.Unlock()
	h.Alerts = nil
	for _, s := range h.Sources {
		*s = Source{Name: s.Name, index: s.index}
	}
}

// TimeOf returns a frame's time on the shared clock, if the frame is held.
func (s *Source) TimeOf(frame int) (capture.Time, bool) {
	c := s.chunkOf(frame)
	if c == nil {
		return 0, false
	}
	return c.packets[frame-c.first].time.Add(-s.Offset), true
}

// FrameFrom returns the first frame at or after a time on the shared clock. If
// there is none, it returns the number after the last.
func (s *Source) FrameFrom(t capture.Time) int {
	if len(s.chunks) == 0 {
		return 1
	}
	t = t.Add(s.Offset)
	c := s.chunks[sort.Search(len(s.chunks)-1, func(i int) bool {
		packets := s.chunks[i].packets
		return packets[len(packets)-1].time >= t
	})]
	return c.first + sort.Search(len(c.packets), func(i int) bool { return c.packets[i].time >= t })
}

// Extent is a stretch of the shared clock.
type Extent struct {
	Origin      capture.Time // the first packet ever seen, from which times are counted
	First, Last capture.Time // of the packets that are held
}

// Extent returns false if no packet is held.
func (h *History) Extent() (e Extent, ok bool) {
	for _, s := range h.Sources {
		if len(s.chunks) == 0 {
			continue
		}
		first, _ := s.TimeOf(s.chunks[0].first)
		last, _ := s.TimeOf(s.chunks[len(s.chunks)-1].end() - 1)
		origin := s.first.Add(-s.Offset)
		if !ok {
			e, ok = Extent{origin, first, last}, true
		}
		e = Extent{min(e.Origin, origin), min(e.First, first), max(e.Last, last)}
	}
	return e, ok
}

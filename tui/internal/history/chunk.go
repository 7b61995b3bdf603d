package history

import (
	"bytes"
	"reflect"
	"slices"
	"sort"
	"unsafe"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// A chunk is full at either of these.
const (
	chunkPackets = 4096
	chunkBytes   = 1 << 20
)

// Guesses at what the things cost that a chunk only points to.
const (
	labelCost = 256 // with its view
	alertCost = 256
	pointCost = 10 // in the index of a lane
	hostCost  = 192
)

// chunk holds consecutive frames of one capture. Its large slices have no
// pointers, so the garbage collector need not read them.
type chunk struct {
	first    int // the frame of packets[0]
	data     []byte
	packets  []packet
	origins  []origin
	messages []message // by packet
	labels   []label
	labelAt  map[labelKey]uint32
	alerts   map[int][]dissect.Alert // by packet
	early    map[int]capture.Time    // the true time of packets stamped before the one they follow
	indexed  int                     // bytes that indexes spend on these frames

	checked int // packets that the filter has judged
	touched int // the first packet changed since the filter last took work
	matches int
}

type span struct{ offset, length uint32 }

type packet struct {
	time capture.Time // never before that of the previous packet
	span
	wireLength uint32
	origin     uint16 // an index into origins
	matched    bool   // one of its rows passes the filter
}

// origin is what many packets have in common.
type origin struct {
	link        capture.LinkType
	iface, peer uint16
	direction   capture.Direction
	isRedacted  bool
}

type message struct {
	tick int64
	memo uint64
	span
	label   uint32
	packet  uint16
	matched bool
}

// labelKey is what many messages have in common.
type labelKey struct {
	flow    *dissect.Flow
	view    dissect.View
	kind    string
	from    dissect.Side
	hasTick bool
}

type label struct {
	labelKey
	lane   *Lane // nil past the limit on lanes, and for an unknown flow
	listed *Flow
}

// newChunk expects traffic like that of the previous chunk, if there is one.
func newChunk(first int, previous *chunk) *chunk {
	c := &chunk{first: first}
	if previous != nil {
		c.data = make([]byte, 0, len(previous.data))
		c.packets = make([]packet, 0, len(previous.packets))
		c.messages = make([]message, 0, len(previous.messages))
	}
	return c
}

func (c *chunk) end() int { return c.first + len(c.packets) }

func (c *chunk) isFull() bool { return len(c.packets) == chunkPackets || len(c.data) >= chunkBytes }

func (c *chunk) size() int {
	return cap(c.data) + c.indexed + len(c.labels)*labelCost +
		cap(c.packets)*int(unsafe.Sizeof(packet{})) + cap(c.messages)*int(unsafe.Sizeof(message{}))
}

func (c *chunk) store(data []byte) span {
	c.data = append(c.data, data...)
	return span{uint32(len(c.data) - len(data)), uint32(len(data))}
}

func (c *chunk) bytes(s span) []byte { return slices.Clip(c.data[s.offset : s.offset+s.length]) }

// storeWithin stores data, unless packet i already ends with it.
func (c *chunk) storeWithin(i int, data []byte) span {
	if raw := c.packets[i].span; bytes.HasSuffix(c.bytes(raw), data) {
		return span{raw.offset + raw.length - uint32(len(data)), uint32(len(data))}
	}
	return c.store(data)
}

func (c *chunk) originOf(p *capture.Packet) uint16 {
	o := origin{p.Link, p.Interface, p.Peer, p.Direction, p.IsRedacted}
	at := slices.Index(c.origins, o)
	if at < 0 {
		at, c.origins = len(c.origins), append(c.origins, o)
	}
	return uint16(at)
}

func (c *chunk) labelOf(m *dissect.Message, s *Source) uint32 {
	key := labelKey{m.Flow, m.View, m.Kind, m.From, m.HasTick}
	canShare := m.View != nil && reflect.ValueOf(m.View).Comparable()
	if canShare {
		if at, ok := c.labelAt[key]; ok {
			return at
		}
		if c.labelAt == nil {
			c.labelAt = map[labelKey]uint32{}
		}
		c.labelAt[key] = uint32(len(c.labels))
	}
	c.labels = append(c.labels, label{key, s.laneOf(m.Place), s.flowOf(m.Place)})
	return uint32(len(c.labels) - 1)
}

// messagesFrom returns the index of the first message of packet i or later.
func (c *chunk) messagesFrom(i int) int {
	if n := len(c.messages); n == 0 || int(c.messages[n-1].packet) < i {
		return n
	}
	return sort.Search(len(c.messages), func(k int) bool { return int(c.messages[k].packet) >= i })
}

func (c *chunk) messagesOf(i int) []message { return c.messages[c.messagesFrom(i):c.messagesFrom(i+1)] }

// touch makes the filter judge packet i again.
func (c *chunk) touch(i int) { c.checked, c.touched = min(c.checked, i), min(c.touched, i) }

func (c *chunk) packet(i int) capture.Packet {
	p := &c.packets[i]
	time, isEarly := c.early[i]
	if !isEarly {
		time = p.time
	}
	o := &c.origins[p.origin]
	return capture.Packet{
		Frame: c.first + i, Time: time, Length: int(p.wireLength), Data: c.bytes(p.span),
		Link: o.link, Interface: o.iface, Peer: o.peer, Direction: o.direction, IsRedacted: o.isRedacted,
	}
}

func (c *chunk) message(m *message, time capture.Time) dissect.Message {
	l := &c.labels[m.label]
	return dissect.Message{
		Place: dissect.Place{Flow: l.flow, From: l.from, Frame: c.first + int(m.packet), Time: time},
		Kind:  l.kind, Data: c.bytes(m.span), Tick: m.tick, HasTick: l.hasTick, Memo: m.memo, View: l.view,
	}
}

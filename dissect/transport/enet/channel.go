package enet

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/transport"
)

const (
	// maxPartials bounds the messages of one channel that lack fragments.
	maxPartials      = 256
	maxFragments     = 1 << 20 // of one message, as in the library
	fragmentOverhead = 64
)

var (
	tooManyPartials = fmt.Sprintf("more than %d unfinished messages on one channel", maxPartials)
	errFragment     = errors.New("a fragment does not fit its message")
)

// channel is one direction of one channel.
type channel struct {
	queue    *transport.Queue
	partials []*partial
}

// partial is a message that lacks fragments.
type partial struct {
	transport.Piece // with no Data
	count, size     uint32
	fragments       map[uint32]part // by index
	held            int
}

type part struct {
	offset uint32
	data   []byte
}

func (c *connection) channel(from dissect.Side, number uint8) *channel {
	d := &c.sides[from]
	if missing := int(number) + 1 - len(d.channels); missing > 0 {
		d.channels = append(d.channels, make([]*channel, missing)...)
	}
	if d.channels[number] == nil {
		queue := transport.NewQueue(&c.Conn, func(p *transport.Piece) { c.Deliver(&p.Packet) })
		if c.hasHandshake {
			queue.Start(1, false)
		}
		d.channels[number] = &channel{queue: queue}
	}
	return d.channels[number]
}

// sequenced takes a reliable or unreliable message, or a fragment of one.
func (c *connection) sequenced(p *dissect.Packet, cmd *command) error {
	ch := c.channel(p.From, cmd.channel())
	piece, number := c.pieceOf(p, cmd, dissect.Reliable), cmd.number()
	switch cmd.kind() {
	case fragment:
		number = cmd.second()
	case unreliable, unreliableFragment:
		piece.Delivery, piece.Follower = dissect.Unreliable, cmd.second()
		if piece.Follower == 0 {
			return nil
		}
	}
	piece.First = ch.queue.Unwrap(uint32(number), 16)
	piece.Last = piece.First
	if cmd.kind() == fragment || cmd.kind() == unreliableFragment {
		return c.addFragment(ch, piece, cmd)
	}
	ch.queue.Add(piece)
	return nil
}

func (c *connection) addFragment(ch *channel, piece *transport.Piece, cmd *command) error {
	count, index := be.Uint32(cmd.head[8:]), be.Uint32(cmd.head[12:])
	size, offset := be.Uint32(cmd.head[16:]), be.Uint32(cmd.head[20:])
	if count > maxFragments || index >= count || uint64(offset)+uint64(len(cmd.data)) > uint64(size) {
		return errFragment
	}
	if ch.queue.IsPast(piece) {
		return nil
	}
	m := c.partialOf(ch, piece, count, size)
	if m.count != count || m.size != size {
		return errFragment
	}
	if _, isCopy := m.fragments[index]; isCopy {
		return nil
	}
	if size > transport.MaxMessage || !c.Reserve(len(cmd.data)+fragmentOverhead) {
		c.Unread(piece.Place, transport.TooLarge)
		return nil
	}
	m.held += len(cmd.data) + fragmentOverhead
	m.fragments[index] = part{offset, bytes.Clone(cmd.data)}
	if len(m.fragments) < int(count) {
		return nil
	}
	ch.forget(c.Layer, func(other *partial) bool { return other == m })
	if m.held-int(count)*fragmentOverhead != int(size) {
		return errFragment
	}
	piece.Data = make([]byte, size)
	for i := range count {
		copy(piece.Data[m.fragments[i].offset:], m.fragments[i].data)
	}
	piece.Last = m.Last
	ch.queue.Add(piece)
	return nil
}

// partialOf finds or starts the message of a fragment.
func (c *connection) partialOf(ch *channel, piece *transport.Piece, count, size uint32) *partial {
	for _, m := range slices.Backward(ch.partials) {
		if m.First == piece.First && m.Follower == piece.Follower {
			return m
		}
	}
	ch.forget(c.Layer, func(m *partial) bool { return ch.queue.IsPast(&m.Piece) })
	if len(ch.partials) == maxPartials {
		oldest := ch.partials[0]
		ch.forget(c.Layer, func(m *partial) bool { return m == oldest })
		c.Unread(piece.Place, tooManyPartials)
	}
	m := &partial{Piece: *piece, count: count, size: size, fragments: map[uint32]part{}}
	m.Data = nil
	if m.Follower == 0 {
		m.Last += int64(count) - 1 // each reliable fragment takes a number
	}
	ch.partials = append(ch.partials, m)
	return m
}

func (ch *channel) forget(layer *transport.Layer, isDone func(*partial) bool) {
	ch.partials = slices.DeleteFunc(ch.partials, func(m *partial) bool {
		if !isDone(m) {
			return false
		}
		layer.Free(m.held)
		return true
	})
}

// acked tells the queue of an ACK, unless it is for a fragment that is here.
func (ch *channel) acked(low uint16) {
	number := ch.queue.Unwrap(uint32(low), 16)
	for _, m := range ch.partials {
		if _, isHere := m.fragments[uint32(number-m.First)]; isHere && m.Follower == 0 {
			return
		}
	}
	ch.queue.Acked(number)
}

// groupBlock is how many unsequenced messages a receiver remembers.
const groupBlock = 1024

// groups drops the copies of unsequenced messages, and those of an earlier block.
type groups struct {
	block   uint16
	seen    [groupBlock / 64]uint64
	started bool
}

func (g *groups) admit(group uint16) bool {
	index := group % groupBlock
	block := group - index
	if g.started && int16(block-g.block) < 0 {
		return false
	}
	if !g.started || block != g.block {
		*g = groups{block: block, started: true}
	}
	word, bit := &g.seen[index/64], uint64(1)<<(index%64)
	isNew := *word&bit == 0
	*word |= bit
	return isNew
}

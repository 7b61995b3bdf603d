package ggrs_test

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

const (
	tickTime  = 16 * time.Millisecond
	inputSize = 3
)

// model plays a match by the library's rules, and notes what each host used.
type model struct {
	seats           [][]int // the players of each host; none for a spectator of host 0
	delay, window   int
	isOld           bool
	latency, jitter time.Duration
	loss            float64
	alterations     float64       // the share of input messages in which a bit flips
	alteredAfter    time.Duration // if set, so does one in the first from then on
	ticks           int

	random     *rand.Rand
	now        time.Duration
	hasAltered bool
	hosts      []*host
	pending    map[time.Duration][]datagram
}

type host struct {
	address netip.AddrPort
	players []int
	links   []*link
	capture prototest.Capture
	inbox   []datagram
	tick    int
	status  []int
	inputs  []map[int][]byte // that it uses, by player and tick
	shown   int              // the next tick for its spectators
}

// link is a host's end of a pair.
type link struct {
	host     *host
	peer     *link
	magic    uint16
	rounds   int
	sent     map[int][]byte
	start    int // of the next message
	newest   int
	base     []byte
	received map[int][]byte
	ack      int
}

type datagram struct {
	to         *link
	kind       uint32
	nonce      uint32
	status     []int
	start, ack int
	entries    [][]byte
}

func (m *model) players() int { return len(slices.Concat(m.seats...)) }

func (m *model) play(seed uint64) {
	m.random, m.pending = rand.New(rand.NewPCG(seed, 1)), map[time.Duration][]datagram{}
	m.connect()
	for end := time.Duration(m.ticks) * tickTime; m.now < end; m.now += time.Millisecond {
		for _, d := range m.pending[m.now] {
			h := d.to.host
			h.capture.UDP(m.now, d.to.peer.host.address, h.address, m.encode(d))
			h.inbox = append(h.inbox, d)
		}
		for i, h := range m.hosts {
			if m.now%tickTime == time.Duration(i)*3*time.Millisecond {
				m.step(h)
			}
		}
	}
}

func (m *model) connect() {
	for i, players := range m.seats {
		h := &host{address: netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, byte(10 + i)}), 7000), players: players}
		h.capture.Name = string(rune('A' + i))
		for range m.players() {
			h.status, h.inputs = append(h.status, -1), append(h.inputs, map[int][]byte{})
		}
		for j, other := range m.hosts {
			if j == 0 || len(players) > 0 {
				a, b := m.newLink(h), m.newLink(other)
				a.peer, b.peer = b, a
			}
		}
		m.hosts = append(m.hosts, h)
	}
}

func (m *model) newLink(h *host) *link {
	l := &link{host: h, magic: uint16(1 + m.random.IntN(0xffff)), sent: map[int][]byte{}, newest: -1, received: map[int][]byte{-1: nil}, ack: -1}
	h.links = append(h.links, l)
	return l
}

func (m *model) step(h *host) {
	for _, d := range h.inbox {
		m.receive(d)
	}
	h.inbox = nil
	isRunning := true
	for _, l := range h.links {
		if l.rounds < 2 {
			isRunning = false
			m.send(l, datagram{kind: 0, nonce: m.random.Uint32()})
		}
	}
	if isRunning && len(h.players) > 0 {
		m.advance(h)
	}
}

func (m *model) advance(h *host) {
	for ; h.shown <= slices.Min(h.status); h.shown++ {
		m.queue(h, true, h.shown)
	}
	if h.tick-slices.Min(h.status) > m.window {
		for _, l := range h.links {
			m.sendInputs(l)
		}
		return
	}
	tick := h.tick + m.delay
	h.tick++
	for _, player := range h.players {
		value := bytes.Clone(h.used(player, tick-1))
		if m.random.IntN(3) == 0 {
			value[m.random.IntN(inputSize)] ^= 1 << m.random.IntN(8)
		}
		h.inputs[player][tick], h.status[player] = value, tick
	}
	m.queue(h, false, tick)
}

func (h *host) used(player, tick int) []byte {
	if value, ok := h.inputs[player][tick]; ok {
		return value
	}
	return make([]byte, inputSize)
}

// carried returns the players whose inputs the link sends.
func (l *link) carried() (players []int) {
	if len(l.peer.host.players) > 0 {
		return l.host.players
	}
	for player := range l.host.status {
		players = append(players, player)
	}
	return players
}

func (m *model) queue(h *host, toSpectators bool, tick int) {
	for _, l := range h.links {
		if toSpectators != (len(l.peer.host.players) == 0) {
			continue
		}
		if l.newest < 0 {
			l.start = tick
		}
		for _, player := range l.carried() {
			l.sent[tick] = append(l.sent[tick], h.used(player, tick)...)
		}
		l.newest = tick
		m.sendInputs(l)
	}
}

func xor(a, b []byte) []byte {
	out := bytes.Clone(a)
	for i := range b {
		out[i] ^= b[i]
	}
	return out
}

func (m *model) sendInputs(l *link) {
	d := datagram{kind: 2, status: slices.Clone(l.host.status), start: l.start, ack: l.ack}
	for tick, before := l.start, l.base; tick <= l.newest; tick++ {
		d.entries = append(d.entries, xor(l.sent[tick], before))
		if !m.isOld {
			before = l.sent[tick]
		}
	}
	if len(d.entries) > 0 {
		m.send(l, d)
	}
}

func (m *model) send(l *link, d datagram) {
	d.to = l.peer
	l.host.capture.UDP(m.now, l.host.address, l.peer.host.address, m.encode(d))
	if m.random.Float64() < m.loss {
		return
	}
	if d.kind == 2 && (m.random.Float64() < m.alterations || m.alteredAfter > 0 && m.now >= m.alteredAfter && !m.hasAltered) {
		m.hasAltered = true
		d.entries[m.random.IntN(len(d.entries))][0] ^= 1 << m.random.IntN(8)
	}
	at := m.now + m.latency + time.Duration(m.random.Int64N(int64(m.jitter)+1)).Round(time.Millisecond)
	m.pending[at] = append(m.pending[at], d)
}

func (m *model) receive(d datagram) {
	l := d.to
	switch d.kind {
	case 0:
		m.send(l, datagram{kind: 1, nonce: d.nonce})
		return
	case 1:
		l.rounds++
		return
	}
	for ; l.start <= min(d.ack, l.newest); l.start++ {
		l.base = l.sent[l.start]
	}
	base, hasBase := l.received[d.start-1]
	if d.kind == 3 || !hasBase && l.ack >= 0 {
		return
	}
	for i, entry := range d.entries {
		record := xor(entry, base)
		if !m.isOld {
			base = record
		}
		if tick := d.start + i; tick > l.ack {
			l.received[tick], l.ack = record, tick
			for share, player := range l.peer.carried() {
				l.host.inputs[player][tick], l.host.status[player] = record[share*inputSize:][:inputSize], tick
			}
		}
	}
	m.send(l, datagram{kind: 3, ack: l.ack})
	maps.DeleteFunc(l.received, func(tick int, _ []byte) bool { return tick < l.ack-2*m.window })
}

func (m *model) encode(d datagram) []byte {
	le := binary.LittleEndian
	data := le.AppendUint32(le.AppendUint16(nil, d.to.peer.magic), d.kind)
	switch d.kind {
	case 0, 1:
		return le.AppendUint32(data, d.nonce)
	case 3:
		return le.AppendUint32(data, uint32(d.ack))
	}
	data = le.AppendUint64(data, uint64(len(d.status)))
	for _, tick := range d.status {
		data = le.AppendUint32(append(data, 0), uint32(tick))
	}
	data = le.AppendUint32(le.AppendUint32(append(data, 0), uint32(d.start)), uint32(d.ack))
	var entries []byte
	for _, entry := range d.entries {
		if !m.isOld {
			entries = le.AppendUint16(entries, uint16(len(entry)))
		}
		entries = append(entries, entry...)
	}
	packed := append(binary.AppendUvarint(nil, uint64(len(entries))<<1), entries...)
	return append(le.AppendUint64(data, uint64(len(packed))), packed...)
}

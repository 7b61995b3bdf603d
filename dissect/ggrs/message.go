package ggrs

import (
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	noTick       = -1
	statusSize   = 5
	checksumSize = 16
	clockSize    = 16
)

type kind uint32

const (
	syncRequest kind = iota
	syncReply
	input
	inputAck
	qualityReport
	qualityReply
	checksumReport
	keepAlive
)

var kindNames = [...]string{"sync-request", "sync-reply", "input", "input-ack", "quality-report", "quality-reply", "checksum-report", "keep-alive"}

// message is any of the eight kinds. Only its kind's fields are set.
type message struct {
	magic uint16
	kind  kind

	token     uint64 // the nonce or clock that a reply repeats
	advantage int64

	status     statusList
	quit       bool
	start, ack int64
	packed     []byte
	packedAt   int // the offset of packed

	checksum [checksumSize]byte // most significant byte first
	tick     int64
}

// statusList is what the sender holds of each player, as on the wire.
type statusList []byte

func (l statusList) players() int { return len(l) / statusSize }

func (l statusList) isGone(player int) bool { return l[player*statusSize] != 0 }

func (l statusList) tick(player int) int64 {
	return int64(int32(binary.LittleEndian.Uint32(l[player*statusSize+1:])))
}

func (m *message) isHandshake() bool { return m.kind == syncRequest || m.kind == syncReply }

// parse fills in m from a plain or a tracing reader.
func (m *message) parse(r *wire.Reader) error {
	*m = message{}
	m.magic = r.U16("magic")
	m.kind = kind(r.U32("type"))
	switch {
	case r.Err() != nil:
		return r.Err()
	case m.magic == 0:
		return r.FailAtf(0, "the magic is never 0")
	case m.kind > keepAlive:
		return r.FailAtf(2, "type %d is unknown", m.kind)
	case r.Tracing():
		r.Last().Note = kindNames[m.kind]
	}
	switch m.kind {
	case syncRequest, syncReply:
		m.token = r.Uint("nonce", 4)
	case input:
		m.parseInput(r)
	case inputAck:
		m.ack = readTick(r, "ack", noTick)
	case qualityReport:
		size := 2
		if r.Remaining() == 1+clockSize { // releases up to 0.10
			size = 1
		}
		m.advantage = r.Int("frame_advantage", size)
		m.token = readClock(r)
	case qualityReply:
		m.token = readClock(r)
	case checksumReport:
		m.parseChecksum(r)
	}
	return r.Finish()
}

func (m *message) parseInput(r *wire.Reader) {
	players := r.Uint("players", 8)
	if players == 0 || players > uint64(r.Remaining()/statusSize) {
		r.Failf("the message cannot have %d players", players)
		return
	}
	m.status = r.Bytes("status", int(players)*statusSize)
	if r.Tracing() {
		m.status.explain(r.Last())
	}
	m.quit = r.U8("disconnect_request") != 0
	if r.Tracing() {
		r.Last().Value = m.quit
	}
	m.start = readTick(r, "start", 0)
	m.ack = readTick(r, "ack", noTick)
	size := r.Uint("size", 8)
	if size > uint64(r.Remaining()) {
		r.Failf("size is %d, and %d bytes follow", size, r.Remaining())
		return
	}
	m.packedAt = r.Offset()
	m.packed = r.Bytes("packed", int(size))
}

func (m *message) parseChecksum(r *wire.Reader) {
	copy(m.checksum[:], r.Bytes("checksum", checksumSize))
	slices.Reverse(m.checksum[:])
	if r.Tracing() {
		r.Last().Value = checksumText(m.checksum[:])
	}
	m.tick = readTick(r, "tick", 0)
}

// checksumText leaves out the upper half, which a 64-bit hash does not use.
func checksumText(checksum []byte) string {
	if len(checksum) == checksumSize && binary.BigEndian.Uint64(checksum) == 0 {
		checksum = checksum[checksumSize/2:]
	}
	return "0x" + hex.EncodeToString(checksum)
}

func readTick(r *wire.Reader, name string, lowest int64) int64 {
	tick := r.Int(name, 4)
	if tick < lowest {
		r.Failf("%s is %d; it must be at least %d", name, tick, lowest)
	}
	return tick
}

// readClock returns the lower half of a 128-bit count of milliseconds.
func readClock(r *wire.Reader) uint64 {
	raw := r.Bytes("clock", clockSize)
	if raw == nil {
		return 0
	}
	clock := binary.LittleEndian.Uint64(raw)
	if r.Tracing() {
		r.Last().Value = clock
	}
	return clock
}

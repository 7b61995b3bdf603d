package retroarch

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tickshark/tickshark/dissect"
)

const (
	endOfCapture = math.MaxInt // as a frame
	// maxCheckpoints bounds the checksums that a request is looked up in, and the
	// requests that wait.
	maxCheckpoints = 64
)

var checksumNotation = dissect.Notation{
	Text:  checksumText,
	Parts: func(value []byte) []dissect.Part { return []dissect.Part{{Name: "crc", Text: checksumText(value)}} },
}

func checksumText(value []byte) string { return fmt.Sprintf("0x%x", value) }

// checkpoints pairs a client's requests for a savestate with the checksums that
// they answer. It goes by frames, since a direction that waits behind a hole
// reaches the decoder later than the other.
type checkpoints struct {
	recent    []checkpoint
	hostFrame int // of the host's last segment
	requests  []request
	interval  int64 // between checksums, once two have come with no gap between

	states, mismatches dissect.Stream
}

type request struct {
	dissect.Place
	clientTick int64 // of the client's last input, or 0
}

type checkpoint struct {
	tick  int64
	frame int
	// gapAfter is the frame after which the capture lacks some of the host's
	// bytes, and so perhaps a later checksum.
	gapAfter int
}

func (k *checkpoints) noteGap() {
	if n := len(k.recent); n > 0 {
		k.recent[n-1].gapAfter = min(k.recent[n-1].gapAfter, k.hostFrame)
	}
}

func (c *connection) takeChecksum(p *dissect.Packet, cmd *command) {
	k := &c.checkpoints
	if len(k.recent) == maxCheckpoints {
		k.recent = slices.Delete(k.recent, 0, maxCheckpoints/2)
	}
	if n := len(k.recent); n > 0 && k.recent[n-1].gapAfter == endOfCapture {
		k.interval = cmd.tick - k.recent[n-1].tick
	}
	k.recent = append(k.recent, checkpoint{cmd.tick, p.Frame, endOfCapture})
	if k.states == nil {
		c.join(p, cmd.tick)
		k.states = c.session.match.Stream(c.link, dissect.StreamInfo{
			Kind: dissect.State, From: c.host, Player: strconv.Itoa(hostClient), Notation: checksumNotation,
		})
	}
	c.scratch = binary.BigEndian.AppendUint32(c.scratch[:0], cmd.number)
	k.states.Add(dissect.Sample{Tick: cmd.tick, Frame: p.Frame, Time: p.Time, Value: c.scratch})
}

func (c *connection) takeRequest(p *dissect.Packet) {
	k := &c.checkpoints
	if len(k.requests) == maxCheckpoints {
		c.answerRequests(endOfCapture)
	}
	asked := request{Place: p.Place}
	for _, l := range c.sides[p.From].lanes {
		asked.clientTick = max(asked.clientTick, l.last)
	}
	k.requests = append(k.requests, asked)
	c.answerRequests(k.hostFrame)
}

// answerRequests reports the requests before the frame, up to which the host's
// direction has been read.
func (c *connection) answerRequests(frame int) {
	k := &c.checkpoints
	if frame != endOfCapture {
		k.hostFrame = frame
	}
	for len(k.requests) > 0 && k.requests[0].Frame < frame {
		c.reportRequest(k.requests[0])
		k.requests = k.requests[1:]
	}
}

func (c *connection) reportRequest(asked request) {
	k, at := &c.checkpoints, asked.Place
	after, _ := slices.BinarySearchFunc(k.recent, at.Frame, func(p checkpoint, frame int) int { return p.frame - frame })
	if after == 0 {
		c.out.Alert(at, requestAlert, c.clientName()+" asks for a savestate: its state does not fit a checksum that the capture lacks")
		c.out.Unread(at, "a request for a savestate, which answers a checksum that the capture lacks")
		return
	}
	answered := k.recent[after-1]
	tick, later := answered.tick, ""
	afterGap := answered.gapAfter < at.Frame
	if afterGap { // take the latest that it can be, by which the games had surely parted
		tick, later = max(tick, c.hostTick, asked.clientTick), ", or a later one that the capture lacks"
		if k.interval > 0 {
			tick -= (tick - answered.tick) % k.interval
		}
	}
	c.out.Alert(at, requestAlert, fmt.Sprintf("%s asks for a savestate: its state does not fit the checksum of tick %d%s", c.clientName(), answered.tick, later))
	if k.mismatches == nil {
		k.mismatches = c.session.match.Stream(c.link, dissect.StreamInfo{Kind: dissect.Mismatch, From: c.host.Other(), Player: c.player()})
	}
	k.mismatches.Add(dissect.Sample{Tick: tick, Frame: at.Frame, Time: at.Time, AfterGap: afterGap})
}

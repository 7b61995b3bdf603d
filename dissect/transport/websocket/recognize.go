package websocket

import (
	"bytes"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

const (
	// A flow with no handshake is known by different segments that end with a
	// message. Fewer do if one side masks its frames and the other does not.
	enoughOneWay   = 8
	enoughBothWays = 4
	maxMisfits     = 8 // for each that fits

	// maxUnaligned bounds the bytes that are searched for the edges of frames,
	// and maxGuesses the segments among them that might start with one.
	maxUnaligned = 128 << 10
	maxGuesses   = 16
)

// Recognize implements dissect.Dissector.
func (*dissector) Recognize(p dissect.Probe) dissect.Recognition {
	first := &p.Packets[0]
	if mayBeHTTP(first.Data) {
		return recognizeHandshake(p.Packets)
	}
	if _, ok := walk(first.Data, 0); !ok || !first.Gap {
		return dissect.No
	}
	return recognizeFrames(p.Packets)
}

func recognizeHandshake(packets []dissect.Packet) dissect.Recognition {
	var start []byte
	for i := range packets {
		if p := &packets[i]; p.From == packets[0].From {
			start = append(start, p.Data...)
		}
	}
	switch {
	case !mayBeHTTP(start) || len(start) > maxHandshake:
		return dissect.No
	case !bytes.Contains(start, handshakeEnd):
		return dissect.Maybe
	case parseHandshake(start).isUpgrade:
		return dissect.Yes
	}
	return dissect.No
}

func recognizeFrames(packets []dissect.Packet) dissect.Recognition {
	var (
		aligners [2]aligner
		masks    [2][2]int // by side, the messages without and with one
		seen     []header
		fits     int
	)
	for i := range packets {
		p := &packets[i]
		if p.Gap {
			aligners[p.From] = aligner{}
		}
		var h header
		frames := aligners[p.From].add(p.Data)
		if size, _ := h.read(frames); size == 0 || h.isControl() || !h.isFinal || h.length == 0 {
			continue
		}
		// A mask is random, or zero. One that repeats is some other protocol's constant.
		if h.key != 0 && slices.ContainsFunc(seen, func(old header) bool { return old.key == h.key }) {
			continue
		}
		if slices.ContainsFunc(packets[:i], func(q dissect.Packet) bool { return bytes.Equal(q.Data, p.Data) }) {
			continue
		}
		seen, fits = append(seen, h), fits+1
		masks[p.From][btoi(h.isMasked)]++
	}
	firstIsClient, secondIsClient := masks[0][1]+masks[1][0], masks[0][0]+masks[1][1]
	isBothWays := masks[0][0]+masks[0][1] > 0 && masks[1][0]+masks[1][1] > 0
	switch {
	case firstIsClient > 0 && secondIsClient > 0, len(packets)-fits > maxMisfits*(fits+1)/2:
		return dissect.No
	case fits >= enoughOneWay, fits >= enoughBothWays && isBothWays:
		return dissect.Yes
	}
	return dissect.Maybe
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

// walk goes from frame to frame, and returns the offset of the first whose
// header is not all there. It fails at a header that no usual sender writes.
func walk(data []byte, offset int) (end int, ok bool) {
	var h header
	for offset < len(data) {
		size, err := h.read(data[offset:])
		if size == 0 {
			return offset, err == nil
		}
		isOdd := h.reserved&otherBits != 0 || h.reserved != 0 && h.opcode != text && h.opcode != binaryData || h.length == 0 && !h.isFinal
		if isOdd || h.length > maxUnaligned {
			return offset, false
		}
		offset += size + int(h.length)
	}
	return offset, true
}

// aligner finds the edges of frames after a gap. It looks for a run of frames
// that starts with one segment and ends with the same or a later one.
type aligner struct {
	data    []byte
	guesses []guess
}

type guess struct{ start, end int }

// add takes a segment, and returns the run once there is one.
func (a *aligner) add(segment []byte) (frames []byte) {
	if len(segment) == 0 {
		return nil
	}
	if len(a.guesses) == 0 || len(a.data) > maxUnaligned {
		a.data, a.guesses = a.data[:0], a.guesses[:0]
	}
	if len(a.guesses) == maxGuesses {
		a.guesses = slices.Delete(a.guesses, 1, 2) // the oldest may be a long frame
	}
	a.guesses = append(a.guesses, guess{len(a.data), len(a.data)})
	a.data = append(a.data, segment...)
	alive := a.guesses[:0]
	for _, g := range a.guesses {
		end, ok := walk(a.data, g.end)
		if ok && end == len(a.data) {
			frames = a.data[g.start:]
			*a = aligner{}
			return frames
		}
		if ok {
			alive = append(alive, guess{g.start, end})
		}
	}
	a.guesses = alive
	return nil
}

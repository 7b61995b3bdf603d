package board

import (
	"fmt"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// flow decodes what a server sends to one client. What the client sends has no
// known format, and is only counted.
type flow struct {
	*dissector
	server      dissect.Side
	stream      *stream // nil on UDP
	release     func()  // ends the hold on the output while the stream is unaligned
	meter       meter
	history     *history
	seen        [runLength + 1]bool // by encoding
	clientBytes int
}

func (d *dissector) Open(p dissect.Probe) dissect.Decoder {
	f := &flow{dissector: d, meter: meter{budget: float64(d.budget)}}
	f.server, _ = d.findServer(p)
	if p.Flow.Transport == capture.TCP {
		f.stream = &stream{sink: f, encoding: d.encoding}
	}
	return f
}

// Decode implements dissect.Decoder.
func (f *flow) Decode(p *dissect.Packet) {
	if p.From != f.server {
		f.clientBytes += len(p.Data)
		return
	}
	if f.stream != nil {
		f.decodeSegment(p)
	} else {
		var frame Frame
		if e, err := frame.readDatagram(p.Data, f.encoding); err != nil {
			f.malformed(p.Place, err)
		} else {
			f.frame(p.Place, frame, p.Data, e)
		}
	}
	f.measure(p)
}

func (f *flow) decodeSegment(p *dissect.Packet) {
	f.stream.write(p)
	if p.End {
		f.stream.flush()
	}
	if isWaiting := f.stream.isLost && !p.End; !isWaiting {
		f.endHold()
	} else if f.release == nil {
		f.release = f.out.Hold(p.Place)
	}
}

func (f *flow) endHold() {
	if f.release != nil {
		f.release()
		f.release = nil
	}
}

func (f *flow) frame(at dissect.Place, frame Frame, data []byte, e encoding) {
	f.seen[e] = true
	f.out.Message(dissect.Message{Place: at, Kind: "frame", Data: data, Memo: uint64(e), View: f.view})
	f.checkCells(at, &frame)
	if f.keepsHistory {
		f.remember(at, &frame)
	}
}

func (f *flow) malformed(at dissect.Place, err error) { f.out.Malformed(at, err) }

func (f *flow) skipped(at dissect.Place, bytes int) {
	f.out.Alert(at, skippedAlert, fmt.Sprintf("%d bytes are skipped: the capture holds only part of their frame, or does not show where it begins", bytes))
}

// checkCells raises each kind of alert once a frame, for its first cell.
func (f *flow) checkCells(at dissect.Place, frame *Frame) {
	var leaks, strays cellTally
	for i, c := range frame {
		if c.leaks() {
			leaks.add(i)
		} else if c.hasStrayBits() {
			strays.add(i)
		}
	}
	if leaks.count > 0 {
		c := frame[leaks.first]
		f.out.Alert(at, fogLeakAlert, fmt.Sprintf("%s is invisible to %s, yet holds 0x%04x (%s)%s",
			position(leaks.first), at.Dst(), uint16(c), f.view.content(c), leaks.others()))
	}
	if strays.count > 0 {
		c, reason := frame[strays.first], "it is unoccupied, but has troops or vectors"
		if c&3 != 0 {
			reason = "a spare bit is set"
		}
		f.out.Alert(at, strayBitsAlert, fmt.Sprintf("%s holds 0x%04x: %s%s", position(strays.first), uint16(c), reason, strays.others()))
	}
}

// cellTally counts the cells of a frame that have something in common.
type cellTally struct{ first, count int }

func (t *cellTally) add(index int) {
	t.count++
	if t.count == 1 {
		t.first = index
	}
}

func (t cellTally) others() string {
	if t.count == 1 {
		return ""
	}
	return fmt.Sprintf("; it is the first of %d such cells", t.count)
}

func position(index int) string { return fmt.Sprintf("row %d, column %d", index/Size, index%Size) }

// Close implements dissect.Decoder.
func (f *flow) Close(capture.Time) {
	if f.stream != nil {
		f.stream.flush()
		f.endHold()
	}
}

// Facts implements dissect.FactFinder.
func (f *flow) Facts() (facts []string) {
	for e, isSeen := range f.seen {
		if isSeen {
			facts = append(facts, "encoding "+encoding(e).String())
		}
	}
	if f.clientBytes > 0 {
		facts = append(facts, fmt.Sprintf("%d bytes from the client, not decoded", f.clientBytes))
	}
	return facts
}

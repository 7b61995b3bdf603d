package board

import (
	"cmp"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// Any 512 bytes are a frame, and zeros are one without a fault. So a flow is
// claimed only for what its frames show: occupied cells, in patches of visible
// ones, among few that no server would send.
const (
	enoughPoints = 4
	// maxSilentServer is how much a TCP client may say before the server does.
	maxSilentServer = 4 << 10
	// headerCells may be another protocol's header, before its padding.
	headerCells = 8
)

// census counts the kinds of cell in a frame.
type census struct {
	empty, occupied int // visible and in order
	leaking         int // in order but for being invisible
	odd             int
}

func (n *census) add(c Cell) {
	switch {
	case c == 0:
	case c.hasStrayBits():
		n.odd++
	case c.leaks():
		n.leaking++
	case c == Empty:
		n.empty++
	default:
		n.occupied++
	}
}

func takeCensus(f *Frame) (n census) {
	for _, c := range f {
		n.add(c)
	}
	return n
}

func (n census) faults() int { return n.odd + n.leaking }

func (n census) isPlausible() bool { return 4*n.odd <= n.empty+n.occupied }

// looksLikeCells reports whether bytes from anywhere in a stream could be
// frames in this encoding.
func looksLikeCells(data []byte, e encoding) bool {
	const enoughBytes, allowance = 2 * rawSize, 2
	var byParity [2]census
	var cell Cell
	decoded := 0
	for data = data[:min(len(data), enoughBytes)]; len(data) > 0; {
		value, count, size := token(data, e)
		if size == 0 {
			break
		}
		if count == 0 {
			return false
		}
		for i := range min(count, 2) { // the rest of a run is fog
			cell = cell<<8 | Cell(value)
			byParity[(decoded+i)%2].add(cell)
		}
		decoded, data = decoded+count, data[size:]
	}
	for _, n := range byParity {
		n.odd -= allowance
		if n.isPlausible() {
			return true
		}
	}
	return false
}

// evidence is what one side of a flow has shown.
type evidence struct {
	points, good, bad int
	bytes             int
	previous          Frame
}

func (e *evidence) frame(_ dissect.Place, f Frame, _ []byte, _ encoding) {
	n := takeCensus(&f)
	if !n.isPlausible() {
		e.bad++
		return
	}
	e.good++
	switch hasPatch := hasPatch(&f); {
	case isFill(&f), n.occupied == 0 && !hasPatch:
	case hasPatch && n.occupied > 0 && n.empty >= 3 && 8*n.empty >= min(n.occupied, n.leaking):
		e.points += enoughPoints
	case f == e.previous && e.points >= enoughPoints/2:
	case hasPatch && 8*n.faults() <= n.empty+n.occupied:
		e.points += enoughPoints / 2
	case n.faults() == 0:
		e.points++
	}
	e.previous = f
}

func (e *evidence) malformed(dissect.Place, error) { e.bad++ }

func (e *evidence) skipped(dissect.Place, int) {}

// hasPatch reports whether some 2 x 2 cells are visible and in order.
func hasPatch(f *Frame) bool {
	isSound := func(i int) bool { return f[i].Visible() && !f[i].hasStrayBits() }
	for i := range cellCount - Size {
		if i%Size < Size-1 && isSound(i) && isSound(i+1) && isSound(i+Size) && isSound(i+Size+1) {
			return true
		}
	}
	return false
}

// isFill reports whether the frame is a short header and then one pattern,
// over and over.
func isFill(f *Frame) bool {
	return slices.Equal(f[headerCells+Size:], f[headerCells:cellCount-Size])
}

func (e *evidence) isRuledOut() bool { return e.bad > 2*e.good }

// Recognize implements dissect.Dissector.
func (d *dissector) Recognize(p dissect.Probe) dissect.Recognition {
	server, sides := d.findServer(p)
	e, client := &sides[server], &sides[server.Other()]
	switch {
	case e.points >= enoughPoints && e.good > e.bad, p.Final && e.points >= enoughPoints/2 && e.bad == 0, p.Forced && e.good > 0:
		return dissect.Yes
	case p.Forced:
		return dissect.Maybe // until it is clear which side is the server
	case p.Flow.Transport == capture.UDP && sides[p.Packets[0].From].isRuledOut():
		return dissect.No
	case e.bytes+client.bytes > 2*maxUnaligned && e.points == 0:
		return dissect.No
	}
	for i := range sides {
		if side := &sides[i]; !side.isRuledOut() && (side.bytes > 0 || sides[1-i].bytes <= maxSilentServer) {
			return dissect.Maybe
		}
	}
	return dissect.No
}

// findServer returns the side that looks more like a server, and the evidence,
// which is valid until the next call.
func (d *dissector) findServer(p dissect.Probe) (server dissect.Side, sides *[2]evidence) {
	sides = &d.sides
	clear(sides[:])
	for side := range dissect.Side(2) {
		if p.Flow.Transport == capture.TCP {
			d.weighStream(&sides[side], side, p)
		} else {
			d.weighDatagrams(&sides[side], side, p)
		}
	}
	if cmp.Or(sides[1].points-sides[0].points, sides[1].good-sides[0].good, sides[1].bytes-sides[0].bytes) > 0 {
		server = 1
	}
	return server, sides
}

func (d *dissector) weighDatagrams(e *evidence, side dissect.Side, probe dissect.Probe) {
	for i := range probe.Packets {
		p := &probe.Packets[i]
		if p.From != side {
			continue
		}
		e.bytes += len(p.Data)
		// Under a wrong board.encoding the flow is still claimed, so that the
		// user is told why its frames do not parse.
		var f Frame
		used, err := f.readDatagram(p.Data, d.encoding)
		if err != nil && d.encoding != auto {
			used, err = f.readDatagram(p.Data, auto)
		}
		if err != nil {
			e.bad++
		} else {
			e.frame(p.Place, withoutSpareBit(f), p.Data, used)
		}
	}
}

// withoutSpareBit clears a spare bit that a server has put to use. Other data
// sets both, or has no empty cells.
func withoutSpareBit(f Frame) Frame {
	const spareBits, fewestEmpty = 3, 3
	cleared, used := f, Cell(0)
	for i, c := range f {
		cleared[i], used = c&^spareBits, used|c&spareBits
	}
	if used == 0 || used == spareBits {
		return f
	}
	if n := takeCensus(&cleared); n.faults() > 0 || n.empty < fewestEmpty {
		return f
	}
	return cleared
}

func (d *dissector) weighStream(e *evidence, side dissect.Side, probe dissect.Probe) {
	// A visible cell begins with a high byte. Looking for frames costs far more
	// than seeing that there are too few of those.
	const fewestHighBytes, mostBytesForOne = 3, 2 * rawSize
	highBytes := 0
	for i := range probe.Packets {
		if p := &probe.Packets[i]; p.From == side {
			e.bytes += len(p.Data)
			for _, b := range p.Data {
				highBytes += int(b >> 7)
			}
		}
	}
	isBlank := !probe.Forced && highBytes < max(fewestHighBytes, e.bytes/mostBytesForOne)

	s := stream{sink: e, encoding: d.encoding}
	for i := range probe.Packets {
		p := &probe.Packets[i]
		if p.From != side || e.isRuledOut() || e.points >= enoughPoints {
			continue
		}
		if !looksLikeCells(p.Data, raw) && !looksLikeCells(p.Data, runLength) {
			e.bad++
		}
		if !isBlank {
			s.write(p)
		}
	}
	if probe.Final && !e.isRuledOut() {
		s.flush()
	}
}

package board

import (
	"encoding/binary"
	"math"

	"github.com/tickshark/tickshark/dissect/wire"
)

// Size is the number of rows and of columns.
const Size = 16

const (
	cellCount = Size * Size
	rawSize   = 2 * cellCount
)

// Cell is one place on the board, as the wire holds it. The zero Cell is in
// the fog.
type Cell uint16

// Empty is a visible cell that nobody occupies.
const Empty Cell = 1 << 15

// Occupied returns a visible cell in which a player from 1 to 7 has from 1 to
// 64 troops. Vectors holds the four movement orders, the first in bit 3.
func Occupied(player, troops int, vectors uint8) Cell {
	return Empty | Cell(player&7)<<12 | Cell((troops-1)&63)<<6 | Cell(vectors&15)<<2
}

// Visible reports whether the client may see the cell.
func (c Cell) Visible() bool { return c&Empty != 0 }

// Player returns the occupant, or 0.
func (c Cell) Player() int { return int(c >> 12 & 7) }

// Troops returns the occupant's troops, or 0 if there is no occupant.
func (c Cell) Troops() int {
	if c.Player() == 0 {
		return 0
	}
	return int(c>>6&63) + 1
}

// Vectors returns the four movement orders, the first in bit 3.
func (c Cell) Vectors() uint8 { return uint8(c >> 2 & 15) }

// leaks reports whether the cell is in the fog, but not blank.
func (c Cell) leaks() bool { return c != 0 && !c.Visible() }

// hasStrayBits reports whether bits that mean nothing are set.
func (c Cell) hasStrayBits() bool { return c&3 != 0 || c.Player() == 0 && c&^Empty != 0 }

// Frame is a client's view of the board, in reading order.
type Frame [cellCount]Cell

// AppendRaw appends the frame's 512 bytes.
func (f *Frame) AppendRaw(b []byte) []byte {
	for _, c := range f {
		b = binary.BigEndian.AppendUint16(b, uint16(c))
	}
	return b
}

// AppendRunLength appends the frame with each run of zero bytes written as a
// zero and a count.
func (f *Frame) AppendRunLength(b []byte) []byte {
	inRun := false
	for _, value := range f.AppendRaw(make([]byte, 0, rawSize)) {
		switch {
		case value != 0:
			b = append(b, value)
		case inRun && b[len(b)-1] < math.MaxUint8:
			b[len(b)-1]++
		default:
			b = append(b, 0, 1)
		}
		inRun = value == 0
	}
	return b
}

// AppendBinary appends the frame as a UDP datagram: run-length coded, or raw
// if coding would not make it shorter.
func (f *Frame) AppendBinary(b []byte) ([]byte, error) {
	if coded := f.AppendRunLength(b); len(coded)-len(b) < rawSize {
		return coded, nil
	}
	return f.AppendRaw(b), nil
}

// UnmarshalBinary reads a UDP datagram, whose length tells its encoding.
func (f *Frame) UnmarshalBinary(data []byte) error {
	_, err := f.readDatagram(data, auto)
	return err
}

// encoding is how a frame is written.
type encoding uint8

const (
	auto encoding = iota
	raw
	runLength
)

var encodingNames = []string{"auto", "raw", "rle"}

func (e encoding) String() string { return encodingNames[e] }

// readDatagram reads a frame that must fill the data, and returns its encoding.
func (f *Frame) readDatagram(data []byte, e encoding) (encoding, error) {
	if e == auto {
		e = raw
		if len(data) < rawSize {
			e = runLength
		}
	}
	size, err := f.read(data, e)
	switch {
	case err != nil:
		return e, err
	case size == 0:
		return e, wire.Errorf(len(data), "the datagram ends before the %s frame does", e)
	case size < len(data):
		return e, wire.Errorf(size, "%d bytes follow the end of the %s frame", len(data)-size, e)
	}
	return e, nil
}

// read decodes the frame at the start of data, and returns the bytes that it
// takes, or 0 if more are needed.
func (f *Frame) read(data []byte, e encoding) (size int, err error) {
	plain, size := data, rawSize
	if e == runLength {
		var expanded [rawSize]byte
		if size, err = expand(&expanded, data); size == 0 {
			return 0, err
		}
		plain = expanded[:]
	}
	if len(plain) < rawSize {
		return 0, nil
	}
	f.fill(plain)
	return size, nil
}

func (f *Frame) fill(plain []byte) {
	for i := range f {
		f[i] = Cell(binary.BigEndian.Uint16(plain[2*i:]))
	}
}

// expand is read for run-length coding. It needs plain to be all zeros.
func expand(plain *[rawSize]byte, data []byte) (size int, err error) {
	for produced := 0; produced < rawSize; size++ {
		switch {
		case size == len(data), data[size] == 0 && size+1 == len(data):
			return 0, nil
		case data[size] != 0:
			plain[produced] = data[size]
			produced++
			continue
		}
		size++
		count := int(data[size])
		if count == 0 {
			return 0, wire.Errorf(size, "a run has a count of 0")
		}
		produced += count
		if produced > rawSize {
			return 0, wire.Errorf(size, "a run of %d zeros crosses the end of the frame by %d", count, produced-rawSize)
		}
	}
	return size, nil
}

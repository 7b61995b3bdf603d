package ticklog

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const blockSize = 256

// column is a list of numbers that takes few bytes for each, where neighbours
// are close. It grows without copying.
type column struct {
	blocks []block
	open   []int64 // the numbers behind the last block
}

// block holds numbers as their distances from the lowest, in width bytes each.
type block struct {
	lowest    int64
	width     uint
	distances []byte
}

func (c *column) len() int { return len(c.blocks)*blockSize + len(c.open) }

func (c *column) add(n int64) {
	if c.open = append(c.open, n); len(c.open) < blockSize {
		return
	}
	b := block{lowest: slices.Min(c.open)}
	used := (bits.Len64(uint64(slices.Max(c.open)-b.lowest)) + 7) / 8
	b.width = [...]uint{0, 1, 2, 4, 4, 8, 8, 8, 8}[used]
	b.distances = make([]byte, 0, blockSize*b.width)
	var bytes [8]byte
	for _, n := range c.open {
		binary.LittleEndian.PutUint64(bytes[:], uint64(n-b.lowest))
		b.distances = append(b.distances, bytes[:b.width]...)
	}
	c.blocks, c.open = append(c.blocks, b), c.open[:0]
}

func (c *column) at(index int) int64 {
	which, i := uint(index)/blockSize, uint(index)%blockSize
	if which >= uint(len(c.blocks)) {
		return c.open[i]
	}
	switch b := &c.blocks[which]; b.width {
	case 0:
		return b.lowest
	case 1:
		return b.lowest + int64(b.distances[i])
	case 2:
		return b.lowest + int64(binary.LittleEndian.Uint16(b.distances[2*i:]))
	case 4:
		return b.lowest + int64(binary.LittleEndian.Uint32(b.distances[4*i:]))
	default:
		return b.lowest + int64(binary.LittleEndian.Uint64(b.distances[8*i:]))
	}
}

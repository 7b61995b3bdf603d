package ticklog

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	blockSize = 256
	pageSize  = 64 << 10
)

// column is a list of numbers that takes few bytes for each, where neighbours
// are close. It grows without copying.
type column struct {
	blocks []block
	pages  [][]byte // so that a block holds no pointer for the collector to follow
	open   []int64  // the numbers behind the last block
}

// block holds numbers as their distances from the lowest, in width bytes each.
type block struct {
	lowest int64
	page   uint32
	start  uint16
	width  uint8
}

func (c *column) len() int { return len(c.blocks)*blockSize + len(c.open) }

func (c *column) add(n int64) {
	c.open = append(c.open, n)
	if len(c.open) < blockSize {
		return
	}
	b := block{lowest: slices.Min(c.open)}
	used := (bits.Len64(uint64(slices.Max(c.open)-b.lowest)) + 7) / 8
	b.width = [...]uint8{0, 1, 2, 4, 4, 8, 8, 8, 8}[used]
	if size := blockSize * int(b.width); len(c.pages) == 0 || len(c.pages[len(c.pages)-1])+size >= pageSize {
		c.pages = append(c.pages, make([]byte, 0, pageSize*min(len(c.pages), 1)))
	}
	page := &c.pages[len(c.pages)-1]
	b.page, b.start = uint32(len(c.pages)-1), uint16(len(*page))
	var bytes [8]byte
	for _, n := range c.open {
		binary.LittleEndian.PutUint64(bytes[:], uint64(n-b.lowest))
		*page = append(*page, bytes[:b.width]...)
	}
	c.blocks, c.open = append(c.blocks, b), c.open[:0]
}

func (c *column) at(index int) int64 {
	which, i := uint(index)/blockSize, uint(index)%blockSize
	if which >= uint(len(c.blocks)) {
		return c.open[i]
	}
	b := &c.blocks[which]
	distances := c.pages[b.page][b.start:]
	switch b.width {
	case 0:
		return b.lowest
	case 1:
		return b.lowest + int64(distances[i])
	case 2:
		return b.lowest + int64(binary.LittleEndian.Uint16(distances[2*i:]))
	case 4:
		return b.lowest + int64(binary.LittleEndian.Uint32(distances[4*i:]))
	default:
		return b.lowest + int64(binary.LittleEndian.Uint64(distances[8*i:]))
	}
}

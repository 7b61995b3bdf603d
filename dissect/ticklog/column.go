package ticklog

import "math"

const blockSize = 256

// column is a list of numbers that takes two bytes for each, where neighbours
// are close. It grows without copying.
type column struct {
	blocks []block
	length int
}

type block struct {
	base   int64
	narrow *[blockSize]int16
	wide   *[blockSize]int64
}

func (c *column) add(n int64) {
	i := c.length % blockSize
	if i == 0 {
		c.blocks = append(c.blocks, block{base: n, narrow: new([blockSize]int16)})
	}
	b := &c.blocks[len(c.blocks)-1]
	if delta := n - b.base; b.narrow != nil && (delta < math.MinInt16 || delta > math.MaxInt16) {
		b.wide = new([blockSize]int64)
		for j, delta := range b.narrow {
			b.wide[j] = b.base + int64(delta)
		}
		b.narrow = nil
	}
	if b.narrow != nil {
		b.narrow[i] = int16(n - b.base)
	} else {
		b.wide[i] = n
	}
	c.length++
}

func (c *column) at(i int) int64 {
	b := &c.blocks[i/blockSize]
	if b.narrow != nil {
		return b.base + int64(b.narrow[i%blockSize])
	}
	return b.wide[i%blockSize]
}

package enet

// ENet's compressor is a range coder with a model of the last two bytes. Each
// datagram is coded alone, from a fresh model.
const (
	maxBody = 4096

	maxSymbols = 4094 // in a model; then it starts afresh
	maxTotal   = 0xff00
	rootStep   = 3
	step       = 2
	escapeStep = 5

	topByte  = 1 << 24
	minRange = 1 << 16
)

// node is a byte value in its parent's context, and the context that follows it.
// The symbols of a context other than the root are a list in rising order.
type node struct {
	value         uint8
	weight        uint16
	next          uint16 // the parent's next symbol, or 0
	first         uint16
	escape, total uint16
	fallback      uint16
}

// expander decodes the range coder's output.
type expander struct {
	in              []byte
	low, span, code uint32

	nodes [maxSymbols + 4]node // the root is number 0
	made  uint16
	// The root has every value, so its symbols are a table, with the sum of the
	// weights of each run of 16.
	root [256]uint16
	sums [16]uint16

	out [maxBody]byte
}

// expand returns up to limit bytes of the body, which are valid until the next
// call. It fails on data that the coder cannot have written.
func (e *expander) expand(compressed []byte, limit int) (body []byte, ok bool) {
	e.in, e.low, e.span, e.code = compressed, 0, ^uint32(0), 0
	for range 4 {
		e.shiftIn()
	}
	e.reset()
	var top uint16
	for size, depth := 0, 0; size < limit; size++ {
		context, symbol, ok := e.decode(top)
		if symbol == 0 {
			return e.out[:size], ok
		}
		e.out[size] = e.nodes[symbol].value
		top = e.learn(top, context, symbol)
		if depth == 2 {
			top = e.nodes[top].fallback
		} else {
			depth++
		}
		if e.made >= maxSymbols {
			e.reset()
			top, depth = 0, 0
		}
	}
	return e.out[:limit], limit < maxBody
}

func (e *expander) reset() {
	e.nodes[0], e.made = node{escape: 1, total: 257}, 1
	e.root, e.sums = [256]uint16{}, [16]uint16{}
}

func (e *expander) shiftIn() {
	e.code <<= 8
	if len(e.in) > 0 {
		e.code |= uint32(e.in[0])
		e.in = e.in[1:]
	}
}

// peek returns where the code lies on a line from 0 to total.
func (e *expander) peek(total uint16) uint16 {
	e.span = max(e.span/uint32(total), 1)
	return uint16((e.code - e.low) / e.span)
}

// take narrows the range to a stretch of that line.
func (e *expander) take(start, width uint16) {
	e.low += uint32(start) * e.span
	e.span *= uint32(width)
	for {
		if e.low^(e.low+e.span) >= topByte {
			if e.span >= minRange {
				return
			}
			e.span = -e.low & (minRange - 1)
		}
		if e.span == 0 { // only bad data gets here, and would never leave
			return
		}
		e.shiftIn()
		e.span <<= 8
		e.low <<= 8
	}
}

// decode reads a symbol, in the first context from top down that does not
// escape. The symbol is 0 at the end of the body, and for bad data.
func (e *expander) decode(top uint16) (context, symbol uint16, ok bool) {
	for context = top; context != 0; context = e.nodes[context].fallback {
		c := &e.nodes[context]
		if c.escape == 0 {
			continue
		}
		x := e.peek(c.total)
		if x >= c.escape {
			symbol = e.decodeIn(c, x)
			return context, symbol, symbol != 0
		}
		e.take(0, c.escape)
	}
	root := &e.nodes[0]
	x := e.peek(root.total)
	if x < root.escape || x >= root.total {
		return 0, 0, x < root.escape
	}
	return 0, e.decodeInRoot(x), true
}

func (e *expander) decodeIn(c *node, x uint16) (symbol uint16) {
	start := c.escape
	for symbol = c.first; symbol != 0; symbol = e.nodes[symbol].next {
		s := &e.nodes[symbol]
		if x < start+s.weight {
			e.take(start, s.weight)
			e.strengthen(c, s)
			break
		}
		start += s.weight
	}
	return symbol
}

func (e *expander) decodeInRoot(x uint16) uint16 {
	root := &e.nodes[0]
	start, value := root.escape, 0
	for ; x >= start+e.sums[value/16]+16; value += 16 {
		start += e.sums[value/16] + 16
	}
	for ; x >= start+e.rootWeight(value)+1; value++ {
		start += e.rootWeight(value) + 1
	}
	width := e.rootWeight(value) + 1
	e.take(start, width)
	if e.root[value] == 0 {
		e.root[value] = e.newNode(uint8(value), 0)
	}
	e.nodes[e.root[value]].weight += rootStep
	e.sums[value/16] += rootStep
	if root.total += rootStep; width > 250 || root.total > maxTotal {
		e.halveRoot()
	}
	return e.root[value]
}

// rootWeight is 0 for a value that has no node, since the root's own is 0.
func (e *expander) rootWeight(value int) uint16 { return e.nodes[e.root[value]].weight }

func (e *expander) newNode(value uint8, next uint16) uint16 {
	e.nodes[e.made] = node{value: value, next: next}
	e.made++
	return e.made - 1
}

// learn adds the symbol's value to the contexts that were passed on the way to
// it, and returns the next top.
func (e *expander) learn(top, context, symbol uint16) (next uint16) {
	value, link := e.nodes[symbol].value, &next
	for passed := top; passed != context; passed = e.nodes[passed].fallback {
		c := &e.nodes[passed]
		at := &c.first
		for *at != 0 && e.nodes[*at].value < value {
			at = &e.nodes[*at].next
		}
		if *at == 0 || e.nodes[*at].value != value {
			*at = e.newNode(value, *at)
			c.escape += escapeStep
			c.total += escapeStep
		}
		e.strengthen(c, &e.nodes[*at])
		*link, link = *at, &e.nodes[*at].fallback
	}
	*link = symbol
	return next
}

func (e *expander) strengthen(c, s *node) {
	s.weight += step
	if c.total += step; s.weight <= 251+step && c.total <= maxTotal {
		return
	}
	c.escape -= c.escape >> 1
	c.total = c.escape
	for symbol := c.first; symbol != 0; symbol = e.nodes[symbol].next {
		s := &e.nodes[symbol]
		s.weight -= s.weight >> 1
		c.total += s.weight
	}
}

func (e *expander) halveRoot() {
	root := &e.nodes[0]
	root.total, e.sums = root.escape+256, [16]uint16{}
	for value, symbol := range e.root {
		s := &e.nodes[symbol]
		s.weight -= s.weight >> 1
		e.sums[value/16] += s.weight
		root.total += s.weight
	}
}

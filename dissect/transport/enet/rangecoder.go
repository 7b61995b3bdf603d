package enet

// ENet's compressor is a range coder with a model of the last two bytes. The
// model does not outlast a datagram.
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
// The symbols of a context other than the root are in two lists. Most contexts
// never decode one, so new symbols are put in rising order only then.
type node struct {
	value, weight    uint16
	next             uint16 // in its list, or 0
	sorted, unsorted uint16
	escape, total    uint16
	fallback         uint16
}

// expander decodes the range coder's output.
type expander struct {
	in              []byte
	low, span, code uint32

	nodes [maxSymbols + 4]node // the root is number 0
	made  uint16
	root  rootTable

	out [maxBody]byte
}

// rootTable holds the root's symbols, of which it has all.
type rootTable struct {
	nodes   [256]uint16 // 0 until the value has been seen
	weights [256]uint8
	sums    [16]uint16 // of each run of 16 weights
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
		e.out[size] = byte(e.nodes[symbol].value)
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
	e.root = rootTable{}
}

func (e *expander) shiftIn() {
	e.code <<= 8
	if len(e.in) > 0 {
		e.code |= uint32(e.in[0])
		e.in = e.in[1:]
	}
}

// divide cuts the range into a line of total steps, and returns how far the code
// lies from its start, before that is divided by the step.
func (e *expander) divide(total uint16) uint32 {
	e.span /= uint32(total)
	return e.code - e.low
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
	for context = top; ; context = e.nodes[context].fallback {
		c := &e.nodes[context]
		if c.escape == 0 {
			continue
		}
		switch x := e.divide(c.total); {
		case x >= uint32(c.total)*e.span:
			return 0, 0, false
		case x >= uint32(c.escape)*e.span && context == 0:
			return 0, e.decodeInRoot(uint16(x / e.span)), true
		case x >= uint32(c.escape)*e.span:
			return context, e.decodeIn(c, x), true
		case context == 0:
			return 0, 0, true
		}
		e.take(0, c.escape)
	}
}

func (e *expander) decodeIn(c *node, x uint32) (symbol uint16) {
	for c.unsorted != 0 {
		symbol, at := c.unsorted, &c.sorted
		s := &e.nodes[symbol]
		for *at != 0 && e.nodes[*at].value < s.value {
			at = &e.nodes[*at].next
		}
		c.unsorted, s.next, *at = s.next, *at, symbol
	}
	start := c.escape
	for symbol = c.sorted; x >= uint32(start+e.nodes[symbol].weight)*e.span; symbol = e.nodes[symbol].next {
		start += e.nodes[symbol].weight
	}
	s := &e.nodes[symbol]
	e.take(start, s.weight)
	s.weight += step
	c.total += step
	if s.weight > 251+step || c.total > maxTotal {
		e.halve(c)
	}
	return symbol
}

func (e *expander) decodeInRoot(x uint16) uint16 {
	root, table := &e.nodes[0], &e.root
	start, value := root.escape, uint8(0)
	for ; x >= start+table.sums[value/16]+16; value += 16 {
		start += table.sums[value/16] + 16
	}
	for ; x > start+uint16(table.weights[value]); value++ {
		start += uint16(table.weights[value]) + 1
	}
	width := uint16(table.weights[value]) + 1
	e.take(start, width)
	if table.nodes[value] == 0 {
		table.nodes[value] = e.newNode(uint16(value), 0)
	}
	table.weights[value] += rootStep
	table.sums[value/16] += rootStep
	root.total += rootStep
	if width > 250 || root.total > maxTotal {
		e.halveRoot()
	}
	return table.nodes[value]
}

func (e *expander) newNode(value, next uint16) uint16 {
	n := &e.nodes[e.made]
	*n = node{}
	n.value, n.weight, n.next = value, step, next
	e.made++
	return e.made - 1
}

// learn adds the symbol's value to the contexts that were passed on the way to
// it, which the coder does only if they lack it. It returns the next top.
func (e *expander) learn(top, context, symbol uint16) (next uint16) {
	value, link := e.nodes[symbol].value, &next
	for passed := top; passed != context; passed = e.nodes[passed].fallback {
		c := &e.nodes[passed]
		c.unsorted = e.newNode(value, c.unsorted)
		c.escape += escapeStep
		c.total += escapeStep + step
		if c.total > maxTotal {
			e.halve(c)
		}
		*link, link = c.unsorted, &e.nodes[c.unsorted].fallback
	}
	*link = symbol
	return next
}

func (e *expander) halve(c *node) {
	c.escape -= c.escape >> 1
	c.total = c.escape
	for _, symbol := range [...]uint16{c.sorted, c.unsorted} {
		for ; symbol != 0; symbol = e.nodes[symbol].next {
			s := &e.nodes[symbol]
			s.weight -= s.weight >> 1
			c.total += s.weight
		}
	}
}

func (e *expander) halveRoot() {
	root, table := &e.nodes[0], &e.root
	root.total, table.sums = root.escape+256, [16]uint16{}
	for value, weight := range table.weights {
		weight -= weight >> 1
		table.weights[value] = weight
		table.sums[value/16] += uint16(weight)
		root.total += uint16(weight)
	}
}

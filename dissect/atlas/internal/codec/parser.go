package codec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tickshark/tickshark/dissect"
)

// status is how far a parser got.
type status uint8

const (
	going    status = iota // within a parser only
	starved                // it needs more bytes
	complete               // data[:pos] is a message
	filler                 // data[:pos] is what may stand between messages
	failed
)

var (
	tooDeep  = fmt.Sprintf("maps and lists are nested more than %d deep", maxDepth)
	tooLarge = fmt.Sprintf("the message is longer than %d MB", MaxSize>>20)
	tooMany  = fmt.Sprintf("the message has more than %d values", maxValues)
)

// parser is what the codecs' parsers share: their place, and the tree so far.
type parser struct {
	codec Codec
	hide  bool // mask passwords
	// wary refuses early what is unlikely to be an operation, so that a false
	// start does not swallow the messages after it.
	wary bool
	// isLenient reads XML as the C++ library reads rule files: it passes over
	// tags that it does not know, and what follows the digits of a number.
	isLenient bool

	progress
	tree
	open    []container
	members []int32 // scratch
	err     Error
}

// progress is the part of a parser that each message starts at zero.
type progress struct {
	pos       int   // the next byte to look at
	mark      int   // where the token being scanned began
	state     uint8 // each codec has its own
	inComment bool
	item      item
	misread   Misreading
}

// item is what is known of the value being read.
type item struct {
	kind     Kind
	start    int
	key      span
	isSecret bool
}

// container is an unfinished map or list.
type container struct {
	index, last int32 // its node, and its newest child
	kind        Kind
	isSecret    bool
	left        uint64 // Binary1: children still to come in this piece
	isPartial   bool   // Binary1: another piece follows
}

// Misreading is where the C++ receiver takes a message for something else than
// it says.
type Misreading struct {
	Count int
	// Key and Effect describe the first place. Key is that of the value, or of
	// the list that holds it.
	Key, Effect string
}

func (p *parser) reset() {
	p.progress, p.nodes, p.text, p.open = progress{}, p.nodes[:0], p.text[:0], p.open[:0]
}

func (p *parser) run() status {
	s := going
	for s == going {
		s = grammars[p.codec].parse(p)
	}
	if s == complete && p.pos > MaxSize || s == starved && len(p.data) > MaxSize {
		p.pos = max(p.pos, MaxSize)
		return p.exceed(tooLarge)
	}
	return s
}

func (p *parser) fail(reason string) status {
	p.err = Error{Offset: p.pos, Reason: reason, IsStray: len(p.nodes) == 0}
	return failed
}

func (p *parser) exceed(reason string) status {
	p.err = Error{Offset: p.pos, Reason: reason, IsLimit: true}
	return failed
}

type byteSet [256]bool

func setOf(members string) *byteSet {
	var set byteSet
	for _, b := range []byte(members) {
		set[b] = true
	}
	return &set
}

const spaceBytes = " \t\r\n"

var spaces = setOf(spaceBytes)

// scanTo moves to the next byte of the set, and reports whether there is one.
func (p *parser) scanTo(set *byteSet) bool {
	p.pos = scan(p.data, p.pos, set)
	return p.pos < len(p.data)
}

// scan returns the place of the next byte of the set, or the end.
func scan(data []byte, pos int, set *byteSet) int {
	for pos < len(data) && !set[data[pos]] {
		pos++
	}
	return pos
}

// scanPast moves past the next occurrence of end, and reports whether there is one.
func (p *parser) scanPast(end string) bool {
	i := bytes.Index(p.data[p.pos:], []byte(end))
	if i < 0 {
		p.pos = max(p.pos, len(p.data)-len(end)+1)
		return false
	}
	p.pos += i + len(end)
	return true
}

// skipSpaces reports whether another byte follows.
func (p *parser) skipSpaces() bool {
	for p.pos < len(p.data) && spaces[p.data[p.pos]] {
		p.pos++
	}
	return p.pos < len(p.data)
}

// inside returns the kind of the innermost container, or Missing.
func (p *parser) inside() Kind {
	if len(p.open) == 0 {
		return Missing
	}
	return p.top().kind
}

func (p *parser) top() *container { return &p.open[len(p.open)-1] }

// begin starts a value at this offset.
func (p *parser) begin(start int) {
	p.item = item{start: start, isSecret: len(p.open) > 0 && p.top().isSecret}
}

// unescaper appends what the raw text of a key or string stands for.
type unescaper func(text, raw []byte) []byte

func verbatim(text, raw []byte) []byte { return append(text, raw...) }

func (p *parser) store(raw []byte, unescape unescaper) span {
	start := len(p.text)
	p.text = unescape(p.text, raw)
	return spanOf(inText+start, inText+len(p.text))
}

// name gives the value that has begun its key.
func (p *parser) name(raw []byte, unescape unescaper) status {
	p.item.key = p.store(raw, unescape)
	key := p.bytes(p.item.key)
	p.item.isSecret = p.item.isSecret || p.hide && dissect.IsSecretName(string(key))
	if p.wary && len(p.open) == 1 && !isPlainKey(key) {
		return p.fail("an unlikely key")
	}
	return going
}

func isLetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }

func isPlainKey(key []byte) bool {
	return len(key) > 0 && !slices.ContainsFunc(key, func(b byte) bool { return !plainKeyBytes[b] })
}

// add appends the value that has begun, and that ends at this offset.
func (p *parser) add(n node, end int) status {
	if len(p.nodes) >= maxValues {
		return p.exceed(tooMany)
	}
	n.key, n.place = p.item.key, spanOf(p.item.start, end)
	if p.item.isSecret && n.kind >= Int && n.kind <= String {
		n.kind, n.isMasked, n.number, n.text = String, true, 0, p.store([]byte(dissect.SecretMask), verbatim)
	}
	index := int32(len(p.nodes))
	p.nodes = append(p.nodes, n)
	if len(p.open) > 0 {
		parent := p.top()
		if parent.last == 0 {
			p.nodes[parent.index].first = index
		} else {
			p.nodes[parent.last].next = index
		}
		parent.last = index
	}
	return going
}

func (p *parser) addString(raw []byte, unescape unescaper, end int) status {
	text := p.store(raw, unescape)
	p.conceal(raw, '*')
	return p.add(node{kind: String, text: text}, end)
}

// addNumber takes an Int or a Float in decimal.
func (p *parser) addNumber(kind Kind, raw []byte, end int) status {
	n := node{kind: kind}
	if kind == Int {
		value, err := strconv.ParseInt(string(raw), 10, 64)
		if err != nil {
			return p.fail("what ends here is no integer of 64 bits")
		}
		n.number = uint64(value)
	} else {
		value, err := strconv.ParseFloat(string(raw), 64)
		if string(raw) == "-nan" {
			value, err = math.NaN(), nil
		}
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return p.fail("what ends here is no number")
		}
		n.number = math.Float64bits(value)
	}
	p.conceal(raw, '0')
	return p.add(n, end)
}

// isNotFinite reports whether a number that parses is an infinity or NaN.
func isNotFinite(raw []byte) bool { return bytes.ContainsAny(raw, "nN") }

// enter opens the map or list that has begun.
func (p *parser) enter(kind Kind) status {
	if len(p.open) >= maxDepth {
		return p.exceed(tooDeep)
	}
	if p.add(node{kind: kind}, p.pos) == failed {
		return failed
	}
	p.open = append(p.open, container{index: int32(len(p.nodes) - 1), kind: kind, isSecret: p.item.isSecret})
	return going
}

// leave closes a map or list just before pos.
func (p *parser) leave(kind Kind) status {
	if p.inside() != kind {
		if kind == Map {
			return p.fail("the end of a map that is not open")
		}
		return p.fail("the end of a list that is not open")
	}
	n := &p.nodes[p.top().index]
	n.place.end = int32(p.pos)
	if kind == Map && p.mayRepeatKeys(n) {
		p.dropRepeatedKeys(n)
	}
	if p.open = p.open[:len(p.open)-1]; len(p.open) == 0 {
		return complete
	}
	return going
}

// mayRepeatKeys clears most maps without a sort. A small one has keys that
// differ in their length or their ends, and C++ writes a large one in order.
func (p *parser) mayRepeatKeys(parent *node) bool {
	var seen [256]bool
	var previous []byte
	isAlike, isUnordered := false, false
	for i := parent.first; i != 0; i = p.nodes[i].next {
		key := p.bytes(p.nodes[i].key)
		if len(key) == 0 {
			return true
		}
		if !isAlike {
			hash := byte(len(key))*37 + key[0]*11 + key[len(key)-1]
			isAlike, seen[hash] = seen[hash], true
		}
		isUnordered = isUnordered || bytes.Compare(previous, key) >= 0
		previous = key
	}
	return isAlike && isUnordered
}

func (p *parser) dropRepeatedKeys(parent *node) {
	members := p.members[:0]
	for i := parent.first; i != 0; i = p.nodes[i].next {
		members = append(members, i)
	}
	p.members = members
	slices.SortFunc(members, func(a, b int32) int {
		return cmp.Or(bytes.Compare(p.bytes(p.nodes[a].key), p.bytes(p.nodes[b].key)), int(a-b))
	})
	kept := slices.CompactFunc(members, func(a, b int32) bool {
		same := bytes.Equal(p.bytes(p.nodes[a].key), p.bytes(p.nodes[b].key))
		if same {
			p.noteMisreading(p.nodes[a].key, "keeps only the first value of a repeated key, as shown here")
		}
		return same
	})
	if len(kept) < len(members) {
		slices.Sort(kept)
		next := int32(0)
		for _, i := range slices.Backward(kept) {
			p.nodes[i].next, next = next, i
		}
	}
}

// misreads notes what the C++ receiver does to the value that has begun. It
// keeps quiet about a password, since the remark would give some of it away.
func (p *parser) misreads(effect string) {
	if p.item.isSecret {
		return
	}
	key := p.item.key
	for i := len(p.open) - 1; p.misread.Count == 0 && i > 0 && p.open[i].kind == List; i-- {
		key = p.nodes[p.open[i].index].key
	}
	p.noteMisreading(key, effect)
}

func (p *parser) noteMisreading(key span, effect string) {
	if p.misread.Count++; p.misread.Count == 1 {
		p.misread.Key, p.misread.Effect = string(p.bytes(key)), effect
	}
}

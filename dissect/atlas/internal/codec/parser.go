package codec

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/value"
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
	tree value.Builder
	open []container
	data []byte // the message, from its first byte
	err  Error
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
	kind    Kind
	start   int
	key     string
	secrecy dissect.Secrecy // of its key, or one above it
}

// container is an unfinished map or list.
type container struct {
	kind      Kind
	secrecy   dissect.Secrecy
	isPartial bool   // Binary1: another piece follows
	left      uint64 // Binary1: items still to come in this piece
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
	p.progress, p.open = progress{}, p.open[:0]
	p.tree.Reset()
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
	p.err = Error{Offset: p.pos, Reason: reason, IsStray: p.tree.Count() == 0}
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

func (p *parser) top() *container { return &p.open[len(p.open)-1] }

// inside returns the kind of the innermost container, or Missing.
func (p *parser) inside() Kind {
	if len(p.open) == 0 {
		return Missing
	}
	return p.top().kind
}

// begin starts a value at this offset.
func (p *parser) begin(start int) {
	p.item = item{start: start}
	if len(p.open) > 0 {
		p.item.secrecy = p.top().secrecy
	}
}

// unescaper appends what the raw text of a key or string stands for.
type unescaper func(text, raw []byte) []byte

func verbatim(text, raw []byte) []byte { return append(text, raw...) }

func (p *parser) store(raw []byte, unescape unescaper) string {
	start := len(p.tree.Bytes)
	p.tree.Bytes = unescape(p.tree.Bytes, raw)
	return p.tree.TextFrom(start)
}

// name gives the value that has begun its key.
func (p *parser) name(raw []byte, unescape unescaper) status {
	p.item.key = p.store(raw, unescape)
	if p.hide {
		p.item.secrecy = max(p.item.secrecy, dissect.SecrecyOf(p.item.key))
	}
	if p.wary && len(p.open) == 1 && !isPlainKey(p.item.key) {
		return p.fail("an unlikely key")
	}
	return going
}

func isLetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }

func isPlainKey(key string) bool {
	return key != "" && !slices.ContainsFunc([]byte(key), func(b byte) bool { return !plainKeyBytes[b] })
}

// add appends the scalar that has begun, and that ends at this offset.
func (p *parser) add(kind Kind, text string, end int) status {
	if p.tree.Count() >= maxValues {
		return p.exceed(tooMany)
	}
	if p.item.secrecy != dissect.Public && kind != Float && p.item.secrecy.Hides(&value.Value{Kind: valueKinds[kind], Text: text}) {
		p.item.secrecy = dissect.Secret
	}
	if p.isSecret() && kind != None {
		kind, text = String, mask
	}
	p.tree.Add(valueKinds[kind], p.item.key, text, p.item.start, end)
	return going
}

func (p *parser) addString(raw []byte, unescape unescaper, end int) status {
	s := p.add(String, p.store(raw, unescape), end)
	p.conceal(raw, '*')
	return s
}

func (p *parser) addInt(n int64, end int) status {
	start := len(p.tree.Bytes)
	p.tree.Bytes = strconv.AppendInt(p.tree.Bytes, n, 10)
	return p.add(Int, p.tree.TextFrom(start), end)
}

func (p *parser) addFloat(f float64, end int) status {
	start := len(p.tree.Bytes)
	p.tree.Bytes = appendFloat(p.tree.Bytes, f)
	return p.add(Float, p.tree.TextFrom(start), end)
}

// addNumber takes an Int or a Float in decimal.
func (p *parser) addNumber(kind Kind, raw []byte, end int) status {
	if kind == Int {
		n, err := strconv.ParseInt(string(raw), 10, 64)
		if err != nil {
			return p.fail("what ends here is no integer of 64 bits")
		}
		s := p.addInt(n, end)
		p.concealDigits(raw)
		return s
	}
	f, err := strconv.ParseFloat(string(raw), 64)
	if string(raw) == "-nan" {
		f, err = math.NaN(), nil
	}
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return p.fail("what ends here is no number")
	}
	p.concealDigits(raw)
	return p.addFloat(f, end)
}

// isNotFinite reports whether a number that parses is an infinity or NaN.
func isNotFinite(raw []byte) bool { return bytes.ContainsAny(raw, "nN") }

// enter opens the map or list that has begun.
func (p *parser) enter(kind Kind) status {
	switch {
	case len(p.open) >= maxDepth:
		return p.exceed(tooDeep)
	case p.tree.Count() >= maxValues:
		return p.exceed(tooMany)
	}
	p.tree.Open(valueKinds[kind], p.item.key, p.item.start)
	p.open = append(p.open, container{kind: kind, secrecy: p.item.secrecy})
	return going
}

// leave closes a map or list just before pos.
func (p *parser) leave(kind Kind) status {
	if p.inside() != kind {
		return p.fail("the end of a " + kind.String() + " that is not open")
	}
	closed := p.tree.Close(p.pos)
	p.open = p.open[:len(p.open)-1]
	if kind == Map && mayRepeatKeys(closed.Items) {
		closed.Items = p.dropRepeatedKeys(closed.Items)
	}
	if len(p.open) == 0 {
		return complete
	}
	return going
}

// mayRepeatKeys clears most maps cheaply. A small one has keys that differ in
// their length or their ends, and C++ writes a large one in order.
func mayRepeatKeys(members []value.Value) bool {
	var seen [256]bool
	for i := range members {
		key := members[i].Name
		hash := byte(len(key)) * 37
		if key != "" {
			hash += key[0]*11 + key[len(key)-1]
		}
		if seen[hash] {
			return !risesByKey(members)
		}
		seen[hash] = true
	}
	return false
}

func risesByKey(members []value.Value) bool {
	for i := 1; i < len(members); i++ {
		if members[i-1].Name >= members[i].Name {
			return false
		}
	}
	return true
}

func (p *parser) dropRepeatedKeys(members []value.Value) []value.Value {
	seen := map[string]bool{}
	return slices.DeleteFunc(members, func(member value.Value) bool {
		isRepeated := seen[member.Name]
		if isRepeated {
			p.noteMisreading(member.Name, "keeps only the first value of a repeated key, as shown here")
		}
		seen[member.Name] = true
		return isRepeated
	})
}

// misreads notes what the C++ receiver does to the value that has begun. It
// keeps quiet about a password, since the remark would give some of it away.
func (p *parser) misreads(effect string) {
	if p.item.secrecy != dissect.Public {
		return
	}
	key := p.item.key
	for i := len(p.open) - 1; p.misread.Count == 0 && i > 0 && p.open[i].kind == List; i-- {
		key = p.tree.Newest(i).Name
	}
	p.noteMisreading(key, effect)
}

func (p *parser) noteMisreading(key, effect string) {
	if p.misread.Count == 0 {
		p.misread.Key, p.misread.Effect = strings.Clone(key), effect
	}
	p.misread.Count++
}

package describe

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// leaf is one field of a sample's value. A number takes size bytes there, most
// significant first. Anything else has size 0, and follows its length.
type leaf struct {
	field    *field
	name     string
	size     int
	isSecret bool   // here, or in a value that it is compared with
	shown    *field // whose flags and enum name its values
}

// leavesOf names the leaves by their paths, less a prefix.
func leavesOf(f *field, prefix string) (leaves []leaf) {
	l := leaf{field: f, name: strings.TrimPrefix(f.path, prefix), shown: f, isSecret: f.holdsSecret()}
	switch f.form {
	case groupForm:
		for _, member := range f.members.fields {
			if !member.isFiller() && member.checksum == nil {
				leaves = append(leaves, leavesOf(member, prefix)...)
			}
		}
		return leaves
	case textForm, bytesForm, listForm:
	case floatForm:
		l.size = 8
	default:
		l.size = (cmp.Or(f.width, 64) + 7) / 8
	}
	return []leaf{l}
}

// holdsSecret reports whether the field is a secret, or has one inside.
func (f *field) holdsSecret() bool {
	members := f.element().members
	return f.isSecret || members != nil && slices.ContainsFunc(members.fields, (*field).holdsSecret)
}

func (l *leaf) adopt(other leaf) {
	l.isSecret = l.isSecret || other.isSecret
	if l.size = max(l.size, other.size); l.shown.members == nil && l.shown.enum == nil {
		l.shown = other.shown
	}
}

// sample is a value that a sound message holds, or a note that it makes.
type sample struct {
	role    *role
	note    *note
	message int // its index in the packet
	match   identity
	player  identity
	relayed bool
	// The tick is offset from the wire's number, which may have wrapped.
	number     uint64
	offset     int64
	start, end int // of its value in outcome.values
}

// identity is a player or a match as the wire names it: a number, or the hash
// of a text. Its kind is None for no name.
type identity datum

// Texts beyond these limits go by their hashes.
const (
	maxNames    = 4096
	longestName = 64
)

func (m *machine) identify(e *expression) identity {
	if e == nil {
		return identity{}
	}
	m.fuel -= e.cost()
	return m.identityOf(e.run(m), e.isSecret)
}

func (m *machine) identityOf(d datum, isSecret bool) identity {
	if isSecret && m.hidesSecrets {
		return identity{expr.Text, digest(m.value(d))}
	}
	if d.kind != expr.Text {
		return identity(d)
	}
	text := m.bytes(d)
	id := identity{expr.Text, xxhash.Sum64(text)}
	if m.fuel -= len(text) / 8; m.names[id] == "" && len(text) <= longestName && len(m.names) < maxNames {
		if m.names[id] = string(text); len(text) == 0 || dissect.Printable(m.names[id]) != m.names[id] {
			m.names[id] = "0x" + hex.EncodeToString(text)
		}
	}
	return id
}

func (m *machine) name(id identity) string {
	switch id.kind {
	case expr.None:
		return ""
	case expr.Text:
		return cmp.Or(m.names[id], "#"+strconv.FormatUint(id.bits, 16))
	case expr.Negative:
		return strconv.FormatInt(int64(id.bits), 10)
	}
	return strconv.FormatUint(id.bits, 10)
}

// collect turns the message just read into samples.
func (m *machine) collect(k *kind) bool {
	if len(k.notes)+len(k.roles) == 0 {
		return true
	}
	match := m.identify(m.matchID)
	for _, n := range k.notes {
		s := sample{note: n, match: match, start: len(m.values)}
		if n.memory == nil {
			name := m.bytes(n.name.run(m))
			if len(name) == 0 || n.name.isSecret && m.hidesSecrets {
				continue
			}
			s.player, m.values = m.identify(n.player), append(m.values, name[:min(len(name), longestName)]...)
		} else if value := &m.slots[n.memory.field.slot]; value.kind != expr.None {
			s.player = m.identityOf(value.datum, n.memory.field.isSecret)
		}
		s.end = len(m.values)
		m.samples = append(m.samples, s)
	}
	for _, r := range k.roles {
		if m.walk(r, match, r.lists, 0); m.fuel < 0 {
			return m.fail(tooCostly, r.values[0], 0)
		}
	}
	return true
}

// walk brings back each item of the lists in turn, and takes the role's sample.
func (m *machine) walk(r *role, match identity, lists []*field, offset int64) {
	if len(lists) == 0 {
		m.take(r, match, offset)
		return
	}
	list := lists[0]
	own, item := m.slots[list.slot], m.slots[list.item.slot:list.item.slotEnd]
	for i := 0; i < int(own.bits) && m.fuel >= 0; i++ {
		m.fuel -= copy(item, m.kept[list.kept][int(own.ordinal)+i*len(item):])
		m.walk(r, match, lists[1:], int64(i)*r.step)
	}
}

func (m *machine) isPresent(f *field) bool { return f == nil || m.slots[f.slot].kind != expr.None }

// hasAll reports whether the message holds the role's value, tick and player.
func (m *machine) hasAll(r *role) bool {
	return slices.ContainsFunc(r.values, m.isPresent) && m.isPresent(r.tick.field()) && m.isPresent(r.player.field())
}

func (m *machine) take(r *role, match identity, offset int64) {
	m.fuel -= r.cost
	if r.mayLack && !m.hasAll(r) || !r.when.holds(m) {
		return
	}
	m.samples = append(m.samples, sample{})
	s := &m.samples[len(m.samples)-1]
	s.role, s.message, s.match, s.offset, s.start = r, len(m.messages)-1, match, offset, len(m.values)
	s.player, s.relayed = m.identify(r.player), r.relayed != nil && r.relayed.holds(m)
	if r.tick != nil {
		tick := r.tick.run(m)
		if s.number = tick.bits; !tick.number().IsWhole() {
			m.samples, m.doubt = m.samples[:len(m.samples)-1], "a tick that is no whole number"
			return
		}
	}
	for i := range r.leaves {
		m.appendLeaf(&r.leaves[i])
	}
	s.end = len(m.values)
	m.fuel -= (s.end - s.start) / 2
}

func (m *machine) appendLeaf(l *leaf) {
	s := &m.slots[l.field.slot]
	if l.size > 0 {
		end := len(m.values) + l.size
		m.values = binary.BigEndian.AppendUint64(m.values, s.bits<<((64-8*l.size)&63))[:end]
		return
	}
	if l.field.form != listForm {
		data := m.bytes(s.datum)
		m.values = append(binary.AppendUvarint(m.values, uint64(len(data))), data...)
		return
	}
	// A list counts as its bits on the wire, wherever in a byte they begin.
	position, left := m.position, int(s.end-s.start)
	m.position, m.values = int(s.start), binary.AppendUvarint(m.values, uint64(left+7)/8)
	for ; left > 0; left -= 8 {
		m.values = append(m.values, byte(m.bits(min(left, 8), l.field.item.order.lowBitFirst)))
	}
	m.position = position
}

// eachLeaf splits a sample's value.
func eachLeaf(leaves []leaf, value []byte, visit func(l leaf, v expr.Value)) {
	for _, l := range leaves {
		size := l.size
		if size == 0 {
			length, used := binary.Uvarint(value)
			size, value = int(min(length, maxMessageSize)), value[max(used, 0):]
		}
		data := value[:min(size, len(value))]
		if value = value[len(data):]; l.size == 0 {
			visit(l, expr.Bytes(data))
			continue
		}
		v := expr.Uint(0)
		for _, b := range data {
			v.Bits = v.Bits<<8 | uint64(b)
		}
		if unused := 64 - 8*size; l.shown.form == floatForm {
			v.Kind = expr.Float
		} else if l.shown.signed {
			v = expr.Int(int64(v.Bits) << unused >> unused)
		}
		visit(l, v)
	}
}

// text writes a leaf's whole value, so that values that differ never read alike.
func (l leaf) text(v expr.Value, prefersHex bool) string {
	f := l.shown
	switch {
	case v.Kind == expr.Text && f.form == textForm:
		return strconv.Quote(string(v.Data))
	case v.Kind == expr.Text:
		return "0x" + hex.EncodeToString(v.Data)
	case v.Kind == expr.Float && math.IsNaN(math.Float64frombits(v.Bits)):
		return "NaN:" + strconv.FormatUint(v.Bits, 16)
	case v.Kind == expr.Float || f.format == dottedFormat:
		return string(f.appendValue(nil, v))
	case f.enum[v.Bits] != "" && !prefersHex:
		return strconv.FormatInt(int64(v.Bits), 10) + ":" + f.enum[v.Bits]
	case f.signed:
		return strconv.FormatInt(int64(v.Bits), 10)
	case prefersHex || f.members != nil || f.format == hexFormat:
		return "0x" + hex.EncodeToString(binary.BigEndian.AppendUint64(nil, v.Bits)[8-l.size:])
	}
	return strconv.FormatUint(v.Bits, 10)
}

// parts names the flags and bit fields of a number, and the bits that they leave.
func (l leaf) parts(v expr.Value, prefix string) (parts []dissect.Part) {
	var named uint64
	if l.shown.members != nil {
		for _, f := range l.shown.members.fields {
			s := f.extend(v.Bits >> f.shift)
			text := leaf{shown: f}.text(s.number(), false)
			parts = append(parts, dissect.Part{Name: prefix + f.name, Text: text, Flag: f.isBool})
			named |= (1<<f.width - 1) << f.shift
		}
	}
	for bit := range 8 * l.size {
		if named>>bit&1 == 0 {
			parts = append(parts, dissect.Part{Name: prefix + "bit " + strconv.Itoa(bit), Text: strconv.Itoa(int(v.Bits >> bit & 1)), Flag: true})
		}
	}
	return parts
}

func (r *role) notation(hidesSecrets bool) dissect.Notation {
	isAlone := len(r.leaves) == 1
	inHex := isAlone && r.kind != dissect.Setup
	return dissect.Notation{
		Text: func(value []byte) string {
			var words []string
			eachLeaf(r.leaves, value, func(l leaf, v expr.Value) {
				word := l.text(v, inHex)
				if l.isSecret && hidesSecrets {
					word = dissect.SecretMask
				}
				if !isAlone {
					word = l.name + "=" + word
				}
				words = append(words, word)
			})
			return strings.Join(words, " ")
		},
		Parts: func(value []byte) (parts []dissect.Part) {
			eachLeaf(r.leaves, value, func(l leaf, v expr.Value) {
				switch {
				case l.isSecret && hidesSecrets:
					parts = append(parts, dissect.Part{Name: l.name, Text: maskedText(v)})
				case l.size == 0 || l.shown.members == nil:
					parts = append(parts, dissect.Part{Name: l.name, Text: l.text(v, inHex && l.shown.enum == nil)})
				case isAlone:
					parts = l.parts(v, "")
				default:
					parts = append(parts, l.parts(v, l.name+".")...)
				}
			})
			return parts
		},
	}
}

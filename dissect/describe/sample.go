package describe

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
	"github.com/tickshark/tickshark/dissect/value"
)

// role says which fields of a message are samples.
type role struct {
	kind   dissect.SampleKind
	duty   duty
	values []*field
	leaves []leaf
	// lists are those around the value, outermost first. steps go on from there
	// into a document.
	lists []*field
	steps []step

	when, tick, player, relayed *expression
	tickBits                    int // 64 if ticks do not wrap
	// stride is how far each item of the innermost list is from the one before,
	// in ticks. It is 0 if the items say so themselves.
	stride int64
	// ahead is how many ticks past one that is closed may already have commands.
	ahead      int64
	copies     dissect.CopyRule
	mayLack    bool // one of its fields is optional
	hasMembers bool // one of its values is in a document
	inherits   bool // one of its fields may be that of the tick before
	cost       int

	name   string // of a setup value
	weight dissect.Weight
}

// duty is what a role does for the samples of its kind.
type duty uint8

const (
	holdsValue   duty = iota
	holdsCommand      // one item of a tick's input
	opensTicks        // the receiver gets all the commands from this tick on
	closesTicks       // no more commands will come up to this tick
)

// step is a member on the way to a role's value. Where it is a list, each item gives a sample.
type step struct {
	member *field
	stride int64
}

// naming gives a player a name.
type naming struct{ player, name *expression }

// leaf is one field of a sample's value. A number takes size bytes there, most
// significant first. Anything else has size 0, and follows its length.
type leaf struct {
	field    *field
	name     string
	size     int
	items    []leaf // of a list, whose length counts them; nil if it goes by its bytes
	isSecret bool   // here, or in a value that it is compared with
	shown    *field // whose flags and enum name its values
}

// sample is a value that a sound message holds. Without a role it is a player's name.
type sample struct {
	role    *role
	message int // its index in the packet
	match   identity
	player  identity
	relayed bool
	// The tick is offset from the wire's number, which may have wrapped.
	number uint64
	offset int64
	value  []byte
	// inherited has a bit for each leaf that is as in the tick before.
	inherited uint64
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
	switch d := e.run(m); {
	case d.kind == branchKind:
		return identity(m.miss(noMember, "a player or a match that is no number or text"))
	case e.isSecret && m.hidesSecrets && m.isTrue(d):
		return identity{expr.Text, digest(m.value(d))}
	case d.kind == expr.Text:
		return m.identifyText(m.bytes(d))
	default:
		return identity(d)
	}
}

func (m *machine) identifyText(text []byte) identity {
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
	for _, of := range k.memories {
		m.learn(of)
	}
	for i := range k.counters {
		m.takeCount(&k.counters[i])
	}
	if k.naming == nil && len(k.roles) == 0 {
		return true
	}
	match := m.identify(m.matchID)
	if k.naming != nil {
		m.takeName(k.naming, match)
	}
	for _, r := range k.roles {
		if m.walk(r, match, r.lists, 0); m.fuel < 0 {
			return m.fail(tooCostly, wholeMessage, 0)
		}
	}
	return true
}

func (m *machine) takeName(n *naming, match identity) {
	m.absence = 0
	player, name := m.identify(n.player), m.bytes(n.name.run(m))
	if len(name) > 0 && m.absence&^unsent == 0 && (!n.name.isSecret || !m.hidesSecrets) {
		m.samples = append(m.samples, sample{match: match, player: player, value: name[:min(len(name), longestName)]})
	}
}

// eachItem brings back each item of a kept list in turn.
func (m *machine) eachItem(list *field, visit func(index int)) {
	own, item := m.slots[list.slot], m.slots[list.item.slot:list.item.slotEnd]
	for i := 0; i < int(own.bits) && m.fuel >= 0; i++ {
		m.fuel -= copy(item, m.kept[list.kept][int(own.ordinal)+i*len(item):])
		visit(i)
	}
}

// walk takes the role's sample for each item of the lists.
func (m *machine) walk(r *role, match identity, lists []*field, offset int64) {
	if len(lists) == 0 {
		m.descend(r, match, r.steps, offset)
		return
	}
	m.eachItem(lists[0], func(i int) { m.walk(r, match, lists[1:], int64(i)*r.stride) })
}

// descend is walk for the members of a document, of which any may be a list.
func (m *machine) descend(r *role, match identity, steps []step, offset int64) {
	if len(steps) == 0 {
		m.take(r, match, offset)
		return
	}
	list := m.member(steps[0].member)
	if list == nil || list.Kind != value.List {
		m.descend(r, match, steps[1:], offset)
		return
	}
	walked := &m.cursors[steps[0].member.nested.cursor]
	for i := 0; i < len(list.Items) && m.fuel >= 0; i++ {
		*walked, m.innermostItem = cursor{&list.Items[i], i}, i
		m.descend(r, match, steps[1:], int64(i)*steps[0].stride)
	}
	*walked, m.innermostItem = cursor{}, 0
}

func (m *machine) isPresent(f *field) bool { return f == nil || m.slots[f.slot].kind != expr.None }

func (m *machine) isInherited(f *field) bool {
	return !m.isPresent(f) && m.slots[f.slot].ordinal == inheritedOrdinal
}

// hasAll reports whether the message has the fields of the role's value, tick and player.
func (m *machine) hasAll(r *role) bool {
	hasValue := len(r.values) == 0 || slices.ContainsFunc(r.values, func(f *field) bool { return m.isPresent(f) || m.isInherited(f) })
	return hasValue && (r.tick == nil || m.isPresent(r.tick.sole)) && (r.player == nil || m.isPresent(r.player.sole))
}

// hasMembers reports whether a document holds any of the role's value. Where
// its absence may come of a slip in the description, it is a doubt.
func (m *machine) hasMembers(r *role) bool {
	isOptional := false
	for _, f := range r.values {
		if f.nested == nil {
			return true
		}
		v := m.memberOrZero(f)
		if r.kind == dissect.State { // a checksum that is left out is no zero
			v = m.member(f)
		}
		if v != nil && (v.Kind != value.Null || r.kind != dissect.State) {
			return true
		}
		isOptional = isOptional || v != nil || f.nested.isTyped || f.nested.isProtobuf && r.kind == dissect.State
	}
	if !isOptional {
		m.doubt = r.values[0].nested.doubt
	}
	return false
}

func (m *machine) take(r *role, match identity, offset int64) {
	m.fuel, m.absence = m.fuel-r.cost, 0
	if r.mayLack && !m.hasAll(r) {
		return
	}
	if !r.when.holds(m) || r.hasMembers && !m.hasMembers(r) {
		if m.absence&notYetLearnt != 0 {
			m.doubt = m.whyAbsent
		}
		return
	}
	m.samples = append(m.samples, sample{})
	s := &m.samples[len(m.samples)-1]
	s.role, s.message, s.match, s.offset = r, len(m.messages)-1, match, offset
	s.relayed = r.relayed != nil && r.relayed.holds(m)
	m.absence &= notYetLearnt // a condition may ask after what is not there
	s.player = m.identify(r.player)
	if r.tick != nil {
		tick := r.tick.run(m)
		if s.number = tick.bits; !tick.number().IsWhole() {
			m.miss(noMember, "a tick that is no whole number")
		}
	}
	if len(r.values) > 0 {
		m.takeValue(s)
	}
	if m.absence&^unsent != 0 {
		m.samples, m.doubt = m.samples[:len(m.samples)-1], m.whyAbsent
	}
}

func (m *machine) takeValue(s *sample) {
	start, leaves := len(m.values), s.role.leaves
	for i := range leaves {
		m.appendLeaf(&leaves[i])
		if s.role.inherits && m.isInherited(leaves[i].field) {
			s.inherited |= 1 << i
		}
	}
	s.value = m.values[start:]
	m.fuel -= len(s.value) / 2
}

func (m *machine) appendLeaf(l *leaf) {
	s := &m.slots[l.field.slot]
	switch {
	case l.size > 0:
		end := len(m.values) + l.size
		m.values = binary.BigEndian.AppendUint64(m.values, s.bits<<((64-8*l.size)&63))[:end]
	case l.field.nested != nil:
		m.appendMember(l.field)
	case l.items != nil:
		m.values = binary.AppendUvarint(m.values, s.bits)
		m.eachItem(l.field, func(int) {
			for i := range l.items {
				m.appendLeaf(&l.items[i])
			}
		})
	case l.field.form == listForm: // its bits on the wire, wherever in a byte they begin
		position, left := m.position, int(s.end-s.start)
		m.position, m.values = int(s.start), binary.AppendUvarint(m.values, uint64(left+7)/8)
		for ; left > 0; left -= 8 {
			m.values = append(m.values, byte(m.bits(min(left, 8), l.field.item.order.lowBitFirst)))
		}
		m.position = position
	default:
		m.appendBytes(m.bytes(s.datum))
	}
}

func (m *machine) appendBytes(data []byte) {
	m.values, m.fuel = append(binary.AppendUvarint(m.values, uint64(len(data))), data...), m.fuel-len(data)/8
}

var noValue value.Value

func (m *machine) appendMember(f *field) {
	v := cmp.Or(m.memberOrZero(f), &noValue)
	if n := f.nested; n.isProtobuf && !n.isTyped && v.Kind == value.Map && len(v.Items) == 0 { // as good as left out
		v = cmp.Or(n.zero, v)
	}
	m.canonical = v.AppendCanonical(m.canonical[:0])
	m.appendBytes(m.canonical)
}

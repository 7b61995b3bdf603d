package run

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

// Role says which fields of a message are samples.
type Role struct {
	Kind   dissect.SampleKind
	Duty   Duty
	Values []*Field
	Leaves []Leaf
	// Lists are those around the value, outermost first. Steps go on from there
	// into a document.
	Lists []*Field
	Steps []Step

	When, Tick, Player, Relayed *Expression
	TickBits                    int // 64 if ticks do not wrap
	// Stride is how far each item of the innermost list is from the one before,
	// in ticks. It is 0 if the items say so themselves.
	Stride int64
	// Ahead is how many ticks past one that is closed may already have commands.
	Ahead      int64
	Copies     dissect.CopyRule
	MayLack    bool // one of its fields is optional
	HasMembers bool // one of its values is in a document
	Inherits   bool // one of its fields may be that of the tick before
	Cost       int

	Name   string // of a setup value
	Weight dissect.Weight
}

// Duty is what a role does for the samples of its kind.
type Duty uint8

// The duties.
const (
	HoldsValue   Duty = iota
	HoldsCommand      // one item of a tick's input
	OpensTicks        // the receiver gets all the commands from this tick on
	ClosesTicks       // no more commands will come up to this tick
)

// Step is a member on the way to a role's value. Where it is a list, each item gives a sample.
type Step struct {
	Member *Field
	Stride int64
}

// Naming gives a name to a player, or without one to the sender.
type Naming struct{ Player, Name *Expression }

// Leaf is one field of a sample's value. A number takes Size bytes there, most
// significant first. Anything else has Size 0, and follows its length.
type Leaf struct {
	Field    *Field
	Name     string
	Size     int
	Items    []Leaf // of a list, whose length counts them; nil if it goes by its bytes
	IsSecret bool   // here, or in a value that it is compared with
	Shown    *Field // whose flags and enum name its values
}

// sample is a value that a sound message holds. Without a role it is a player's name.
type sample struct {
	role    *Role
	message int // its index in the packet, or noMessage
	match   identity
	player  identity
	relayed bool
	// The tick is offset from the wire's number, which may have wrapped.
	number uint64
	offset int64
	value  []byte
	// inherited has a bit for each leaf that is as in the tick before.
	inherited uint64
	isUnsure  bool // as in dissect.Sample
}

// noMessage marks a sample whose message has been reported already.
const noMessage = -1

// identity is a player or a match as the wire names it: a number, or the hash
// of a text. Its kind is None for no name.
type identity datum

// Texts beyond these limits go by their hashes.
const (
	maxNames    = 4096
	longestName = 64
)

func (m *machine) identify(e *Expression) identity {
	if e == nil {
		return identity{}
	}
	m.fuel -= e.Cost()
	switch d := e.Run(m); {
	case d.kind == branchKind:
		return identity(m.miss(noMember, "a player or a match that is no number or text"))
	case m.hidesValue(e, d) && m.isTrue(d):
		return identity{expr.Text, digest(m.value(d))}
	case d.kind == expr.Text:
		return m.identifyText(m.bytes(d))
	default:
		return identity(d)
	}
}

func (m *machine) identifyText(text []byte) identity {
	id := identity{expr.Text, xxhash.Sum64(text)}
	m.fuel -= len(text) / 8
	if m.names[id] == "" && len(text) <= longestName && len(m.names) < maxNames {
		m.names[id] = string(text)
		if len(text) == 0 || dissect.Printable(m.names[id]) != m.names[id] {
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
func (m *machine) collect(k *Kind) bool {
	for _, of := range k.Memories {
		m.noteUpdate(of)
	}
	for i := range k.Counters {
		m.takeCount(&k.Counters[i])
	}
	if k.Naming == nil && len(k.Roles) == 0 {
		return true
	}
	match := m.identify(m.MatchID)
	if k.Naming != nil {
		m.takeName(k.Naming, match)
	}
	for _, r := range k.Roles {
		m.walk(r, match, r.Lists, 0)
		if m.fuel < 0 {
			return m.fail(tooCostly, wholeMessage, 0)
		}
	}
	return true
}

func (m *machine) takeName(n *Naming, match identity) {
	m.absence = 0
	player, given := m.identify(n.Player), n.Name.Run(m)
	if name := m.bytes(given); len(name) > 0 && m.absence&^unsent == 0 && !m.hidesValue(n.Name, given) {
		m.samples = append(m.samples, sample{match: match, player: player, value: name[:min(len(name), longestName)]})
	}
}

// eachItem brings back each item of a kept list in turn.
func (m *machine) eachItem(list *Field, visit func(index int)) {
	own, item := m.slots[list.Slot], m.slots[list.Item.Slot:list.Item.SlotEnd]
	for i := 0; i < int(own.bits) && m.fuel >= 0; i++ {
		m.fuel -= copy(item, m.kept[list.Kept][int(own.ordinal)+i*len(item):])
		visit(i)
	}
}

// walk takes the role's sample for each item of the lists.
func (m *machine) walk(r *Role, match identity, lists []*Field, offset int64) {
	if len(lists) == 0 {
		m.descend(r, match, r.Steps, offset)
		return
	}
	m.eachItem(lists[0], func(i int) { m.walk(r, match, lists[1:], int64(i)*r.Stride) })
}

// descend is walk for the members of a document, of which any may be a list.
func (m *machine) descend(r *Role, match identity, steps []Step, offset int64) {
	if len(steps) == 0 {
		m.take(r, match, offset)
		return
	}
	list := m.member(steps[0].Member)
	if list == nil || list.Kind != value.List {
		m.descend(r, match, steps[1:], offset)
		return
	}
	walked := &m.cursors[steps[0].Member.Nested.Cursor]
	for i := 0; i < len(list.Items) && m.fuel >= 0; i++ {
		*walked, m.innermostItem = cursor{&list.Items[i], i}, i
		m.descend(r, match, steps[1:], int64(i)*steps[0].Stride)
	}
	*walked, m.innermostItem = cursor{}, 0
}

func (m *machine) isPresent(f *Field) bool { return f == nil || m.slots[f.Slot].kind != expr.None }

func (m *machine) isInherited(f *Field) bool {
	return !m.isPresent(f) && m.slots[f.Slot].ordinal == inheritedOrdinal
}

// hasAll reports whether the message has the fields of the role's value, tick and player.
func (m *machine) hasAll(r *Role) bool {
	hasValue := len(r.Values) == 0 || slices.ContainsFunc(r.Values, func(f *Field) bool { return m.isPresent(f) || m.isInherited(f) })
	return hasValue && (r.Tick == nil || m.isPresent(r.Tick.Sole)) && (r.Player == nil || m.isPresent(r.Player.Sole))
}

// hasMembers reports whether a document holds any of the role's value. Where
// its absence may come of a slip in the description, it is a doubt.
func (m *machine) hasMembers(r *Role) bool {
	isOptional := false
	for _, f := range r.Values {
		if f.Nested == nil {
			return true
		}
		v := m.memberOrZero(f)
		if r.Kind == dissect.State { // a checksum that is left out is no zero
			v = m.member(f)
		}
		if v != nil && (v.Kind != value.Null || r.Kind != dissect.State) {
			return true
		}
		isOptional = isOptional || v != nil || f.Nested.IsTyped || f.Nested.IsProtobuf && r.Kind == dissect.State
	}
	if !isOptional {
		m.doubt = r.Values[0].Nested.Doubt
	}
	return false
}

func (m *machine) take(r *Role, match identity, offset int64) {
	m.fuel, m.absence = m.fuel-r.Cost, 0
	if r.MayLack && !m.hasAll(r) {
		return
	}
	if !r.When.holds(m) || r.HasMembers && !m.hasMembers(r) {
		if m.absence&notYetTold != 0 {
			m.doubt = m.whyAbsent
		}
		return
	}
	m.samples = append(m.samples, sample{})
	s := &m.samples[len(m.samples)-1]
	s.role, s.message, s.match, s.offset = r, len(m.messages)-1, match, offset
	s.relayed = r.Relayed != nil && r.Relayed.holds(m)
	m.absence &= notYetTold // a condition may ask after what is not there
	s.player = m.identify(r.Player)
	if r.Tick != nil {
		tick := r.Tick.Run(m)
		s.number = tick.bits
		if !tick.number().IsWhole() {
			m.miss(noMember, "a tick that is no whole number")
		}
	}
	if len(r.Values) > 0 {
		m.takeValue(s)
	}
	if m.absence&^unsent != 0 {
		m.samples, m.doubt = m.samples[:len(m.samples)-1], m.whyAbsent
	}
}

func (m *machine) takeValue(s *sample) {
	start, leaves := len(m.values), s.role.Leaves
	for i := range leaves {
		m.appendLeaf(&leaves[i])
		if s.role.Inherits && m.isInherited(leaves[i].Field) {
			s.inherited |= 1 << i
		}
	}
	s.value = m.values[start:]
	m.fuel -= len(s.value) / 2
}

func (m *machine) appendLeaf(l *Leaf) {
	s := &m.slots[l.Field.Slot]
	switch {
	case l.Size > 0:
		end := len(m.values) + l.Size
		m.values = binary.BigEndian.AppendUint64(m.values, s.bits<<((64-8*l.Size)&63))[:end]
	case l.Field.Nested != nil:
		m.appendMember(l.Field)
	case l.Items != nil:
		m.values = binary.AppendUvarint(m.values, s.bits)
		m.eachItem(l.Field, func(int) {
			for i := range l.Items {
				m.appendLeaf(&l.Items[i])
			}
		})
	case l.Field.Form == ListForm: // its bits on the wire, wherever in a byte they begin
		position, left := m.position, int(s.end-s.start)
		m.position, m.values = int(s.start), binary.AppendUvarint(m.values, uint64(left+7)/8)
		for ; left > 0; left -= 8 {
			m.values = append(m.values, byte(m.bits(min(left, 8), l.Field.Item.Order.LowBitFirst)))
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

func (m *machine) appendMember(f *Field) {
	v := cmp.Or(m.memberOrZero(f), &noValue)
	m.hasHeld[f.Nested.Cursor] = m.hasHeld[f.Nested.Cursor] || v.Exists()
	if n := f.Nested; n.IsProtobuf && !n.IsTyped && v.Kind == value.Map && len(v.Items) == 0 { // as good as left out
		v = cmp.Or(n.Zero, v)
	}
	m.canonical = v.AppendCanonical(m.canonical[:0])
	m.appendBytes(m.canonical)
}

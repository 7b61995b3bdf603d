package run

import (
	"slices"
	"strings"
)

// WholeDocument names the value of a message that has an encoding. Its members need no prefix.
const WholeDocument = "$"

// Block is a sequence of fields, and a scope for their names.
type Block struct {
	Fields    []*Field
	Outer     *Block
	Path      string // the prefix of its fields' paths
	List      *Field // the innermost list around it
	Checksums []*Field
}

// Field is a compiled field. A repeated one is a list around an item, and both
// have its name.
type Field struct {
	Primitive
	Name, Path, Help string
	Order            ByteOrder
	Scope            *Block // where it stands
	List             *Field // the innermost list around it

	// Slot holds its value while a packet is read. Those of its members follow,
	// up to SlotEnd.
	Slot, SlotEnd int
	// IsPlain marks a number of whole bytes that is always there and only read.
	IsPlain    bool
	FillsParts bool // its parts need their slots, since something names them
	Cost       int  // of reading it once
	IsSecret   bool

	When     *Expression
	Fallback Fallback
	Align    int     // in bytes
	Length   *Length // in bytes, or of a list in items; nil for the default
	Until    *Expression
	Value    *Expression // of a computed field, or the default of another
	Owner    *Field      // of a part
	Shift    int         // of a part

	Item    *Field  // of a list
	Kept    int     // from 1, in a list whose items a role reads afterwards
	Members *Block  // of a group, or the parts of a number
	Nested  *Nested // of a document or a member
	Enum    map[uint64]string
	Format  Format

	Checks
}

// Fallback is what a field is when its condition does not hold.
type Fallback uint8

// The defaults of a field.
const (
	noFallback Fallback = iota
	GivenValue
	PreviousItem
	PreviousTick
)

// Format is how a whole number is shown.
type Format uint8

// The formats.
const (
	AutoFormat Format = iota
	HexFormat
	DottedFormat // byte by byte, as a version or an IPv4 address is
)

// Length is a size or a count.
type Length struct {
	Given  *Expression
	Prefix *Field // a number just before the data
	// With neither, it is whatever is left.
}

// IsWhole reports whether the field is a whole number.
func (f *Field) IsWhole() bool {
	return f.Form == NumberForm || f.Form == VarintForm || f.Form == ComputedForm || f.Form == PartForm
}

// IsFiller reports whether the field is padding, which no summary or sample holds.
func (f *Field) IsFiller() bool { return strings.HasPrefix(f.Name, "_") }

// Element is the item of a list, or else the field itself.
func (f *Field) Element() *Field {
	if f.Item != nil {
		return f.Item
	}
	return f
}

// Find returns the block's own field of that name, or nil.
func (b *Block) Find(name string) *Field {
	if i := slices.IndexFunc(b.Fields, func(f *Field) bool { return f.Name == name }); i >= 0 {
		return b.Fields[i]
	}
	return nil
}

// FixedBits returns the block's size, if no packet can change it.
func (b *Block) FixedBits() (bits int, ok bool) {
	for _, f := range b.Fields {
		size, ok := f.fixedBits()
		bits += size
		if !ok || bits > 8*maxMessageSize {
			return 0, false
		}
	}
	return bits, true
}

func (f *Field) fixedBits() (bits int, ok bool) {
	switch {
	case f.Form == ComputedForm:
		return 0, true
	case f.When != nil || f.Until != nil || f.Align > 0:
		return 0, false
	case f.Length != nil:
		n, isFixed := f.Length.Given.Fixed()
		bits, ok = 8, true
		if f.Form == ListForm {
			bits, ok = f.Item.fixedBits()
		}
		return n * bits, ok && isFixed && n <= maxMessageSize && bits <= 8*maxMessageSize
	case f.Form == GroupForm:
		return f.Members.FixedBits()
	}
	return f.Width, f.Width > 0
}

// Form is how a field is read.
type Form uint8

// The forms of a field.
const (
	NumberForm Form = iota // of Width bits
	FloatForm
	VarintForm
	TextForm
	BytesForm
	GroupForm
	ListForm
	ComputedForm
	DocumentForm // nested data in an encoding
	MemberForm   // a part of a document
	PartForm     // some bits of the number that holds it
)

// ByteOrder says in which order bytes, and bits within bytes, come.
type ByteOrder struct{ Little, LowBitFirst bool }

// Primitive is a built-in type.
type Primitive struct {
	Form         Form
	Width        int // in bits; 0 if it varies
	Signed       bool
	IsBool       bool
	IsFloat      bool // also of a field that is computed from one
	IsTerminated bool
	Endian       string // "le" or "be", if the name says
}

// Cost is the steps that measuring takes; none for no length.
func (l *Length) Cost() int {
	if l == nil {
		return 0
	}
	return l.Given.Cost()
}

// JoinPath names a member. Those of a whole message have no prefix.
func JoinPath(parent, name string) string {
	return strings.TrimPrefix(parent+"."+name, WholeDocument+".")
}

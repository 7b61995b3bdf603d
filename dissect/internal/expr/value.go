package expr

import (
	"bytes"
	"cmp"
	"math"
	"net/netip"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds of values. True and false are the Unsigned numbers 1 and 0.
const (
	None     Kind = iota // the result of a division by zero, or a group
	Unsigned             // Bits
	Negative             // int64(Bits), below zero
	Float                // math.Float64frombits(Bits)
	Text                 // Data, which need not be UTF-8
	Address              // the first Bits bits of Data, which has 4 or 16 bytes
)

// Value is an operand or a result.
type Value struct {
	Kind Kind
	Bits uint64
	Data []byte
}

// Uint returns n as a Value.
func Uint(n uint64) Value { return Value{Kind: Unsigned, Bits: n} }

// Int returns n as a Value.
func Int(n int64) Value {
	if n < 0 {
		return Value{Kind: Negative, Bits: uint64(n)}
	}
	return Uint(uint64(n))
}

// Real returns x as a Value.
func Real(x float64) Value { return Value{Kind: Float, Bits: math.Float64bits(x)} }

// Bool returns 1 for true and 0 for false.
func Bool(b bool) Value {
	if b {
		return Uint(1)
	}
	return Uint(0)
}

// Bytes returns text or raw bytes as a Value.
func Bytes(data []byte) Value { return Value{Kind: Text, Data: data} }

// IsNumber reports whether v is a whole number or a float.
func (v Value) IsNumber() bool { return v.IsWhole() || v.Kind == Float }

// IsWhole reports whether v is a whole number.
func (v Value) IsWhole() bool { return v.Kind == Unsigned || v.Kind == Negative }

// IsTrue reports whether v is a number other than 0, or text that is not empty.
func (v Value) IsTrue() bool {
	if v.Kind == Float {
		return v.float() != 0
	}
	return v.Bits != 0 || len(v.Data) > 0
}

func (v Value) float() float64 {
	switch v.Kind {
	case Unsigned:
		return float64(v.Bits)
	case Negative:
		return float64(int64(v.Bits))
	}
	return math.Float64frombits(v.Bits)
}

// Compare applies a comparison other than Matches. Values of kinds that have
// no order between them are only NotEqual.
func Compare(op Op, a, b Value) bool {
	if op == Contains {
		return a.Kind == Text && b.Kind == Text && bytes.Contains(a.Data, b.Data)
	}
	sign, ok := order(a, b)
	switch op {
	case Equal:
		return ok && sign == 0
	case Less:
		return ok && sign < 0
	case LessOrEqual:
		return ok && sign <= 0
	case Greater:
		return ok && sign > 0
	case GreaterOrEqual:
		return ok && sign >= 0
	}
	return !ok || sign != 0
}

func order(a, b Value) (sign int, ok bool) {
	switch {
	case a.IsWhole() && a.Kind == b.Kind:
		return cmp.Compare(a.Bits, b.Bits), true
	case a.IsNumber() && b.IsNumber():
		x, y := a.float(), b.float()
		return cmp.Compare(x, y), !math.IsNaN(x) && !math.IsNaN(y)
	case a.Kind == Text && b.Kind == Text:
		return bytes.Compare(a.Data, b.Data), true
	case a.Kind == Address && b.Kind == Address && len(a.Data) == len(b.Data):
		bits := int(min(a.Bits, b.Bits))
		return network(a, bits).Compare(network(b, bits)), true
	}
	return 0, false
}

func network(v Value, bits int) netip.Addr {
	address, _ := netip.AddrFromSlice(v.Data)
	return netip.PrefixFrom(address, bits).Masked().Addr()
}

// Prefix applies Negate or Complement.
func Prefix(op Op, v Value) Value {
	if op == Negate {
		return Calculate(Subtract, Uint(0), v)
	}
	return Calculate(Subtract, Int(-1), v)
}

// Calculate applies an arithmetic operator. Whole numbers wrap at 64 bits. The
// result is None where there is none.
func Calculate(op Op, a, b Value) Value {
	switch {
	case a.Kind == Unsigned && b.Kind == Unsigned && (op != Subtract || a.Bits >= b.Bits):
		if n, ok := whole(op, a.Bits, b.Bits); ok {
			return Uint(n)
		}
	case a.IsWhole() && b.IsWhole():
		n, ok := whole(op, int64(a.Bits), int64(b.Bits))
		if ok && op == BitAnd && a.Kind != b.Kind {
			return Uint(uint64(n))
		}
		if ok {
			return Int(n)
		}
	case a.IsNumber() && b.IsNumber():
		return fractional(op, a.float(), b.float())
	}
	return Value{}
}

func whole[T int64 | uint64](op Op, a, b T) (_ T, ok bool) {
	switch op {
	case BitOr:
		return a | b, true
	case BitXor:
		return a ^ b, true
	case BitAnd:
		return a & b, true
	case ShiftLeft:
		return a << uint64(b), b >= 0
	case ShiftRight:
		return a >> uint64(b), b >= 0
	case Add:
		return a + b, true
	case Subtract:
		return a - b, true
	case Multiply:
		return a * b, true
	}
	if b == 0 {
		return 0, false
	}
	if op == Divide {
		return a / b, true
	}
	return a % b, true
}

func fractional(op Op, a, b float64) Value {
	switch {
	case op == Add:
		return Real(a + b)
	case op == Subtract:
		return Real(a - b)
	case op == Multiply:
		return Real(a * b)
	case op == Divide && b != 0:
		return Real(a / b)
	case op == Remainder && b != 0:
		return Real(math.Mod(a, b))
	}
	return Value{}
}

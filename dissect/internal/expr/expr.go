// Package expr parses the expressions of filters and protocol descriptions,
// and defines their operators. What a name means is up to the caller.
//
// The syntax follows Wireshark's display filters: bit operators bind tighter
// than comparisons, and any number can stand as a condition.
package expr

import "fmt"

// Limits of an expression.
const (
	maxLength = 4096 // in bytes
	maxDepth  = 64   // of brackets and prefix operators
)

// Op says what a Node is.
type Op uint8

// The kinds of nodes.
const (
	Literal Op = iota
	Name
	Call
	Range // an item of a set: Args[0] to Args[1], both included
	In    // Args[0] is among the other Args

	Not
	Negate
	Complement

	Or
	Xor
	And

	Equal
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	Contains
	Matches

	BitOr
	BitXor
	BitAnd
	ShiftLeft
	ShiftRight
	Add
	Subtract
	Multiply
	Divide
	Remainder
)

// Subscript is the name of the Call that name[index] stands for.
const Subscript = "[]"

// IsComparison reports whether the operator tests two values.
func (op Op) IsComparison() bool { return op >= Equal && op <= Matches }

// IsArithmetic reports whether the operator makes a number of two numbers.
func (op Op) IsArithmetic() bool { return op >= BitOr }

// Node is a parsed expression.
type Node struct {
	Op     Op
	Offset int    // of Source in the whole text, in bytes
	Source string // as it was typed
	Name   string // of a Name or a Call
	Value  Value  // of a Literal
	Args   []*Node
}

// Error is a mistake in an expression.
type Error struct {
	Offset     int // in bytes
	Reason     string
	Suggestion string // a name that may have been meant
}

func (e *Error) Error() string { return e.Reason + DidYouMean(e.Suggestion) }

// Errorf returns an *Error that points at the node.
func (n *Node) Errorf(format string, args ...any) error { return errorAt(n.Offset, format, args...) }

// Unknown returns an *Error saying that the node is no such thing as what,
// with the nearest of the candidates.
func (n *Node) Unknown(what, name string, candidates []string) error {
	return &Error{Offset: n.Offset, Reason: fmt.Sprintf("there is no %s %q", what, name), Suggestion: Nearest(name, candidates)}
}

func errorAt(offset int, format string, args ...any) error {
	return &Error{Offset: offset, Reason: fmt.Sprintf(format, args...)}
}

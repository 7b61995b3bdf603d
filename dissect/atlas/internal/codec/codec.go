// Package codec reads and writes the encodings of Atlas values.
//
// Each parser can stop at any byte and go on from there, so the cost of a
// stream does not depend on how it is cut. An ordinary message allocates
// nothing: its tree, and every string in it, lives only until the Reader is next
// called, so whoever keeps a string clones it. A member's Start includes its key.
package codec

import "fmt"

// The limits of one message.
const (
	maxDepth  = 256
	MaxSize   = 16 << 20
	maxValues = 1_000_000
)

// Codec is an encoding. The zero Codec is none.
type Codec uint8

// The codecs. BachBeta2 is the Python library's Bach, which differs in layout.
const (
	Packed Codec = iota + 1
	XML
	Bach
	BachBeta2
	Binary1
)

var grammars = [...]struct {
	name   string
	opener byte // the first byte of a message
	parse  func(*parser) status
}{
	Packed:    {"Packed", '[', (*parser).packed},
	XML:       {"XML", '<', (*parser).xml},
	Bach:      {"Bach", '{', (*parser).bach},
	BachBeta2: {"Bach_beta2", '{', (*parser).bach},
	Binary1:   {"Binary1_beta", tagMap, (*parser).binary},
}

// String returns the name under which the codec is negotiated.
func (c Codec) String() string { return grammars[c].name }

// Named returns the codec of this name, or 0.
func Named(name string) Codec {
	for c := range grammars {
		if grammars[c].name == name {
			return Codec(c)
		}
	}
	return 0
}

// Guess returns the codec whose streams open with these two bytes, or 0.
func Guess(first, second byte) Codec {
	switch {
	case first == '<':
		return XML
	case first == tagMap:
		return Binary1
	case first != '[':
		return 0
	case packedMarks[second]:
		return Packed
	}
	return Bach
}

// Opening returns the codec whose streams or messages open as data does, or 0.
func Opening(data []byte) Codec {
	switch {
	case len(data) < 2:
		return 0
	case data[0] == grammars[Bach].opener:
		return Bach
	}
	return Guess(data[0], data[1])
}

// Error says why a message cannot be read. It never quotes the message, which
// may hold a password.
type Error struct {
	Start   int // of the message, in a Reader's stream
	Offset  int // from the start of the message
	Reason  string
	IsLimit bool // the message may be sound, but is beyond a limit
	IsStray bool // the bytes do not even open a message
}

func (e *Error) Error() string { return fmt.Sprintf("at offset %d: %s", e.Offset, e.Reason) }

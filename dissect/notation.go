package dissect

import (
	"encoding/hex"
	"strconv"
)

// Notation says how to show the values of a stream. The zero Notation shows
// bytes in hex, and numbers bit i of byte n as 8n+i, least significant first.
type Notation struct {
	// Text writes a value in one short line.
	Text func(value []byte) string
	// Parts splits a value into its named pieces, so that a difference can be
	// named. Whatever no part shows is never a difference.
	Parts func(value []byte) []Part
	// Items counts the commands of an input that is a list of them. A receiver
	// that has fewer than were sent has missed one.
	Items func(value []byte) int
}

// Part is a named piece of a sample's value.
type Part struct {
	Name string
	Text string
	// Cosmetic parts do not change the game: a difference is only a warning.
	Cosmetic bool
	// Flag marks a single bit, whose Text is "0" or "1".
	Flag bool
}

// Format writes a value in one line.
func (n Notation) Format(value []byte) string {
	if n.Text == nil {
		return hex.EncodeToString(value)
	}
	return n.Text(value)
}

// Split returns the named pieces of a value.
func (n Notation) Split(value []byte) []Part {
	if n.Parts != nil {
		return n.Parts(value)
	}
	parts := make([]Part, 8*len(value))
	for i := range parts {
		parts[i] = flag("", i, value[i/8])
	}
	return parts
}

// Word is the notation of a big-endian unsigned number, such as 0x040c, whose
// bits have these names from the least significant up.
func Word(bitNames ...string) Notation {
	return Notation{
		Text: func(value []byte) string { return "0x" + hex.EncodeToString(value) },
		Parts: func(value []byte) []Part {
			parts := make([]Part, 8*len(value))
			for i := range parts {
				name := ""
				if i < len(bitNames) {
					name = bitNames[i]
				}
				parts[i] = flag(name, i, value[len(value)-1-i/8])
			}
			return parts
		},
	}
}

func flag(name string, index int, holder byte) Part {
	if name == "" {
		name = "bit " + strconv.Itoa(index)
	}
	return Part{Name: name, Text: strconv.Itoa(int(holder >> (index % 8) & 1)), Flag: true}
}

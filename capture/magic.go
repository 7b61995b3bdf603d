package capture

import (
	"bytes"
	"errors"
	"io"
)

var errMoreToCome = errors.New("more is to come")

type unfinished struct{}

func (unfinished) Read([]byte) (int, error) { return 0, errMoreToCome }

// MayBegin reports whether a capture, compressed or not, can begin with these four bytes.
func MayBegin(start []byte) bool {
	if len(start) < 4 {
		return false
	}
	// Whatever is not refused for its magic number goes on to ask for more.
	_, err := NewReader(io.MultiReader(bytes.NewReader(start), unfinished{}))
	return errors.Is(err, errMoreToCome)
}

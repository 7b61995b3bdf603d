// Package describe makes a [dissect.Protocol] from a description in YAML: the
// layout of its messages, their checks, and which fields are inputs, checksums
// and setup. The manual's describe-reference.md defines the language.
//
// This package compiles a description, and its internal package run decodes by
// it. Decoding allocates nothing for an ordinary packet, and its work is
// bounded by the packet's size.
package describe

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/describe/internal/run"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// Limits of a description.
const (
	maxFileSize = 256 << 10
	maxNodes    = 100_000 // of YAML and of expressions, with aliases and types written out
	maxFields   = 4096
	maxNesting  = 16
	maxKinds    = 256
)

// Error is a mistake in a description.
type Error struct {
	File         string
	Line, Column int    // from 1
	Reason       string // safe for a terminal
	Suggestion   string // the word that was probably meant, if any
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s%s", e.File, e.Line, e.Column, e.Reason, expr.DidYouMean(e.Suggestion))
}

// Load reads the description in a file.
func Load(path string) (dissect.Protocol, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse compiles a description. Any error is an [*Error] in the named file, from
// whose folder it reads the .proto files that the description names.
func Parse(name string, data []byte) (dissect.Protocol, error) {
	c := compiler{
		source: source{name: dissect.Printable(name)}, folder: filepath.Dir(name),
		members: map[*run.Field]*memberInfo{}, ranges: map[*run.Field]options{}, wraps: map[*run.Field]int{},
	}
	if root := c.parse(data); root != nil {
		c.protocol(root)
	}
	if c.err != nil {
		return nil, c.err
	}
	return c.p, nil
}

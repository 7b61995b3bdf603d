package ticklog

import (
	"bytes"
	"math/bits"
	"regexp"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/dissect/value"
)

// format is one way to write records.
type format interface {
	// skim looks at the next line or object of text, and returns its length, or 0
	// if more text is needed. It keeps nothing from call to call.
	skim(text []byte, atEnd bool, s *skimmed) (int, error)
	// members parses the text of a record.
	members(text []byte) ([]value.Value, error)
}

// finding is what a skim has come upon.
type finding uint8

const (
	nothing   finding = iota // an empty line or a comment
	chatter                  // a line that is no record
	damaged                  // a record that cannot be read
	heading                  // a table's header
	ticked                   // a record with its tick
	following                // a record that belongs to the last tick
	freeText                 // a line that belongs to the last record
)

// skimmed is as much of a record as an index needs.
type skimmed struct {
	finding           finding
	tick              int64
	text              []byte // without a logger's prefix, where that can be told
	prefix            []byte // what stands before text on its line
	player, match     []byte
	form              uint32
	inputs, checksums uint8
	hasValues         bool
	// locals are the first parts of text that hold a time, a ping or the like.
	locals     [8][]byte
	localCount int
	lines      int // the line ends passed
}

// note takes in one named value.
func (s *skimmed) note(role Role, cell []byte) {
	if n := len(cell); namesOwner(role) && n > 0 && (nesting[cell[n-1]] > 0 || nesting[cell[0]] > 0 && nesting[cell[n-1]] < 0) {
		role = State
	}
	switch role {
	case Player:
		s.player = cell
	case Match:
		s.match = cell
	case Input, Checksum, State, note, local:
		if role == local && s.localCount < len(s.locals) {
			s.locals[s.localCount], s.localCount = cell, s.localCount+1
		}
		if isBlank(role, cell) {
			return
		}
		s.hasValues = true
		s.inputs += count(role == Input)
		s.checksums += count(role == Checksum)
	}
}

// hashes returns a digest of the text without its local values, and one of those.
func (s *skimmed) hashes() (rest uint64, locals uint16) {
	last := s.cutLocals(func(before, local []byte) {
		rest, locals = chain(rest, xxhash.Sum64(before)), 31*locals+uint16(xxhash.Sum64(local))
	})
	return chain(rest, xxhash.Sum64(last)), locals
}

// cutLocals visits each local value with the text before it, and returns the text behind the last.
func (s *skimmed) cutLocals(visit func(before, local []byte)) []byte {
	at := 0
	for _, cell := range s.locals[:s.localCount] {
		// A cell that had to be copied is no part of the text, and stays in it.
		start := cap(s.text) - cap(cell)
		if len(cell) > 0 && start >= at && start+len(cell) <= len(s.text) && &s.text[start] == &cell[0] {
			visit(s.text[at:start], cell)
			at = start + len(cell)
		}
	}
	return s.text[at:]
}

// hashOfOther returns a digest of text that is no record, without a logger's clock and tags. It is 0 if nothing is left.
func hashOfOther(text []byte) uint16 {
	const furthestClock = 48
	text = withoutTags(bytes.TrimRight(text, "\r\n"))
	for i := 1; i+5 < len(text) && i < furthestClock; i++ {
		if c := text[i]; (c == ':' || c == '.') && text[i+3] == c && text[i-1]-'0' <= 9 && text[i+4]-'0' <= 9 {
			_, text, _ = bytes.Cut(text[i:], []byte(" "))
			break
		}
	}
	text = bytes.TrimSpace(withoutTags(text))
	if len(text) == 0 {
		return 0
	}
	return uint16(xxhash.Sum64(text)) | 1
}

// withoutTags drops the like of "[12.5][main] ", but not a list that is all of the text.
func withoutTags(text []byte) []byte {
	for len(text) > 0 && text[0] == '[' {
		end := bytes.IndexByte(text, ']')
		if end < 0 || end == len(text)-1 && bytes.IndexByte(text, ',') >= 0 {
			break
		}
		text = bytes.TrimLeft(text[end+1:], " ")
	}
	return text
}

func chain(digest, next uint64) uint64 { return bits.RotateLeft64(digest, 7)*0x9e3779b97f4a7c15 + next }

// formOf reduces a name to one of a few forms, so that lanes stay few.
func formOf(name []byte) uint32 { return uint32(uint8(xxhash.Sum64(name))) }

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

// cutLine returns the first line without its end and its colours, and its whole
// length. That is 0 if the line may go on.
func cutLine(text []byte, atEnd bool, s *skimmed) (line []byte, n int) {
	n = bytes.IndexByte(text, '\n') + 1
	switch {
	case n > 0:
		s.lines++
	case atEnd:
		n = len(text)
	default:
		return nil, 0
	}
	line = text[:n]
	for len(line) > 0 && line[len(line)-1] < ' ' && line[len(line)-1] != '\t' {
		line = line[:len(line)-1] // also the zeros that a crash leaves
	}
	if bytes.IndexByte(line, 0x1b) >= 0 {
		line = colourCode.ReplaceAll(line, nil)
	}
	return line, n
}

// span is a range of bytes.
type span struct{ start, end int }

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 || c == '_' }

// inName holds the bytes that may stand in a name without quotes.
var inName = func() (set [256]bool) {
	for c := range set {
		set[c] = isLetter(byte(c)) || byte(c)-'0' <= 9 || c >= 0x80
	}
	return set
}()

// Package ticklog reads the logs and dumps that games write of their own ticks.
// It parses, and judges nothing.
//
// Whatever its format, it is read as records of named values. A [Reader] cuts
// them from a stream as they arrive, and looks only for their ticks. A [Log] is
// a whole file with an index, so that a record is parsed only if it is wanted.
package ticklog

import (
	"errors"
	"math"

	"github.com/tickshark/tickshark/dissect/value"
)

// The limits, which hold while reading.
const (
	maxRecord   = 64 << 20  // bytes of a line or an object
	maxTick     = 256 << 20 // bytes of one tick
	maxTickless = 5_000_000 // lines in a row that name no tick
	maxTickRows = 1_000_000
	maxEntries  = 100_000_000
	maxLanes    = 1 << 16
	maxColumns  = 1 << 16
)

// ErrNotLog means that nothing in a file can be read as a log.
var ErrNotLog = errors.New("not a log")

// SetupTick is the tick of the values that a pattern finds before the first tick.
const SetupTick = math.MinInt64

// Options say how to read what cannot be told from a file.
type Options struct {
	// Roles names the fields that have a role. Other names then do not have it.
	Roles    map[Role][]string
	Patterns []*Pattern
	// Ignore holds names of fields, or text that marks lines, to leave out.
	Ignore []string
	// Snapshot makes a file one state, and a folder one log with a file a tick.
	Snapshot    bool
	ShowSecrets bool
}

// Record is a row, an object or a line, with its values sorted by role. Each
// value has its name. A cell or a word is a String, whatever it spells.
type Record struct {
	Row int // its first line, from 1
	// Kind is shared by the records that have the same names, in any order.
	Kind   uint64
	Player string
	// Keys tell the rows of one tick apart, where the options name them.
	Keys                      []value.Value
	Inputs, Checksums, Fields []value.Value
	// BlankInputs names the inputs that it has a place for, but no value.
	BlankInputs []string
	// Notes are the cells of an export that tell of its capture.
	Notes []value.Value
	// Lines is the free text that follows, for [Log.Outline].
	Lines string
	// FirstTableLine is where the rows begin among the Lines of a snapshot that is a table, and else 0.
	FirstTableLine int
	// IsCut means that the file ends in it, with no line end.
	IsCut bool
}

// Lane is a series of records within a log: those of one form and one player.
type Lane struct {
	Form          uint32
	Player, Match string
	// Inputs and Checksums count the values of that role in each record.
	Inputs, Checksums uint8
	// Follows means that its records take their tick from a line above.
	Follows bool
}

// Tally counts the lines that share a fault.
type Tally struct {
	Count, FirstRow int
}

// Add counts a line.
func (t *Tally) Add(row int) {
	t.Count++
	if t.Count == 1 {
		t.FirstRow = row
	}
}

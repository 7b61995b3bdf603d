package ticklog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// firstBuffer is how much is read at a time, and looked at to tell the format.
const firstBuffer = 256 << 10

// Head is what a Reader tells of a record, or of a line of free text below one.
type Head struct {
	Tick int64
	Lane int // an index into the Reader's Lanes
	Row  int
	// Offset and End bound it in the stream.
	Offset, End int64
	// Hash is shared by records that are written alike but for their local values,
	// and is 0 for a line that only explains. LocalHash covers those values.
	Hash      uint64
	LocalHash uint16
	// OtherHash covers the text since the last record that is part of none, or is 0.
	OtherHash uint16
	// IsUnderHeader marks the first row under a table's header that came again.
	IsUnderHeader bool
}

// Reader cuts records from a stream of plain text as they arrive.
type Reader struct {
	Lanes []Lane
	// Skipped counts the lines that are no records, and Damaged the records that
	// cannot be read.
	Skipped, Damaged Tally
	DamagedHash      uint64

	choice
	from    io.Reader
	options *Options
	filter  lineFilter
	around  *surroundings   // nil unless the records stand in a document
	seed    uint64          // tells equal rows under different headers apart
	footers map[int]finding // by row: what an earlier pass has found to be no record

	buffer, unread []byte
	atEnd          bool
	offset         int64 // of unread
	row            int

	last       Head // the last record
	hasRecord  bool
	hasHistory bool // the whole log has several entries
	tickless   int
	lanes      map[string]int
	laneKey    []byte
	skimmed    skimmed // here, so that it is allocated once
}

// NewReader reads as much of r as it takes to tell how the log is written. Its
// error wraps ErrNotLog, perhaps in a *HintError, if the text is something else.
func NewReader(r io.Reader, options *Options) (*Reader, error) {
	reader := &Reader{from: r, options: options, buffer: make([]byte, firstBuffer), row: 1, lanes: map[string]int{}}
	reader.last.Tick = SetupTick
	for {
		if err := reader.fill(); err != nil {
			return nil, err
		}
		var err error
		reader.choice, err = detect(reader.unread, reader.atEnd, options)
		if err == nil {
			break
		}
		if !errors.Is(err, ErrNotLog) {
			return nil, err
		}
		if err := reader.giveUp(); err != nil {
			return nil, err
		}
	}
	reader.filter = newLineFilter(reader.choice, reader.unread)
	if t, isTable := reader.format.(*table); isTable {
		reader.seed = xxhash.Sum64String(fmt.Sprint(t.names))
	}
	if o, isObjects := reader.format.(*objects); isObjects && o.layout == wrapped {
		reader.around = &surroundings{text: slices.Clone(reader.unread[:reader.start])}
	}
	reader.row += bytes.Count(reader.unread[:reader.start], []byte("\n"))
	reader.unread, reader.offset = reader.unread[reader.start:], int64(reader.start)
	return reader, nil
}

// giveUp fails if reading on would not show the format.
func (r *Reader) giveUp() error {
	switch {
	case r.atEnd || bytes.IndexByte(r.unread[:min(len(r.unread), 16)], 0) >= 0:
		return hint(r.unread, r.options)
	case bytes.Count(r.unread, []byte("\n")) > mostTrialLines:
		return fmt.Errorf("none of the first 200,000 lines is a record, which is the limit; %w", hint(r.unread, r.options))
	case len(r.unread) >= maxRecord && len(r.unread)-bytes.LastIndexByte(r.unread, '\n') < maxRecord/2:
		return fmt.Errorf("no record stands in the first %d MB, which is the limit; %w", maxRecord>>20, hint(r.unread, r.options))
	}
	return nil
}

// fill reads once more.
func (r *Reader) fill() error {
	if len(r.unread) == len(r.buffer) {
		if len(r.buffer) >= maxRecord {
			if r.format == nil {
				r.row += bytes.Count(r.unread, []byte("\n"))
			}
			return fmt.Errorf("row %d: a line or an object is longer than %d MB, which is the limit", r.row, maxRecord>>20)
		}
		r.buffer = make([]byte, 2*len(r.buffer))
	}
	kept := copy(r.buffer, r.unread)
	n, err := r.from.Read(r.buffer[kept:])
	r.unread, r.atEnd = r.buffer[:kept+n], errors.Is(err, io.EOF)
	if r.atEnd {
		return nil
	}
	return err
}

// Next finds the next record. It returns io.EOF after the last.
func (r *Reader) Next(h *Head) error {
	*h = Head{}
	for {
		if len(r.unread) == 0 && r.atEnd {
			return io.EOF
		}
		s := &r.skimmed
		*s = skimmed{}
		n, err := r.skim(r.unread, r.atEnd, s)
		if n == 0 && err == nil {
			if err := r.fill(); err != nil {
				return err
			}
			continue
		}
		if own, isFooter := r.footers[r.row]; isFooter {
			s.finding = own
		}
		h.Row, h.Offset, h.End = r.row, r.offset, r.offset+int64(n)
		isCut := n == len(r.unread) && s.lines == 0
		if err == nil {
			err = r.noteOther(r.unread[:n], s, h)
		}
		r.unread, r.offset, r.row = r.unread[n:], h.End, r.row+s.lines
		isFound := false
		if err == nil {
			isFound, err = r.take(s, isCut, h)
		}
		if err != nil {
			return fmt.Errorf("row %d: %w", h.Row, err)
		}
		if isFound {
			return nil
		}
	}
}

func (r *Reader) skim(text []byte, atEnd bool, s *skimmed) (int, error) {
	n, err := r.format.skim(text, atEnd, s)
	if len(r.filter.texts) > 0 && r.filter.drops(text[:n], s) {
		s.finding = nothing
	}
	return n, err
}

// noteOther keeps track of the part of a skimmed text that is no record.
func (r *Reader) noteOther(text []byte, s *skimmed, h *Head) error {
	switch {
	case r.around != nil:
		return r.around.add(text, s)
	case len(s.prefix) > 0:
		h.OtherHash = 31*h.OtherHash + hashOfOther(s.prefix)
	case s.finding == chatter && r.hasRecord && len(r.options.Patterns) == 0:
		h.OtherHash = 31*h.OtherHash + hashOfOther(text)
	}
	return nil
}

// take fills in the head, and reports whether there is one.
func (r *Reader) take(s *skimmed, isCut bool, h *Head) (isFound bool, err error) {
	p, isPatterns := r.format.(*patterns)
	if isPatterns && !p.hasTicks && s.finding == following {
		s.finding, s.tick = ticked, max(r.last.Tick, 0)+1
	}
	if !isPatterns && s.finding == following && r.last.Tick == SetupTick {
		s.finding = chatter // such as a peer's own name
	}
	if s.finding == ticked {
		r.tickless = 0
	} else if r.tickless += s.lines; r.tickless > maxTickless {
		return false, errors.New("5,000,000 lines in a row name no tick, which is the limit")
	}
	switch {
	case s.finding == heading:
		h.IsUnderHeader = true
	case s.finding == chatter || s.finding == freeText && (!r.hasRecord || r.last.Tick == SetupTick):
		r.Skipped.Add(h.Row)
	case s.finding == damaged && !isCut:
		r.Damaged.Add(h.Row)
		r.DamagedHash += xxhash.Sum64(s.text)
	case s.finding == damaged || isCut && s.finding == ticked && s.tick < r.last.Tick && bytes.IndexByte(s.text, '}') < 0:
		r.Skipped.Add(h.Row) // the end of the file may have cut its tick
	case s.finding == freeText:
		h.Tick, h.Lane = r.last.Tick, r.last.Lane
		if p.linesCount {
			h.Hash = xxhash.Sum64(s.text)
		}
		return true, nil
	case s.finding != nothing:
		h.Tick = s.tick
		if s.finding == following {
			h.Tick = r.last.Tick
		}
		h.Hash, h.LocalHash = s.hashes()
		h.Hash ^= r.seed
		h.Lane, err = r.laneOf(s)
		r.last, r.hasRecord = *h, true
		return true, err
	}
	return false, nil
}

func (r *Reader) laneOf(s *skimmed) (int, error) {
	key := binary.LittleEndian.AppendUint32(r.laneKey[:0], s.form)
	key = append(key, s.inputs, s.checksums, byte(s.finding))
	key = append(append(append(key, s.player...), '\n'), s.match...)
	r.laneKey = key
	if i, known := r.lanes[string(key)]; known {
		return i, nil
	}
	if len(r.lanes) == maxLanes {
		return 0, errors.New("the log has over 65,536 players, matches and forms of line, which is the limit")
	}
	if err := checkLabel(Player, string(s.player)); err != nil {
		return 0, err
	}
	lane := Lane{Form: s.form, Player: unescaped(s.player), Match: unescaped(s.match), Inputs: s.inputs, Checksums: s.checksums, Follows: s.finding == following}
	if isBlank(Player, lane.Player) {
		lane.Player = ""
	}
	for _, field := range r.schema.nested {
		lane.Inputs += count(field.role == Input)
		lane.Checksums += count(field.role == Checksum)
	}
	i := slices.Index(r.Lanes, lane)
	if i < 0 {
		i, r.Lanes = len(r.Lanes), append(r.Lanes, lane)
	}
	r.lanes[string(key)] = i
	return i, nil
}

func count(is bool) uint8 {
	if is {
		return 1
	}
	return 0
}

// hasFreeText reports whether lines that are no records belong to a tick.
func (r *Reader) hasFreeText() bool {
	p, isPatterns := r.format.(*patterns)
	return isPatterns && (p.linesCount || p.linesExplain)
}

// IsNumbered reports whether the records have no tick but their place in the log.
func (r *Reader) IsNumbered() bool {
	p, isPatterns := r.format.(*patterns)
	return isPatterns && !p.hasTicks
}

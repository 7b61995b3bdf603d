package ticklog

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/value"
)

// Log is one peer's file, with an index of its entries. An entry is the records
// of one tick and one lane that stand together. A Log is not for concurrent use.
type Log struct {
	Name  string // safe for a terminal
	Lanes []Lane
	// Skipped counts the lines, or a folder's files, that are no records. Damaged
	// counts the records that cannot be read.
	Skipped, Damaged Tally
	// DamagedHash is equal for tables whose damaged rows are.
	DamagedHash uint64
	// HasOtherText means that some entry has an OtherHash.
	HasOtherText bool
	// IsKeyed means that only the keys of a document were there to be taken for its ticks.
	IsKeyed bool
	// Restarts lists the entries above which a table's header comes again.
	Restarts []int
	// IsCut means that it is compressed, and stops short.
	IsCut bool
	// IsExport means that tickshark wrote it, so a checksum is what its player reported.
	IsExport  bool
	HasEchoes bool // an export has a column for them
	// HasNoTicks means that it is one state, whose tick is 0.
	HasNoTicks bool
	// LinesCount means that its free text is state, and does not only explain.
	LinesCount bool
	// SharedColumn, if set, lets all logs read their snapshots' tables alike.
	SharedColumn SharedColumn

	schema *schema
	reader *Reader

	entries

	text   io.ReaderAt
	size   int64
	window []byte // of text, from at on
	at     int64
	files  []snapshotFile // instead of text
	spool  *os.File
}

type entries struct {
	ticks, lanes, rows, offsets, lengths, hashes, localHashes, otherHashes column
}

// Open reads through a file, which must stay open as long as the Log. Errors
// begin with the name, and wrap ErrNotLog if the file is something else.
func Open(name string, file io.ReaderAt, size int64, options *Options) (*Log, error) {
	l := &Log{Name: dissect.Printable(name)}
	var err error
	if options.Snapshot {
		l.HasNoTicks = true
		err = l.indexSnapshots([]snapshotFile{{file: file, size: size}}, options)
	} else {
		err = l.index(file, size, options)
	}
	if err != nil {
		l.Close()
		return nil, fmt.Errorf("%s: %w", l.Name, err)
	}
	return l, nil
}

// Close removes the plain copy that a compressed or rearranged log needs.
func (l *Log) Close() error {
	if l.spool == nil {
		return nil
	}
	err := l.spool.Close()
	_ = os.Remove(l.spool.Name()) // only Windows has kept it
	return err
}

func (l *Log) index(file io.ReaderAt, size int64, options *Options) error {
	plain, err := decode(file, size)
	if err != nil {
		return err
	}
	var from io.Reader = plain
	listed, err := asList(snapshotFile{file: file, size: size}, options)
	if err != nil {
		return err
	}
	if listed != nil {
		from, l.IsKeyed = listed, listed.isKeyed
		defer listed.Close()
		if _, err := io.Copy(io.Discard, plain); err != nil { // to learn whether it is cut
			return err
		}
	}
	if plain.skipped >= 0 && listed == nil {
		l.text = io.NewSectionReader(file, plain.skipped, size)
	} else {
		if l.spool, err = os.CreateTemp("", "tickshark-"); err != nil {
			return err
		}
		_ = os.Remove(l.spool.Name()) // now, so that no signal leaves it behind
		l.text, from = l.spool, io.TeeReader(from, l.spool)
	}
	if err := l.addAll(from, options, nil); err != nil {
		return err
	}
	if t, isTable := l.reader.format.(*table); isTable {
		if footers := l.footers(t); len(footers) > 0 {
			l.entries, l.Restarts = entries{}, nil
			if err := l.addAll(io.NewSectionReader(l.text, 0, l.reader.offset), options, footers); err != nil {
				return err
			}
		}
	}
	r := l.reader
	l.Lanes, l.Skipped, l.Damaged, l.IsCut, l.schema, l.size = r.Lanes, r.Skipped, r.Damaged, plain.isCut, r.schema, r.offset
	l.DamagedHash = r.DamagedHash
	r.buffer, r.unread, r.from, r.hasHistory = nil, nil, nil, l.Len() > 1
	switch f := r.format.(type) {
	case *table:
		l.IsExport, f.isIndexed = f.isExport(), true
		l.HasEchoes = l.IsExport && l.schema.has("echo")
	case *patterns:
		l.LinesCount = f.linesCount
	}
	return nil
}

func (l *Log) addAll(from io.Reader, options *Options, footers map[int]finding) (err error) {
	if l.reader, err = NewReader(from, options); err != nil {
		return err
	}
	l.reader.footers = footers
	var entry, next Head
	records := 0 // of the entry
	for isOpen := false; ; isOpen = true {
		err := l.reader.Next(&next)
		if isOpen && err == nil && next.Tick == entry.Tick && next.Lane == entry.Lane && !next.IsUnderHeader {
			entry.End, entry.OtherHash = next.End, 31*entry.OtherHash+next.OtherHash
			if next.Hash != 0 {
				entry.Hash, entry.LocalHash = chain(entry.Hash, next.Hash), 31*entry.LocalHash+next.LocalHash
			}
			records++
			if records > maxTickRows && !l.reader.hasFreeText() {
				return fmt.Errorf("row %d: a tick has over 1,000,000 rows, which is the limit", entry.Row)
			}
			if entry.End-entry.Offset > maxTick {
				return fmt.Errorf("row %d: a tick holds over %d MB, which is the limit", entry.Row, maxTick>>20)
			}
			continue
		}
		if isOpen {
			l.add(&entry)
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case l.Len() == maxEntries:
			return fmt.Errorf("row %d: the log has over 100,000,000 records, which is the limit", next.Row)
		}
		entry, records = next, 1
	}
}

func (l *Log) add(h *Head) {
	if h.IsUnderHeader {
		l.Restarts = append(l.Restarts, l.Len())
	}
	l.ticks.add(h.Tick)
	l.lanes.add(int64(h.Lane))
	l.rows.add(int64(h.Row))
	l.offsets.add(h.Offset)
	l.lengths.add(h.End - h.Offset)
	l.hashes.add(int64(h.Hash))
	l.localHashes.add(int64(h.LocalHash))
	l.otherHashes.add(int64(h.OtherHash))
	l.HasOtherText = l.HasOtherText || h.OtherHash != 0
}

// IsSnapshot reports whether each of its ticks is a whole file.
func (l *Log) IsSnapshot() bool { return l.files != nil }

// LacksColumn reports whether it is a table with no column of that name.
func (l *Log) LacksColumn(name string) bool {
	if l.reader == nil {
		return false
	}
	t, isTable := l.reader.format.(*table)
	return isTable && !slices.ContainsFunc(t.names, func(own string) bool { return PlainName(own) == PlainName(name) })
}

// Len counts the entries.
func (l *Log) Len() int { return l.ticks.len() }

// Tick returns an entry's tick.
func (l *Log) Tick(entry int) int64 { return l.ticks.at(entry) }

// Lane returns the index of an entry's lane.
func (l *Log) Lane(entry int) int { return int(l.lanes.at(entry)) }

// Row returns an entry's first line.
func (l *Log) Row(entry int) int { return int(l.rows.at(entry)) }

// Size returns an entry's length in bytes.
func (l *Log) Size(entry int) int { return int(l.lengths.at(entry)) }

// LocalHash is a short digest of an entry's fields for which IsLocalName holds.
func (l *Log) LocalHash(entry int) uint16 { return uint16(l.localHashes.at(entry)) }

// OtherHash is a short digest of the text before an entry that is no record, or 0 if there is none.
func (l *Log) OtherHash(entry int) uint16 { return uint16(l.otherHashes.at(entry)) }

// Hash is equal for entries that are written alike, but for those fields.
func (l *Log) Hash(entry int) uint64 { return uint64(l.hashes.at(entry)) }

// DamagedError is a record that turned out not to be readable.
type DamagedError struct{ Row int }

func (e *DamagedError) Error() string { return fmt.Sprintf("row %d cannot be read", e.Row) }

// AppendRecords parses an entry. After a *DamagedError the rest of the log is still sound.
func (l *Log) AppendRecords(records []Record, entry int) ([]Record, error) {
	var text []byte
	var err error
	if l.files != nil {
		text, err = l.files[entry].read()
	} else {
		text, err = l.read(l.offsets.at(entry), l.Size(entry))
	}
	if err == nil && l.reader == nil {
		records = append(records, l.wholeState(text))
	} else if err == nil {
		isLast := l.files != nil || l.offsets.at(entry)+int64(len(text)) == l.size
		records, err = l.reader.parse(records, text, l.Row(entry), isLast)
	}
	if err != nil {
		return records, fmt.Errorf("%s: %w", l.Name, err)
	}
	return records, nil
}

// AppendText appends what an entry's Hash covers. It is not ok for a snapshot, or if reading fails.
func (l *Log) AppendText(to []byte, entry int) (_ []byte, ok bool) {
	if l.IsSnapshot() {
		return to, false
	}
	text, err := l.read(l.offsets.at(entry), l.Size(entry))
	to = append(strconv.AppendUint(append(to, 'h'), l.reader.seed, 36), ' ')
	for s := &l.reader.skimmed; err == nil && len(text) > 0; {
		var n int
		*s = skimmed{}
		n, err = l.reader.skim(text, true, s)
		if s.finding == ticked || s.finding == following || s.finding == freeText && l.LinesCount {
			last := s.cutLocals(func(before, _ []byte) { to = append(to, before...) })
			to = append(append(to, last...), '\n')
		}
		text = text[n:]
	}
	return to, err == nil
}

func (l *Log) read(offset int64, length int) ([]byte, error) {
	const windowSize = 16 << 10
	if offset < l.at || offset+int64(length) > l.at+int64(len(l.window)) {
		want := max(length, windowSize)
		if cap(l.window) != want {
			l.window = make([]byte, want)
		}
		n, err := l.text.ReadAt(l.window[:want], offset)
		l.window, l.at = l.window[:n], offset
		if n < length {
			return nil, fmt.Errorf("the file has shrunk since it was opened: %w", err)
		}
	}
	return l.window[offset-l.at:][:length], nil
}

// parse appends the records in the text between two heads' offsets.
func (r *Reader) parse(records []Record, text []byte, row int, isLast bool) ([]Record, error) {
	first := len(records)
	var lines strings.Builder
	endRecord := func() {
		if len(records) > first {
			records[len(records)-1].Lines = lines.String()
		}
		lines = strings.Builder{}
	}
	for len(text) > 0 {
		s := &r.skimmed
		*s = skimmed{}
		n, err := r.skim(text, true, s)
		if err != nil {
			return records, fmt.Errorf("row %d: %w", row, err)
		}
		switch s.finding {
		case nothing:
			if lines.Len() > 0 {
				lines.WriteByte('\n') // so that the lines keep their numbers
			}
		case freeText:
			if isLast && s.lines == 0 && r.hasHistory {
				break // what is left of the line could stand under any heading
			}
			if lines.Len() == 0 {
				lines.WriteByte('\n')
			}
			lines.Write(s.text)
			lines.WriteByte('\n')
		case ticked, following:
			endRecord()
			record, err := r.record(s.text, row)
			if err != nil {
				return records, err
			}
			records = append(records, record)
			if p, isPatterns := r.format.(*patterns); isPatterns && p.linesCount {
				lines.Write(p.rest(s.text))
				lines.WriteByte('\n')
			}
		}
		if isLast && n == len(text) && text[n-1] != '\n' && len(records) > first {
			_, isObject := r.format.(*objects)
			records[len(records)-1].IsCut = !isObject
		}
		text, row = text[n:], row+s.lines
	}
	endRecord()
	return records, nil
}

func (r *Reader) record(text []byte, row int) (Record, error) {
	members, err := r.format.members(text)
	if errors.Is(err, value.ErrTooLarge) || errors.Is(err, errTooManyNames) {
		return Record{}, fmt.Errorf("row %d: %w", row, err)
	}
	if err != nil {
		return Record{}, &DamagedError{row}
	}
	record, err := r.schema.record(members)
	if err != nil {
		return Record{}, fmt.Errorf("row %d: %s", row, dissect.Printable(err.Error()))
	}
	if !r.options.ShowSecrets {
		record.conceal()
	}
	record.Row = row
	return record, nil
}

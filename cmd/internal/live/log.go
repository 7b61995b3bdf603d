package live

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tickshark/tickshark/dissect/ticklog"
)

const (
	batchText = 4 << 10
	// hintAfter lines with no record, a log's user is told what would read it.
	hintAfter = 50
)

func (in *Input) readLog(first io.Reader, options *ticklog.Options) error {
	in.setKind(Log)
	text := &logText{in: in, options: options, trial: []byte{}}
	text.begin(first)
	reader, err := ticklog.NewReader(text, options)
	text.trial = nil
	for err == nil {
		var head ticklog.Head
		if err = reader.Next(&head); err == nil {
			in.pending.Heads, in.pending.IsNumbered = append(in.pending.Heads, head), reader.IsNumbered()
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// logText joins a log's pieces, and gives out only whole lines, since half of
// one would read as another value. It adds what it gives to the batch.
type logText struct {
	in      *Input
	options *ticklog.Options
	lines   *bufio.Reader
	unread  []byte
	// header is the log's first line, which later pieces may repeat.
	header    []byte
	isAtStart bool
	trial     []byte // all the text, until it is known to be a log or a hint was given
}

func (t *logText) begin(r io.Reader) {
	t.lines, t.isAtStart = bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), batchText), true
}

func (t *logText) Read(b []byte) (int, error) {
	if len(t.in.pending.Text) >= batchText {
		t.in.flush()
	}
	for len(t.unread) == 0 {
		if err := t.fill(); err != nil {
			return 0, err
		}
	}
	n := copy(b, t.unread)
	t.in.pending.Text, t.unread = append(t.in.pending.Text, b[:n]...), t.unread[n:]
	return n, nil
}

// fill waits for a line, and takes the other whole ones that have come with it.
func (t *logText) fill() error {
	if t.trial != nil && bytes.Count(t.trial, []byte("\n")) >= hintAfter {
		_, t.in.pending.Hint = ticklog.NewReader(bytes.NewReader(t.trial), t.options)
		t.trial = nil
	}
	line, err := t.line()
	if errors.Is(err, io.EOF) {
		name, turnErr := t.in.from.turn()
		switch {
		case name != "":
			t.begin(piece{t.in}) // a line that the rotation cut is lost
			return nil
		case turnErr != nil || len(line) == 0:
			return cmp.Or(turnErr, io.EOF)
		}
	} else if err != nil {
		return err
	}
	if t.header == nil {
		t.header = slices.Clone(line)
	} else if t.isAtStart && bytes.Equal(line, t.header) && !bytes.ContainsAny(line, "{=:") {
		line = nil
	}
	waiting, _ := t.lines.Peek(t.lines.Buffered())
	whole := waiting[:bytes.LastIndexByte(waiting, '\n')+1]
	t.unread, t.isAtStart = slices.Concat(line, whole), false
	if t.trial != nil {
		t.trial = append(t.trial, t.unread...)
	}
	_, err = t.lines.Discard(len(whole))
	return err
}

// line reads up to a line's end, or as much as makes the log's reader refuse it.
func (t *logText) line() (line []byte, err error) {
	const longest = 64 << 20
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		if len(line) >= longest {
			return line, nil
		}
		var part []byte
		part, err = t.lines.ReadSlice('\n')
		line = append(line, part...)
	}
	return line, err
}

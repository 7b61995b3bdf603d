package report

import (
	"bytes"
	"io"
	"strconv"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	streamBuffer = 64 << 10
	// maxLabelledFlows bounds the cache of labels, which starts afresh when full.
	maxLabelledFlows = 4096
	frameWidth       = 6
)

// Stream writes messages and alerts as they come, one a line. As text, a
// message allocates nothing.
type Stream struct {
	w      io.Writer
	buffer []byte
	err    error
	format lineFormat
}

type lineFormat interface {
	appendMessage(line []byte, m *dissect.Message) []byte
	appendAlert(line []byte, a *dissect.Alert) []byte
}

// NewTextStream returns a Stream for people. With several sources, each line
// begins with the name of its own.
func NewTextStream(w io.Writer, palette Palette, sources []string) *Stream {
	format := &textLines{Palette: palette, sources: sourceLabels(sources)}
	format.labels.label = format.label
	format.clock = clock{layout: "15:04:05.", unit: time.Microsecond}
	return &Stream{w: w, format: format}
}

// NewJSONStream returns a Stream of JSON Lines.
func NewJSONStream(w io.Writer) *Stream {
	format := &jsonLines{clock: clock{layout: "2006-01-02T15:04:05.", unit: time.Nanosecond}}
	format.labels.label = format.label
	return &Stream{w: w, format: format}
}

// Message writes a message.
func (s *Stream) Message(m *dissect.Message) { s.endLine(s.format.appendMessage(s.buffer, m)) }

// Alert writes an alert.
func (s *Stream) Alert(a dissect.Alert) { s.endLine(s.format.appendAlert(s.buffer, &a)) }

func (s *Stream) endLine(buffer []byte) {
	buffer = append(buffer, '\n')
	s.buffer = buffer
	if len(s.buffer) >= streamBuffer {
		s.write()
	}
}

func (s *Stream) write() {
	if s.err == nil && len(s.buffer) > 0 {
		_, s.err = s.w.Write(s.buffer)
	}
	s.buffer = s.buffer[:0]
}

// Flush writes what is buffered, and returns the first error of any write.
func (s *Stream) Flush() error {
	s.write()
	return s.err
}

// flowLabels remembers the part of a line that is the same for every packet
// in one direction of a flow.
type flowLabels struct {
	label func(dissect.Place) string
	known map[*dissect.Flow]*[2]string
}

func (l *flowLabels) of(at dissect.Place) string {
	labels := l.known[at.Flow]
	if labels == nil {
		if l.known == nil || len(l.known) >= maxLabelledFlows {
			l.known = map[*dissect.Flow]*[2]string{}
		}
		labels = &[2]string{l.label(dissect.Place{Flow: at.Flow}), l.label(dissect.Place{Flow: at.Flow, From: 1})}
		l.known[at.Flow] = labels
	}
	return labels[at.From]
}

// clock formats times in UTC, and the calendar part only once a second.
type clock struct {
	layout string        // up to the decimal point
	unit   time.Duration // of the last digit
	second capture.Time
	prefix []byte
}

func (c *clock) append(line []byte, t capture.Time) []byte {
	if uint64(t-c.second) >= uint64(time.Second) || c.prefix == nil {
		utc := t.UTC()
		c.second = t - capture.Time(utc.Nanosecond())
		c.prefix = utc.AppendFormat(c.prefix[:0], c.layout)
	}
	line = append(line, c.prefix...)
	// Adding a second keeps the leading zeros. Its 1 takes the place of the point.
	point := len(line) - 1
	line = strconv.AppendInt(line[:point], int64((t.Sub(c.second)+time.Second)/c.unit), 10)
	line[point] = '.'
	return line
}

type textLines struct {
	Palette
	sources map[string]string // nil if there is only one
	labels  flowLabels
	clock   clock
}

func (f *textLines) label(at dissect.Place) string {
	if !at.Src().IsValid() {
		return " "
	}
	return " " + at.Src().String() + " > " + at.Dst().String() + " "
}

func (f *textLines) appendPlace(line []byte, at dissect.Place) []byte {
	file, frame := at.InFile()
	if f.sources != nil {
		line = append(line, f.sources[file]...)
	}
	padding := frameWidth - 1
	for n := frame; n >= 10 && padding > 0; n /= 10 {
		padding--
	}
	line = strconv.AppendInt(append(line, "      "[:padding]...), int64(frame), 10)
	line = f.clock.append(append(line, ' '), at.Time)
	return append(line, f.labels.of(at)...)
}

func (f *textLines) appendMessage(line []byte, m *dissect.Message) []byte {
	line = f.appendTinted(f.appendPlace(line, m.Place), cyan, m.Flow.Protocol)
	line = append(line, ' ')
	kindAt := len(line)
	line = append(append(line, dissect.Printable(m.Kind)...), ": "...)
	summaryAt := len(line)
	line = m.AppendSummary(line)
	if beginsWithKind(line[summaryAt:], m.Kind) {
		return append(line[:kindAt], line[summaryAt:]...)
	}
	return line
}

// beginsWithKind takes "sync reply, nonce 7" to begin with "sync-reply".
func beginsWithKind(summary []byte, kind string) bool {
	for i := range len(kind) {
		if i == len(summary) || summary[i] != kind[i] && (summary[i] != ' ' || kind[i] != '-') {
			return false
		}
	}
	return len(summary) == len(kind) || bytes.IndexByte([]byte(" ,:"), summary[len(kind)]) >= 0
}

func (f *textLines) appendAlert(line []byte, a *dissect.Alert) []byte {
	line = f.appendTinted(f.appendPlace(line, a.Place), severityTint(a.Severity), "! "+string(a.Severity)+" "+a.Code+":")
	return append(append(line, ' '), a.Text...)
}

type jsonLines struct {
	labels  flowLabels
	clock   clock
	summary []byte
}

func (f *jsonLines) label(at dissect.Place) string {
	var label []byte
	if at.Src().IsValid() {
		label = appendString(append(label, `,"src":`...), at.Src().String())
		label = appendString(append(label, `,"dst":`...), at.Dst().String())
	}
	return string(appendString(append(label, `,"protocol":`...), at.Flow.Protocol))
}

func (f *jsonLines) appendPlace(line []byte, at dissect.Place) []byte {
	file, frame := at.InFile()
	line = appendString(append(line, `,"source":`...), file)
	line = strconv.AppendInt(append(line, `,"frame":`...), int64(frame), 10)
	line = f.clock.append(append(line, `,"time":"`...), at.Time)
	return append(append(line, `Z"`...), f.labels.of(at)...)
}

func (f *jsonLines) appendMessage(line []byte, m *dissect.Message) []byte {
	line = f.appendPlace(append(line, `{"type":"message"`...), m.Place)
	line = appendString(append(line, `,"kind":`...), m.Kind)
	if m.HasTick {
		line = strconv.AppendInt(append(line, `,"tick":`...), m.Tick, 10)
	}
	f.summary = m.AppendSummary(f.summary[:0])
	line = appendString(append(line, `,"summary":`...), f.summary)
	return append(appendObject(append(line, `,"fields":`...), m.Fields()), '}')
}

func (f *jsonLines) appendAlert(line []byte, a *dissect.Alert) []byte {
	line = f.appendPlace(append(line, `{"type":"alert"`...), a.Place)
	line = appendString(append(line, `,"severity":`...), string(a.Severity))
	line = appendString(append(line, `,"code":`...), a.Code)
	line = appendString(append(line, `,"text":`...), a.Text)
	if len(a.Evidence) > 0 {
		line = append(line, `,"evidence":[`...)
		for _, frame := range a.Evidence {
			line = append(strconv.AppendInt(line, int64(frame), 10), ',')
		}
		line[len(line)-1] = ']'
	}
	return append(line, '}')
}

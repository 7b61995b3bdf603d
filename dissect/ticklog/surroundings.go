package ticklog

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect/value"
)

// surroundings is the text of a document, with {} in place of each list's records.
type surroundings struct {
	text       []byte
	isInRecord bool // only commas have come since the last
}

func (d *surroundings) add(text []byte, s *skimmed) error {
	if s.finding != nothing {
		text = s.prefix
	}
	if !d.isInRecord || len(bytes.Trim(text, ", \t\r\n")) > 0 {
		d.text, d.isInRecord = append(d.text, text...), false
	} else if bytes.IndexByte(text, '\n') >= 0 && !bytes.HasSuffix(d.text, []byte("\n")) {
		d.text = append(d.text, '\n') // which parts items as a comma does
	}
	if s.finding != nothing && !d.isInRecord {
		d.text, d.isInRecord = append(d.text, "{}"...), true
	}
	if len(d.text) > maxRecord {
		return fmt.Errorf("over %d MB stand around the records, which is the limit", maxRecord>>20)
	}
	return nil
}

// Surroundings returns a Map of what a document holds besides its records. It is
// Missing for any other log.
func (l *Log) Surroundings() value.Value {
	if l.reader == nil || l.reader.around == nil {
		return value.Value{}
	}
	all := value.Value{Kind: value.Map}
	for text := string(l.reader.around.text); ; {
		start := strings.IndexAny(text, "{[")
		if start < 0 {
			return l.shown(all)
		}
		root, _ := value.ReadPrinted(text[start:]) // a document may be cut short
		if root.Kind == value.Map {
			all.Items = slices.AppendSeq(all.Items, root.All())
		} else {
			all.Items = append(all.Items, root.Named("items"))
		}
		text = text[start+max(1, root.End):]
	}
}

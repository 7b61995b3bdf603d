package ticklog

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
)

type object = map[string]json.RawMessage

// parseJSON reads an object from each line, or from each item of one array.
func (l *Log) parseJSON(content string) error {
	var hasTicks, hasValues bool
	add := func(number int, o object) error {
		keys := slices.Sorted(maps.Keys(o))
		plain := make([]string, len(keys))
		for i, key := range keys {
			plain[i] = plainHeading(key)
		}
		at := findColumns(plain)
		hasTicks, hasValues = hasTicks || at[tickColumn] >= 0, hasValues || at.hasValues()
		var cells [columns]string
		for c, i := range at {
			if i >= 0 {
				cells[c] = cellText(o[keys[i]])
			}
		}
		return l.add(number, cells)
	}
	for number, o := range l.objects(content) {
		if err := add(number, o); err != nil {
			return err
		}
	}
	if !hasTicks {
		return ErrNotLog
	}
	if !hasValues {
		return errors.New("no object has a key named input, state or checksum")
	}
	return nil
}

// objects yields the objects with their row numbers. What stands above the
// first is a title.
func (l *Log) objects(content string) iter.Seq2[int, object] {
	return func(yield func(int, object) bool) {
		var items []object
		if strings.HasPrefix(strings.TrimSpace(content), "[") && json.Unmarshal([]byte(content), &items) == nil {
			l.isCut = false
			for i, o := range items {
				if !yield(i+1, o) {
					return
				}
			}
			return
		}
		number, started := 0, false
		for line := range strings.Lines(content) {
			number++
			var o object
			if line = strings.Trim(line, " \t\n,"); json.Unmarshal([]byte(line), &o) == nil {
				if started = true; !yield(number, o) {
					return
				}
			} else if line != "" && (started || line[0] == '{') {
				l.skipped.add(number)
			}
		}
	}
}

// cellText writes a JSON value as a table would hold it. Numbers keep all
// their digits, and the keys of objects are sorted.
func cellText(raw json.RawMessage) string {
	if !bytes.ContainsAny(raw[:1], `"[{n`) {
		return string(raw)
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil || value == nil {
		return ""
	}
	if text, ok := value.(string); ok {
		return text
	}
	sorted, _ := json.Marshal(value)
	return string(sorted)
}

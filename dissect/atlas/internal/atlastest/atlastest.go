// Package atlastest compares field trees with the sample captures' records.
package atlastest

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

// Record is one message of a sample capture.
type Record struct {
	Dir string // c2s or s2c
	Msg any
}

// Records reads a file such as "atlas/xml/expected.jsonl", keeping ints and
// floats apart.
func Records(t testing.TB, name string) (records []Record) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(prototest.File(t, name)))
	for decoder.UseNumber(); decoder.More(); {
		var r Record
		if err := decoder.Decode(&r); err != nil {
			t.Fatal(err)
		}
		records = append(records, Record{r.Dir, withNumbers(r.Msg)})
	}
	return records
}

func withNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if strings.ContainsAny(value.String(), ".eE") {
			number, _ := value.Float64()
			return number
		}
		number, _ := value.Int64()
		return number
	case []any:
		for i := range value {
			value[i] = withNumbers(value[i])
		}
	case map[string]any:
		if text, ok := value["$float"].(string); ok {
			number, _ := strconv.ParseFloat(text, 64)
			return number
		}
		for key := range value {
			value[key] = withNumbers(value[key])
		}
	}
	return value
}

// Plain returns a field as the maps, lists and scalars of a Record.
func Plain(field dissect.Field) any {
	switch field.Form {
	case dissect.List:
		items := []any{}
		for _, child := range field.Children {
			items = append(items, Plain(child))
		}
		return items
	case dissect.Group, dissect.OpenGroup:
		members := map[string]any{}
		for _, child := range field.Children {
			members[child.Name] = Plain(child)
		}
		return members
	}
	if number, ok := field.Value.(uint64); ok {
		return int64(number)
	}
	return field.Value
}

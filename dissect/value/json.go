package value

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

var jsonOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

type jsonSource struct {
	jsontext.Decoder
	buffer bytes.Buffer // which the Decoder reads in place
}

// ReadJSON is [Builder.ReadJSON] for a tree that lives on.
func ReadJSON(data []byte) (Value, error) { return new(Builder).ReadJSON(data) }

// ReadJSON reads the JSON value at the start of data. Its End says where that
// stops. After an error it returns what could be read up to there.
func (b *Builder) ReadJSON(data []byte) (Value, error) {
	if b.json == nil {
		b.json = new(jsonSource)
	}
	b.json.buffer = *bytes.NewBuffer(data)
	b.json.Reset(&b.json.buffer, jsonOptions...)
	count := b.count
	err := b.jsonValue("")
	return b.root(count, int(b.json.InputOffset())), err
}

func (b *Builder) jsonValue(name string) error {
	kind := Number
	switch b.json.PeekKind() {
	case '[':
		return b.jsonBranch(List, name, ']')
	case '{':
		return b.jsonBranch(Map, name, '}')
	case 'n':
		kind = Null
	case 't', 'f':
		kind = Bool
	case '"':
		kind = String
	}
	raw, err := b.json.ReadValue()
	if err != nil {
		return err
	}
	end := int(b.json.InputOffset())
	b.Add(kind, name, b.jsonText(raw), end-len(raw), end)
	return nil
}

func (b *Builder) jsonText(raw jsontext.Value) string {
	switch {
	case raw[0] == 'n':
		return ""
	case raw[0] != '"':
		return b.keep(raw)
	case bytes.IndexByte(raw, '\\') < 0:
		return b.keep(raw[1 : len(raw)-1])
	}
	start := len(b.Bytes)
	b.Bytes, _ = jsontext.AppendUnquote(b.Bytes, raw) // it replaces what is not UTF-8
	return b.TextFrom(start)
}

func (b *Builder) jsonBranch(kind Kind, name string, closer jsontext.Kind) error {
	if b.depth == MaxDepth {
		return errTooDeep
	}
	if _, err := b.json.ReadToken(); err != nil {
		return err
	}
	b.Open(kind, name, int(b.json.InputOffset())-1)
	for b.json.PeekKind() != closer {
		key := ""
		if kind == Map {
			raw, err := b.json.ReadValue()
			if err != nil {
				return err
			}
			key = b.jsonText(raw)
		}
		if err := b.jsonValue(key); err != nil {
			return err
		}
	}
	_, err := b.json.ReadToken()
	b.Close(int(b.json.InputOffset()))
	return err
}

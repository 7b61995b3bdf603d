package value

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// ReadJSON reads the JSON value at the start of data. Its End says where that
// stops. After an error it returns what could be read up to there.
func ReadJSON(data []byte) (Value, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return jsonReader{decoder, data}.value()
}

type jsonReader struct {
	*jsontext.Decoder
	data []byte
}

func (r jsonReader) value() (Value, error) {
	before := r.data[r.InputOffset():]
	v := Value{Start: len(r.data) - len(bytes.TrimLeft(before, " \t\r\n,:"))}
	token, err := r.ReadToken()
	if err != nil {
		return Value{}, err
	}
	switch token.Kind() {
	case 'n':
		v.Kind = Null
	case 't', 'f':
		v.Kind, v.Text = Bool, token.String()
	case '0':
		v.Kind, v.Text = Number, token.String()
	case '"':
		v.Kind, v.Text = String, token.String()
	case '[':
		v.Kind = List
		err = r.items(&v, ']')
	case '{':
		v.Kind = Map
		err = r.items(&v, '}')
	}
	v.End = int(r.InputOffset())
	return v, err
}

func (r jsonReader) items(branch *Value, end jsontext.Kind) error {
	if r.StackDepth() > MaxDepth {
		return fmt.Errorf("values nest over %d deep", MaxDepth)
	}
	for r.PeekKind() != end {
		name := ""
		if branch.Kind == Map {
			key, err := r.ReadToken()
			if err != nil {
				return err
			}
			name = key.String()
		}
		item, err := r.value()
		if item.Exists() {
			branch.Items = append(branch.Items, item.Named(name))
		}
		if err != nil {
			return err
		}
	}
	_, err := r.ReadToken()
	return err
}

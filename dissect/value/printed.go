package value

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxItems is how many items ReadPrinted takes in one branch.
const maxItems = 16_000_000

// ErrTooLarge means that a branch has too many items.
var ErrTooLarge = errors.New("a list or an object has over 16,000,000 items, which is the limit")

// ReadPrinted reads the value at the start of text as programs print theirs:
// JSON, also with NaN or a last comma; Rust's {:?} and {:#?}; Python's repr; a
// C# record; a Godot dictionary. Its End says where it stops. After an error it
// returns what could be read up to there. The tree shares the memory of text,
// and its large parts are folded: see [Value.Unfold].
func ReadPrinted(text string) (Value, error) {
	r := printedReader{text: text, stack: make([]Value, 0, 8)}
	return r.value(0)
}

type printedReader struct {
	text   string
	at     int
	offset int     // of text, within that of the whole tree
	stack  []Value // the items of the branches that are open
	angles int     // how many of those began with <, as C#'s vectors do
	count  int     // of the values that have been kept
	folds  int     // how many of the open branches are folded
}

// peek skips white space and returns the next byte, or 0 at the end.
func (r *printedReader) peek() byte {
	for ; r.at < len(r.text); r.at++ {
		if c := r.text[r.at]; c > ' ' {
			return c
		}
	}
	return 0
}

func (r *printedReader) value(depth int) (v Value, err error) {
	c := r.peek()
	start := r.at
	if (c == '&' || c == '^') && strings.HasPrefix(r.text[start+1:], `"`) { // Godot's names and paths
		c, r.at = '"', start+1
	}
	switch c {
	case 0:
		return Value{}, io.ErrUnexpectedEOF
	case '"', '\'':
		v.Kind = String
		v.Text, err = r.quoted()
	case '{', '[', '(', '<':
		v, err = r.branch(depth)
	default:
		v, err = r.wordOrTyped(depth)
	}
	v.Start, v.End = r.offset+start, r.offset+r.at
	return v, err
}

func (r *printedReader) quoted() (string, error) {
	start, quote, isPlain := r.at, r.text[r.at], true
	for i := start + 1; i < len(r.text) && r.text[i] != '\n'; i++ {
		switch r.text[i] {
		case '\\':
			i, isPlain = i+1, false
		case quote:
			r.at = i + 1
			if isPlain {
				return r.text[start+1 : i], nil
			}
			return unescape(r.text[start:r.at]), nil
		}
	}
	return "", errors.New("a quote is not closed")
}

func unescape(quoted string) string {
	if text, err := jsontext.AppendUnquote(nil, quoted); err == nil {
		return string(text)
	}
	if text, err := strconv.Unquote(quoted); err == nil {
		return text
	}
	return quoted[1 : len(quoted)-1]
}

var endsWord = [256]bool{',': true, '\n': true, '"': true, '{': true, '}': true, '[': true, ']': true, '(': true, ')': true}

// wordOrTyped reads text without quotes, and the branch whose type it may name.
func (r *printedReader) wordOrTyped(depth int) (Value, error) {
	start := r.at
	for r.at < len(r.text) && !endsWord[r.text[r.at]] && (r.text[r.at] != '>' || r.angles == 0) {
		r.at++
	}
	word := strings.TrimSpace(r.text[start:r.at])
	if r.at < len(r.text) && (r.text[r.at] == '{' || r.text[r.at] == '(' || r.text[r.at] == '[') {
		v, err := r.branch(depth)
		v.Text = word
		if IsNumber(r.text[start:r.at]) { // -nan(ind)
			v = Value{Kind: Number, Text: r.text[start:r.at]}
		}
		return v, err
	}
	switch {
	case word == "":
		return Value{}, fmt.Errorf("a value is missing before %.1q", r.text[r.at:])
	case word == "true" || word == "false":
		return Value{Kind: Bool, Text: word}, nil
	case word == "null":
		return Value{Kind: Null}, nil
	case IsNumber(word):
		return Value{Kind: Number, Text: word}, nil
	}
	return OfString(word), nil
}

// key reads a name and the : or = behind it, if they come next.
func (r *printedReader) key() (name string, ok bool) {
	start := r.at
	if c := r.text[start]; c == '"' || c == '\'' {
		name, _ = r.quoted()
	} else {
		for r.at < len(r.text) && !endsWord[r.text[r.at]] && r.text[r.at] != ':' && r.text[r.at] != '=' {
			r.at++
		}
		name = strings.TrimSpace(r.text[start:r.at])
	}
	if c := r.peek(); c != ':' && c != '=' || strings.HasPrefix(r.text[r.at:], "::") {
		r.at = start
		return "", false
	}
	if strings.HasPrefix(r.text[r.at:], "=>") {
		r.at++
	}
	r.at++
	return name, true
}

func (r *printedReader) branch(depth int) (Value, error) {
	if depth >= MaxDepth {
		return Value{}, errTooDeep
	}
	start, base, kept, length := r.at, len(r.stack), r.count, 0
	isFolded := r.folds > 0 || r.count > mostUnfolded
	if isFolded {
		r.folds++
	}
	hasKeys, err := r.items(depth, func(item Value) bool {
		length++
		switch {
		case isFolded:
		case length > longestBranch:
			isFolded, r.folds = true, r.folds+1
		default:
			r.stack = append(r.stack, item)
		}
		return length <= maxItems
	})
	v := Value{Kind: List}
	if hasKeys || r.text[start] == '{' && length == 0 {
		v.Kind = Map
	}
	v.MayBeSet = v.Kind == List && r.text[start] == '{'
	if isFolded {
		r.folds, r.count = r.folds-1, kept
	}
	switch {
	case !isFolded:
		v.Items = slices.Clone(r.stack[base:])
	case r.folds == 0 && length > 0:
		v.Items = []Value{{Kind: unread, Text: r.text[start:r.at], Start: r.offset + start, End: length}}
	}
	r.stack = r.stack[:base]
	return v, err
}

// items reads a branch from bracket to bracket. It fails with ErrTooLarge if take wants no more.
func (r *printedReader) items(depth int, take func(Value) bool) (hasKeys bool, err error) {
	closer := "}])>"[strings.IndexByte("{[(<", r.text[r.at])]
	r.at++
	if closer == '>' {
		r.angles++
		defer func() { r.angles-- }()
	}
	for {
		switch r.peek() {
		case 0:
			return hasKeys, io.ErrUnexpectedEOF
		case closer:
			r.at++
			return hasKeys, nil
		}
		r.count++
		name, isKeyed := r.key()
		hasKeys = hasKeys || isKeyed
		item, err := r.value(depth + 1)
		if item.Exists() && !take(item.Named(name)) {
			return hasKeys, ErrTooLarge
		}
		if err != nil {
			return hasKeys, err
		}
		end := r.at
		if c := r.peek(); c == ',' {
			r.at++
		} else if c != closer && c != 0 && !strings.Contains(r.text[end:r.at], "\n") {
			return hasKeys, fmt.Errorf("a comma is missing before %.1q", r.text[r.at:])
		}
	}
}

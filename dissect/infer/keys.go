package infer

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/value"
)

var encodings = []struct {
	name string
	read func([]byte) (value.Value, error)
}{{"json", value.ReadJSON}, {"msgpack", value.ReadMessagePack}}

// A key or a kind from the wire goes into a description only if it is a plain word.
var (
	plainKey  = regexp.MustCompile(`^[A-Za-z_]\w{0,31}$`)
	plainKind = regexp.MustCompile(`^[\w.:/-]{1,32}$`)
	tickKey   = regexp.MustCompile(`(?i)tick|frame|turn|step`)
)

// keyedKind is the messages of one kind, where they are JSON or MessagePack.
type keyedKind struct {
	name, when string
	messages   []*message
	*table
	keys     tally[string] // the rows that have each
	counters []*counter
	roles
	turns *turnList
}

// keyedReading is what messages of named values show.
type keyedReading struct {
	kindKey string
	kinds   []*keyedKind // the commonest first
}

// readKeys fills in the document if nearly all messages are nested data, after any length.
func readKeys(d *document, messages []*message, frames *framing) bool {
	const looks = 32
	skip := 0
	if frames != nil {
		skip = frames.end()
	}
	for _, encoding := range encodings {
		if tried := spread(messages, looks); 10*len(decode(tried, skip, encoding.read)) < 9*len(tried) {
			continue
		}
		d.Messages = len(messages)
		d.settings = append(d.settings, line{"encoding: " + encoding.name, note(certain, "the messages parse")})
		if frames != nil {
			frames.describeAlone(d)
		}
		newKeyedReading(decode(messages, skip, encoding.read)).describe(d)
		return true
	}
	return false
}

func decode(messages []*message, skip int, read func([]byte) (value.Value, error)) (decoded []*message) {
	for _, m := range messages {
		data := m.data[min(skip, len(m.data)):]
		tree, err := read(data)
		if err == nil && tree.IsBranch() && len(tree.Items) > 0 && strings.TrimSpace(string(data[tree.End:])) == "" {
			with := *m
			with.tree = &tree
			decoded = append(decoded, &with)
		}
	}
	return decoded
}

// describeAlone writes a header that holds nothing but the length.
func (f *framing) describeAlone(d *document) {
	if f.offset > 0 {
		d.header = []*field{sizedField(span{0, f.offset}, "_")}
	}
	if f.size > 0 {
		length := lengthField(f.span, f.uncounted, d.Messages)
		length.order, d.header = &f.order, append(d.header, length)
	}
	f.describe(d)
}

// member returns what a dotted key leads to. The items of a list go by their numbers.
func (m *message) member(key string) value.Value {
	v := *m.tree
	for name := range strings.SplitSeq(key, ".") {
		if v.Kind != value.List {
			v = v.Get(name)
		} else if i, err := strconv.Atoi(name); err == nil && i < len(v.Items) {
			v = v.Items[i]
		} else {
			return value.Value{}
		}
	}
	return v
}

// countKeys counts the members of a message, and those of the maps in it.
func countKeys(keys tally[string], v value.Value, prefix string) {
	const mostKeys, mostItems, deepest = 128, 16, 2
	for i, item := range v.Items {
		name := item.Name
		if v.Kind == value.List {
			name = strconv.Itoa(i)
		}
		isUsable := v.Kind == value.List && i < mostItems || plainKey.MatchString(name) && !dissect.SecrecyOf(name).Hides(&item)
		if !isUsable || len(keys) >= mostKeys && keys[prefix+name] == 0 {
			continue
		}
		keys[prefix+name]++
		if item.Kind == value.Map && strings.Count(prefix, ".") < deepest {
			countKeys(keys, item, prefix+name+".")
		}
	}
}

func keysOf(messages []*message) tally[string] {
	keys := tally[string]{}
	for _, m := range messages {
		countKeys(keys, *m.tree, "")
	}
	return keys
}

// shape lists the names at the top of a message.
func (m *message) shape() string {
	if m.tree.Kind == value.List {
		return strconv.Itoa(len(m.tree.Items))
	}
	var names []string
	for _, item := range m.tree.Items {
		if plainKey.MatchString(item.Name) {
			names = append(names, item.Name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// findKindKey returns the key whose few values best say which others a message has, or "".
func findKindKey(messages []*message) (best string) {
	shapes := make([]string, len(messages))
	for i, m := range messages {
		shapes[i] = m.shape()
	}
	least := math.Inf(1)
	keys := keysOf(messages)
	for _, key := range keys.keys() {
		if 20*keys[key] < 19*len(messages) {
			continue
		}
		kinds := map[string]tally[string]{}
		isText := true
		for i, m := range messages {
			v := m.member(key)
			if kinds[v.Text] == nil {
				kinds[v.Text] = tally[string]{}
			}
			kinds[v.Text][shapes[i]]++
			isText = isText && v.Kind != value.Number
			if len(kinds) > mostKinds {
				break
			}
		}
		cost := costOfShapes(kinds)
		// A number may as well be the player, unless it explains something.
		isKind := len(kinds) > 1 && len(kinds) <= mostKinds && (isText || cost < costOfShapes(map[string]tally[string]{"": tallyOf(shapes)})/2)
		if isKind && cost < least {
			best, least = key, cost
		}
	}
	return best
}

func tallyOf(items []string) tally[string] {
	t := tally[string]{}
	for _, item := range items {
		t[item]++
	}
	return t
}

// costOfShapes counts the messages that lack the commonest shape of their kind.
func costOfShapes(kinds map[string]tally[string]) (cost float64) {
	for _, shapes := range kinds {
		for _, shape := range shapes.ranked()[1:] {
			cost += float64(shapes[shape])
		}
	}
	return cost
}

func newKeyedReading(messages []*message) *keyedReading {
	r := &keyedReading{kindKey: findKindKey(messages)}
	byWhen := map[string]*keyedKind{}
	for _, m := range messages {
		name, when := r.kindOf(m)
		if when != "" && byWhen[when] == nil && len(byWhen) < mostKinds {
			byWhen[when] = &keyedKind{name: name, when: when}
			r.kinds = append(r.kinds, byWhen[when])
		}
		if k := byWhen[when]; k != nil {
			k.messages = append(k.messages, m)
		}
	}
	slices.SortStableFunc(r.kinds, func(a, b *keyedKind) int { return len(b.messages) - len(a.messages) })
	for _, k := range r.kinds {
		k.keys = keysOf(k.messages)
	}
	r.findRoles()
	return r
}

// kindOf returns a name for the message's kind and a test for it, or "" for none.
func (r *keyedReading) kindOf(m *message) (name, when string) {
	if r.kindKey == "" && m.tree.Kind == value.List {
		return "message", "count($) == " + m.shape()
	}
	if r.kindKey == "" {
		var tests []string
		for key := range strings.FieldsSeq(m.shape()) {
			tests = append(tests, "has("+reference(key)+")")
		}
		return "message", strings.Join(tests, " && ")
	}
	v := m.member(r.kindKey)
	switch {
	case !plainKind.MatchString(v.Text) || v.IsBranch():
		return "", ""
	case v.Kind != value.String:
		return "kind_" + strings.NewReplacer("-", "_", ".", "_").Replace(v.Text), reference(r.kindKey) + " == " + v.Text
	case plainKey.MatchString(v.Text):
		name = strings.ToLower(v.Text)
	}
	return cmp.Or(name, "message"), fmt.Sprintf("%s == %q", reference(r.kindKey), v.Text)
}

// reference names a member in a description, where a few words mean something else.
func reference(key string) string {
	first, _, _ := strings.Cut(key, ".")
	if !plainKey.MatchString(first) || slices.Contains(strings.Fields("index rest offset channel length sent received udp tcp and or xor not in true false null"), strings.ToLower(first)) {
		return "$." + key
	}
	return key
}

package infer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// document is a description that is ready to be written.
type document struct {
	Layout
	group []*flow // all that speak the protocol, read or not

	order           byteOrder
	settings        []line
	header, trailer []*field
	kinds           []messageKind
	hasSignature    bool // its content tells it from other traffic
}

// line is a line of YAML, with its evidence.
type line struct{ text, note string }

type messageKind struct {
	name, when string
	count      int
	fields     []*field
	remarks    []string // the evidence, where there are no fields to put it on
	roles      []role
}

// role is an input or a state, in the words of a description.
type role struct {
	name, player, tick string
	values             []string
	isNewestFirst      bool
	isWhole            bool // a list among the values is one tick's
	relayed, condition string
}

func (d *document) add(m messageKind, r *roles) {
	var taken []string
	for _, other := range d.kinds {
		taken = append(taken, other.name)
	}
	m.name = unusedName(m.name, append(taken, "other"))
	d.kinds = append(d.kinds, m)
	d.addFindings(m.name, r)
}

func (d *document) doubt(text string) {
	if !slices.Contains(d.Doubts, text) {
		d.Doubts = append(d.Doubts, text)
	}
}

// unframed describes a stream in which no messages were found.
func (d *document) unframed() *document {
	const rowBytes = 16
	d.settings = []line{{fmt.Sprint("size: ", rowBytes), note(unsure, "only so that the bytes can be looked at")}}
	d.kinds = []messageKind{{name: "bytes", fields: []*field{{name: "data", kind: "bytes"}}}}
	d.Doubts = []string{"Where one message ends and the next begins. No length near their start cuts the streams, so nothing has a role."}
	return d
}

func (d *document) layout(name string) *Layout {
	var text strings.Builder
	comment(&text, "", fmt.Sprintf("Inferred by tickshark from %d messages. Each comment says how sure a line is, and why.", d.Messages))
	if len(d.Doubts) > 0 {
		comment(&text, "", "What the captures did not tell:")
	}
	for _, doubt := range d.Doubts {
		comment(&text, "- ", doubt)
	}
	for _, section := range d.sections(name) {
		writeAligned(&text, section)
	}
	l := d.Layout
	l.Description = []byte(text.String())
	return &l
}

func comment(text *strings.Builder, bullet, words string) {
	const width = 96
	for i, row := range strings.Split(ansi.Wordwrap(words, width-len(bullet), ""), "\n") {
		if i > 0 {
			bullet = strings.Repeat(" ", len(bullet))
		}
		fmt.Fprintf(text, "# %s%s\n", bullet, row)
	}
}

func writeAligned(text *strings.Builder, lines []line) {
	const furthest = 44
	width := 0
	for _, l := range lines {
		if l.note != "" && len(l.text) <= furthest {
			width = max(width, len(l.text))
		}
	}
	text.WriteString("\n")
	for _, l := range lines {
		if l.note == "" {
			fmt.Fprintln(text, l.text)
		} else {
			fmt.Fprintf(text, "%-*s  # %s\n", width, l.text, l.note)
		}
	}
}

func (d *document) sections(name string) [][]line {
	first := d.Flows[0]
	transport := first.Transport.String()
	if !first.IsStream() {
		transport = cmp.Or(string(first.Over), transport)
	}
	top := []line{{text: "protocol: " + name}, {text: "transport: " + transport}}
	if !d.hasSignature {
		top = append(top, line{"port: " + oneOrList(d.ports()), "nothing in the packets tells them from other traffic"})
	}
	sections := [][]line{append(top, d.settings...)}
	if edges := slices.Concat(d.fieldLines("header", "", d.header), d.fieldLines("trailer", "", d.trailer)); len(edges) > 0 {
		sections = append(sections, edges)
	}
	kinds := []line{{text: "messages:"}}
	for _, m := range d.kinds {
		kinds = append(kinds, d.kindLines(m)...)
	}
	return append(sections, kinds)
}

func (d *document) kindLines(m messageKind) []line {
	lines := []line{{text: "  " + m.name + ":"}}
	if m.count > 0 {
		lines[0].note = fmt.Sprintf("%d seen", m.count)
	}
	if m.when != "" {
		lines = append(lines, line{text: "    when: " + m.when})
	}
	lines = append(lines, d.fieldLines("fields", "    ", m.fields)...)
	for _, remark := range m.remarks {
		lines = append(lines, line{text: "    # " + remark})
	}
	for _, r := range m.roles {
		lines = append(lines, line{text: "    " + r.String()})
	}
	if len(lines) == 1 {
		lines[0].text += " {}"
	}
	return lines
}

func (d *document) fieldLines(key, indent string, fields []*field) (lines []line) {
	for _, f := range fields {
		lines = append(lines, line{indent + "  " + f.name + ": " + d.definition(f), f.note})
	}
	if len(lines) == 0 {
		return nil
	}
	return slices.Insert(lines, 0, line{text: indent + key + ":"})
}

// definition returns what follows a field's name.
func (d *document) definition(f *field) string {
	keys := slices.Clone(f.keys)
	if f.members != nil {
		var members []string
		for _, m := range f.members {
			members = append(members, m.name+": "+quoted(d.definition(m)))
		}
		return "{" + strings.Join(append(keys, "fields: {"+strings.Join(members, ", ")+"}"), ", ") + "}"
	}
	kind := cmp.Or(f.kind, fmt.Sprintf("bytes[%d]", f.size))
	if f.isNumber {
		kind = fmt.Sprint("u", 8*f.size)
	}
	if f.isNumber && f.size > 1 && f.order != nil && *f.order != d.order {
		kind += either(*f.order == bigEndian, "be", "le")
	}
	if len(keys) == 0 {
		return kind
	}
	return "{" + strings.Join(slices.Insert(keys, 0, "type: "+quoted(kind)), ", ") + "}"
}

// quoted protects an expression inside braces.
func quoted(text string) string {
	if strings.ContainsAny(text, `,[]"`) {
		return "'" + text + "'"
	}
	return text
}

func oneOrList(items []string) string {
	if len(items) == 1 {
		return items[0]
	}
	return list(items)
}

func list(items []string) string { return "[" + strings.Join(items, ", ") + "]" }

func (r role) String() string {
	var keys []string
	add := func(key, value string) {
		if value != "" {
			keys = append(keys, key+": "+value)
		}
	}
	add("player", r.player)
	add("tick", r.tick)
	add("value", either(r.isWhole, list(r.values), oneOrList(r.values)))
	add("order", either(r.isNewestFirst, "newest-first", ""))
	add("if", r.condition)
	add("relayed", r.relayed)
	return r.name + ": {" + strings.Join(keys, ", ") + "}"
}

// ports returns few ports of which every flow has one: the commonest, and of equals the lowest.
func (d *document) ports() (ports []string) {
	const most = 16
	for left := slices.Clone(d.group); len(left) > 0 && len(ports) < most; {
		uses := tally[uint16]{}
		for _, f := range left {
			uses[f.Ends[0].Port()]++
			uses[f.Ends[1].Port()]++
		}
		port := uses.commonest()
		ports = append(ports, fmt.Sprint(port))
		left = slices.DeleteFunc(left, func(f *flow) bool { return f.Ends[0].Port() == port || f.Ends[1].Port() == port })
	}
	return ports
}

package infer

import (
	"fmt"
	"slices"
)

// describe turns the reading into a document.
func (r *reading) describe(d *document) {
	d.order = r.order
	d.settings = append(d.settings, line{text: "endian: " + either(r.order == bigEndian, "big", "little"), note: r.orderNote})
	claimed := r.headerClaims()
	var bodies []*body
	var players []*player
	for _, k := range r.kinds {
		b := &body{reading: r, kind: k, headerFields: &claimed}
		b.layOut()
		bodies = append(bodies, b)
		if b.playerField != nil {
			players = append(players, k.player)
		}
	}
	d.header = r.tile(r.all, span{0, r.header.size}, claimed)
	r.frame(d)
	d.hasSignature = r.markMagic(d.header) || r.guard != nil && r.guard.size > 1
	taken := nameFields(nil, d.header, d.trailer)
	hosts := relays(players)
	for _, b := range bodies {
		nameFields(taken, b.fields)
		d.add(messageKind{name: b.kindName(), when: b.when(), count: len(b.messages), fields: b.fields, roles: b.roleLines(hosts)}, &b.roles)
	}
	if r.split.offset != asOne {
		d.kinds = append(d.kinds, messageKind{name: "other", fields: []*field{{name: unusedName("data", taken), kind: "bytes", note: "any kind that was not seen"}}})
	}
	if r.strays > 0 {
		d.doubt(fmt.Sprintf("What %d messages are that end before the kind. They will be reported as malformed.", r.strays))
	}
	d.conclude()
}

func (r *reading) headerClaims() (claimed []*field) {
	if r.length != nil {
		length := *r.length
		claimed = append(claimed, &length)
	}
	if r.guard != nil && r.guard.offset >= 0 {
		claimed = append(claimed, r.guard.field(r.guarded))
	}
	if r.split.offset >= 0 {
		kind := &field{span: span{r.split.offset, 1}, name: "kind", isNumber: true, widest: 4}
		claimed = append(claimed, kind.noted(likely, "tells %d layouts apart", len(r.kinds)))
	}
	for _, c := range r.header.counters {
		f := explainCounter(r.all.table, c, r.header.counters)
		if slices.Contains(r.header.sequences, c) && f.name != "ack" {
			f.name, f.note = "sequence", note(certain, "one more in each message, of whatever kind")
		}
		claimed = append(claimed, f)
	}
	return claimed
}

// frame adds what cuts a stream into messages, and the trailer.
func (r *reading) frame(d *document) {
	if r.guard != nil && r.guard.offset < 0 {
		d.trailer = []*field{r.guard.field(r.guarded)}
	}
	if r.frames != nil {
		r.frames.describe(d)
	}
}

func (f *framing) describe(d *document) {
	if f.isVarint {
		d.header = slices.Insert(d.header, 0, (&field{name: "length", kind: "varint"}).noted(certain, "the size of all that follows it"))
	}
	size := line{text: "size: " + f.expression(), note: note(certain, "cuts the streams into %d messages", d.Messages)}
	if f.greeting > 0 {
		size.note += ", after a greeting"
	}
	d.settings = append(d.settings, size)
}

// markMagic checks a constant that starts the header, if it can hardly be a
// session's id, which the next match would not have.
func (r *reading) markMagic(header []*field) bool {
	if len(header) == 0 || header[0].name != "constant" || !header[0].isNumber || r.frames != nil {
		return false
	}
	f, data := header[0], header[0].of(r.all.rows[0].data)
	if f.size != 2 && (f.size != 4 || !every(data, isLetter)) {
		f.note += "; a magic number, or the id of this match"
		return false
	}
	f.name, f.keys = "magic", []string{fmt.Sprintf("is: %#x", r.order.read(data))}
	f.noted(likely, "starts all %d messages", len(r.messages))
	return true
}

func (b *body) kindName() string {
	isFirst := func(l lane) bool {
		i := slices.IndexFunc(b.envelope.all.lanes, func(other lane) bool { return other.path == l.path })
		return b.envelope.all.rows[b.envelope.all.lanes[i].start] == b.rows[l.start]
	}
	switch {
	case b.input != nil:
		return "input"
	case b.state != nil:
		return "sync"
	case b.split.offset == asOne:
		return "message"
	case b.split.offset == bySize:
		return fmt.Sprint("size_", b.id)
	case len(b.rows) < fewestToGeneralise && every(b.lanes, isFirst):
		return "hello"
	}
	return fmt.Sprint("kind_", b.id)
}

func (b *body) when() string {
	switch b.split.offset {
	case asOne:
		return ""
	case bySize:
		return fmt.Sprint("rest == ", b.id-b.header.size)
	}
	return fmt.Sprint("kind == ", b.id)
}

// nameFields numbers the fields whose names are taken, and returns the names in use.
func nameFields(taken []string, lists ...[]*field) []string {
	taken = slices.Clone(taken)
	for _, f := range slices.Concat(lists...) {
		if f.name != "_" {
			f.name = unusedName(f.name, taken)
			taken = append(taken, f.name)
		}
	}
	return taken
}

func unusedName(base string, taken []string) string {
	name := base
	for n := 2; slices.Contains(taken, name); n++ {
		name = fmt.Sprint(base, "_", n)
	}
	return name
}

package infer

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
)

// body lays out the fields of one kind of message.
type body struct {
	*reading
	*kind
	// headerFields and claimed are the fields that have a meaning. fields is all of the kind's, in order.
	headerFields    *[]*field
	claimed, fields []*field

	playerField, countField, inputTick, stateTick, stateField *field
	list                                                      *field
	values                                                    []*field // of the input
}

// claim adds a field to the header or the body. It returns the field that is
// there already, if one is.
func (b *body) claim(f *field) *field {
	list := &b.claimed
	if f.isIn(b.header.size) {
		list = b.headerFields
	}
	if i := slices.IndexFunc(*list, func(other *field) bool { return b.overlap(other.span, f.span) }); i >= 0 {
		return (*list)[i]
	}
	*list = append(*list, f)
	return f
}

func (b *body) claimTick(c *counter, name, evidence string) *field {
	f := b.claim(counterField(cmp.Or(c.of, c)))
	if f != b.inputTick {
		f.name, f.note = name, evidence
	}
	return f
}

func (b *body) layOut() {
	hasRole := b.input != nil || b.state != nil
	if hasRole && b.player.isField() {
		b.playerField = b.claim(&field{span: b.player.span, name: "player", isNumber: true, widest: 4, note: b.player.evidence()})
	}
	if b.input != nil {
		b.claimInput()
	}
	if b.state != nil && b.optional == nil {
		b.stateTick = b.claimTick(b.state.tick, b.stateTickName(), stateTickEvidence)
		b.stateField = b.claim(b.state.field())
	}
	middle, start, suffix := b.middle()
	for _, c := range b.counters {
		if b.isBody(c.span) && len(b.rows) >= fewestToGeneralise {
			b.claim(explainCounter(b.table, c, b.counters))
		}
	}
	b.fields = b.tile(b.columns, span{b.header.size, start - b.header.size}, b.claimed)
	if middle != nil {
		b.fields = append(b.fields, middle)
	}
	back := span{-suffix, suffix}
	if b.isFixed() {
		back = back.within(b.usual)
	}
	b.fields = append(b.fields, b.tile(b.columns, back, b.claimed)...)
	if b.optional != nil && b.state != nil {
		b.layOutOptional()
	}
}

func (b *body) stateTickName() string {
	if b.input != nil || b.state.tick.isIn(b.header.size) && b.lead() != nil {
		return "checked"
	}
	return "tick"
}

func (b *body) claimInput() {
	in := b.input
	if !in.holdsTick() {
		b.inputTick = b.claimTick(in.tick, "tick", in.tickEvidence(b.table))
	}
	for _, part := range in.parts {
		f := sizedField(part, "input")
		f.note = in.evidence()
		b.values = append(b.values, b.claim(f))
	}
	if in.window != nil {
		b.claimCount(in.window)
	}
}

// claimCount claims the field that counts a window's items, if it comes before them.
func (b *body) claimCount(w *window) {
	f := &field{name: "count", isNumber: true, widest: 4}
	if c := b.count; c != nil && c.offset >= 0 && c.unit == w.item && c.base == w.start+w.suffix && c.longer == 0 {
		f.span = c.span
		if b.claim(f.noted(certain, "gives the size of all %d messages", len(b.rows))) == f {
			b.countField = f
		}
	}
}

// middle returns the field whose size may vary, if any, with where it starts and what follows it.
func (b *body) middle() (f *field, start, suffix int) {
	if b.input != nil && b.input.window != nil {
		return b.listField(), b.input.window.start, b.input.window.suffix
	}
	start = b.header.size
	for _, c := range b.claimed {
		start, suffix = max(start, c.end()), max(suffix, -c.offset)
	}
	hasRole := len(b.claimed) > 0 || b.input != nil
	if text := findLastText(b.columns, start); text != nil && suffix == 0 && b.input == nil {
		return text, text.offset, 0
	}
	f = (&field{name: "data", kind: "bytes"}).noted(unsure, "the messages have %d to %d bytes", b.shortest, b.longest)
	switch {
	case b.isFixed() && (hasRole || len(b.rows) >= fewestToGeneralise):
		return nil, b.shortest, 0
	case b.isFixed():
		return f.noted(unsure, "its size is %d in the few messages seen", b.shortest-start), start, 0
	case b.input != nil:
		f.name, f.note = "more", note(likely, "some inputs are longer")
		b.values = append(b.values, f)
	case suffix == 0 && len(b.rows) >= fewestToGeneralise:
		for _, c := range b.counters {
			start = max(start, c.end())
		}
	}
	for _, c := range b.claimed { // a number that ends the known part may have upper bytes in the rest
		wide := b.widened(b.columns, c, func(s span) bool {
			return s.offset >= start && s.end() <= b.shortest-suffix || s.offset < 0 && s.end() <= -suffix
		})
		start, suffix = max(start, wide.end()), max(suffix, -wide.offset)
	}
	if suffix > 0 {
		f.keys = []string{fmt.Sprint("size: rest - ", suffix)}
	}
	return f, start, suffix
}

func (b *body) listField() *field {
	in, w := b.input, b.input.window
	item := span{w.start, w.item}
	b.list = sizedField(item, "inputs")
	b.list.note = in.evidence()
	b.values = []*field{b.list}
	if !in.holdsTick() {
		return b.list
	}
	b.inputTick = counterField(in.tick)
	b.inputTick.name, b.values = "tick", nil
	b.inputTick.span = b.widened(b.columns, b.inputTick, item.covers)
	before, after := span{item.offset, b.inputTick.offset - item.offset}, span{b.inputTick.end(), item.end() - b.inputTick.end()}
	for _, f := range []*field{sizedField(before, "lead"), b.inputTick, sizedField(after, "pad")} {
		if f.size > 0 {
			b.list.members = append(b.list.members, f)
		}
		if f.size > 0 && f != b.inputTick {
			b.values = append(b.values, f)
		}
	}
	return b.list
}

// layOutOptional adds the end that only some messages have.
func (b *body) layOutOptional() {
	end := b.optional
	part := span{-end.size, end.size}
	if end.isFixed() {
		part = part.within(end.usual)
	}
	b.stateField = b.state.field()
	claimed := []*field{b.stateField}
	if end.holds(b.state.tick.span) {
		b.stateTick = counterField(b.state.tick)
		b.stateTick.name, b.stateTick.note = "checked", stateTickEvidence
		claimed = append(claimed, b.stateTick)
	} else {
		b.stateTick = b.claim(counterField(b.state.tick))
	}
	for _, f := range b.tile(end.columns, part, claimed) {
		f.keys = append(f.keys, "if: rest > 0")
		b.fields = append(b.fields, f)
	}
}

// repeat returns the number of a window's items, in a description.
func (b *body) repeat() string {
	switch w := b.input.window; {
	case b.countField != nil:
		return b.countField.name
	case b.isFixed():
		return fmt.Sprint(w.length(b.rows[0]))
	case w.suffix == 0:
		return "rest"
	case w.item == 1:
		return fmt.Sprint("rest - ", w.suffix)
	default:
		return fmt.Sprintf("(rest - %d) / %d", w.suffix, w.item)
	}
}

// farTick returns the tick at the other end of the window, which lies above or below the given one.
func (b *body) farTick(isAbove bool) string {
	switch {
	case b.countField != nil:
		return farTick(b.inputTick.name, b.countField.name, isAbove)
	case b.isFixed():
		return fmt.Sprint(b.inputTick.name, either(isAbove, " + ", " - "), b.input.window.length(b.rows[0])-1)
	}
	return farTick(b.inputTick.name, "count("+b.list.name+")", isAbove)
}

func farTick(tick, length string, isAbove bool) string {
	return fmt.Sprintf(either(isAbove, "%s + %s - 1", "%s - %s + 1"), tick, length)
}

// roleLines words the roles, once the fields have their names.
func (b *body) roleLines(relays map[netip.AddrPort]bool) (lines []role) {
	var common role
	if b.playerField != nil {
		common = role{player: b.playerField.name, relayed: relayed(b.table, relays)}
	}
	if b.input != nil {
		lines = append(lines, b.inputRole(common))
	}
	if b.state != nil {
		line := common
		line.name, line.tick, line.values = "state", b.stateTick.name, []string{b.stateField.name}
		switch {
		case b.state.tick.of != nil:
			line.tick = b.farTick(true)
		case b.input != nil && b.input.holdsTick() && b.state.tick == b.input.tick:
			line.tick = b.list.name + ".tick"
		}
		if b.state.zeros > 0 {
			line.condition = b.stateField.name + " != 0"
		}
		lines = append(lines, line)
	}
	return lines
}

func (b *body) inputRole(line role) role {
	prefix := ""
	if b.input.holdsTick() {
		prefix = b.list.name + "."
	}
	line.name, line.tick = "input", prefix+b.inputTick.name
	for _, f := range b.values {
		line.values = append(line.values, prefix+f.name)
	}
	if w := b.input.window; w != nil {
		b.list.keys = append(b.list.keys, "repeat: "+b.repeat())
		line.isNewestFirst = w.isNewestFirst && prefix == ""
		if w.isTickOfLast {
			line.tick = b.farTick(w.isNewestFirst)
		}
	}
	return line
}

func (s *state) field() *field {
	f := sizedField(s.span, "checksum")
	f.note = s.evidence()
	if f.isNumber {
		f.keys = []string{"format: hex"}
	}
	return f
}

package infer

import (
	"cmp"
	"slices"
)

// reading is what one way of sorting the messages into kinds shows.
type reading struct {
	*envelope
	split     split
	order     byteOrder
	orderNote string
	header    header
	kinds     []*kind // the commonest first
	strays    int     // messages too short to have a kind
}

// kind is the messages of one layout.
type kind struct {
	id       int
	messages []*message // in the order of their captures
	columns             // the same in lanes, without the optional end
	counters []*counter
	count    *relation
	optional *optionalEnd
	roles
}

// roles is what a kind of message gives diff to compare.
type roles struct {
	player *player
	input  *input
	state  *state
}

// optionalEnd is a checksum that rides at the end of some of a kind's messages.
type optionalEnd struct {
	columns // of those messages, whole
	size    int
}

func (e *envelope) read(s split) *reading {
	whole := *e
	r := &reading{envelope: &whole, split: s}
	byID := map[int]*kind{}
	var kept []*message
	for _, m := range e.messages {
		id, ok := s.of(m)
		if !ok {
			r.strays++
			continue
		}
		if byID[id] == nil {
			byID[id] = &kind{id: id}
			r.kinds = append(r.kinds, byID[id])
		}
		byID[id].messages, kept = append(byID[id].messages, m), append(kept, m)
	}
	if r.strays > 0 {
		r.messages, r.all = kept, newTable(kept, nil).columns()
		r.counters = findCounters(r.all)
	}
	slices.SortFunc(r.kinds, func(a, b *kind) int { return cmp.Or(len(b.messages)-len(a.messages), a.id-b.id) })
	for _, k := range r.kinds {
		k.lay(k.messages, nil)
	}
	r.findOrder()
	r.header = r.findHeader(s)
	r.findRoles()
	return r
}

// lay sorts the messages into lanes.
func (k *kind) lay(messages []*message, p *player) {
	k.player, k.columns = p, newTable(messages, p.reader()).columns()
	k.counters = findCounters(k.columns)
}

func (r *reading) firstState() (first *state) {
	for _, k := range r.kinds {
		first = cmp.Or(first, k.state)
	}
	return first
}

func (r *reading) hasState() bool { return r.firstState() != nil }

// lead returns the kind whose inputs are surest, or nil.
func (r *reading) lead() (lead *kind) {
	for _, k := range r.kinds {
		if k.input != nil && (lead == nil || k.input.window != nil && lead.input.window == nil) {
			lead = k
		}
	}
	return lead
}

func (r *reading) merit() int {
	merit := count(r.hasState())
	if lead := r.lead(); lead != nil {
		merit += 2 + 2*count(lead.input.window != nil)
	}
	return merit
}

func (r *reading) findRoles() {
	const rarestInputs = 20 // one message in so many
	for _, k := range r.kinds {
		k.count = findCount(k.columns, r.isBody)
		if len(k.messages)*rarestInputs >= len(r.messages) {
			r.findInput(k)
		}
	}
	lead := r.lead()
	for _, k := range r.kinds {
		if k.input == nil {
			r.findLoneState(k, lead)
		}
	}
	r.dropDoubtful()
	for _, k := range r.kinds {
		if in := k.input; in != nil && in.window != nil && k.isFixed() && !in.holdsTick() {
			in.anchorFixed(in.window.length(k.rows[0]), r.firstState())
		}
	}
}

// isBody reports whether a span lies past the header.
func (r *reading) isBody(s span) bool { return !s.isIn(r.header.size) }

// ticks returns the counters that may be ticks.
func (r *reading) ticks(t *table, counters []*counter) []*counter {
	return slices.DeleteFunc(slices.Clone(counters), func(c *counter) bool {
		isSequence := slices.ContainsFunc(r.header.sequences, func(s *counter) bool { return t.overlap(s.span, c.span) })
		return c.unit != 0 || isSequence || r.split.offset < 0 && c.hasStrays() || !r.isFree(c.span)
	})
}

// outside returns a test for the spans of the body that touch none of these.
func (r *reading) outside(t *table, counters []*counter, taken ...span) func(span) bool {
	taken = append(spansOf(counters), taken...)
	return func(s span) bool {
		touches := func(other span) bool { return t.overlap(s, other) }
		return r.isBody(s.within(t.usual)) && !slices.ContainsFunc(taken, touches)
	}
}

// findInput tries each field that may name the player, until the inputs make sense.
func (r *reading) findInput(k *kind) {
	plain := *k
	for _, p := range r.playersOf(k) {
		*k = plain
		if p != nil {
			k.lay(k.messages, p)
		}
		cut := *k
		r.readInput(k)
		if (k.input == nil || k.input.window == nil || k.state == nil) && r.splitOptionalEnd(&cut) {
			r.readInput(&cut)
			if cut.input != nil && (cut.input.window != nil || k.input == nil || k.input.window == nil) {
				*k = cut
			}
		}
		if k.input != nil && p.isBorneOutBy(k.input) {
			return
		}
	}
	*k = plain
}

// splitOptionalEnd cuts off what only some messages end with, if it holds a checksum.
func (r *reading) splitOptionalEnd(k *kind) bool {
	isLonger, size := func(m *message) bool { return len(m.data) > k.shortest }, k.longest-k.shortest
	switch {
	case len(k.sizes) == 2:
	case k.count != nil && k.count.longer > 0:
		isLonger, size = func(m *message) bool { return len(m.data) > k.count.base+k.count.unit*int(m.at(k.count.offset)) }, k.count.extra
	default:
		return false
	}
	var longer, cut []*message
	for _, m := range k.messages {
		short := *m
		if isLonger(m) && len(m.data)-size <= r.header.size {
			return false
		}
		if isLonger(m) {
			longer, short.data = append(longer, m), m.data[:len(m.data)-size]
		}
		cut = append(cut, &short)
	}
	end := &optionalEnd{newTable(longer, k.player.reader()).columns(), size}
	counters := findCounters(end.columns)
	isFree := r.outside(end.table, counters)
	states := findStates(end.columns, r.ticks(end.table, counters), func(s span) bool { return isFree(s) && end.holds(s) }, r.header.size)
	if len(states) == 0 {
		return false
	}
	k.lay(cut, k.player)
	k.count = findCount(k.columns, r.isBody)
	for _, s := range states {
		if end.holds(s.tick.span) || slices.ContainsFunc(k.counters, func(c *counter) bool { return c.offset >= 0 && c.overlaps(s.tick.span) }) {
			k.optional, k.state = end, s
			return true
		}
	}
	return false
}

func (e *optionalEnd) holds(s span) bool {
	return (s.offset < 0 || e.isFixed()) && s.within(e.usual).offset >= e.usual-e.size
}

// readInput finds a kind's input, and any checksum that rides with it.
func (r *reading) readInput(k *kind) {
	ticks := r.ticks(k.table, k.counters)
	taken := k.player.spans()
	var states []*state
	var stateTick *counter
	if k.optional == nil {
		states = findStates(k.columns, ticks, r.outside(k.table, k.counters, taken...), r.header.size)
	}
	if len(states) > 0 {
		taken, stateTick = append(taken, states[0].span), states[0].tick
	}
	search := windowSearch{columns: k.columns, from: r.header.size, taken: append(spansOf(k.counters), taken...), order: r.order, count: k.count}
	windows := slices.DeleteFunc(search.find(ticks), func(in *input) bool {
		return k.player.isField() && !in.window.leaves(k.table, k.player.span)
	})
	k.input = bestInput(k.table, windows, stateTick, r.header.size)
	if k.input != nil {
		r.besideWindow(k, states)
		return
	}
	for _, c := range k.counters {
		taken = append(taken, r.widened(k.columns, counterField(c), r.outside(k.table, nil, search.taken...)))
	}
	singles := findSingles(k.columns, ticks, r.outside(k.table, nil, taken...), r.split.offset >= 0)
	k.input = bestInput(k.table, singles, stateTick, r.header.size)
	if len(states) > 0 {
		k.state = states[0]
	}
}

// besideWindow keeps the best checksum that a window leaves room for. Its tick
// may be that of the newest input, which no field holds.
func (r *reading) besideWindow(k *kind, states []*state) {
	in, w := k.input, k.input.window
	states = slices.DeleteFunc(states, func(s *state) bool {
		return !w.leaves(k.table, s.span) || !w.leaves(k.table, s.tick.span) && s.tick != in.tick
	})
	if len(states) == 0 && k.optional == nil && !k.isFixed() && w.isNewestFirst == w.isTickOfLast {
		isFree := r.outside(k.table, k.counters)
		states = findStates(k.columns, []*counter{in.newest(k.table)}, func(s span) bool { return isFree(s) && w.leaves(k.table, s) }, r.header.size)
	}
	if len(states) > 0 {
		k.state = states[0]
	}
}

// findLoneState looks for a checksum in a kind that has no inputs.
func (r *reading) findLoneState(k, lead *kind) {
	if lead != nil && lead.player != nil {
		k.lay(k.messages, lead.player.in(k.columns, r.outside(k.table, k.counters), r.header.size))
	}
	isFree := r.outside(k.table, k.counters, k.player.spans()...)
	if states := findStates(k.columns, r.ticks(k.table, k.counters), isFree, r.header.size); len(states) > 0 {
		k.state = states[0]
	}
}

// dropDoubtful takes back the roles that other traffic than a game's could have
// earned, and those that cannot be compared with the surest of their sort.
func (r *reading) dropDoubtful() {
	hasState := r.hasState()
	for _, k := range r.kinds {
		isUnproven := k.input != nil && k.input.window == nil && !hasState && !k.input.isPlayed()
		// Sizes that are each a small share may be one window's, and then its ticks would be misread.
		if isUnproven || r.split.offset == bySize && 3*len(k.messages) < 2*len(r.messages) {
			k.input = nil
		}
	}
	lead := r.lead()
	var firstState *state
	for _, k := range r.kinds {
		if k.input != nil && k != lead && !k.input.joins(lead.input) {
			k.input = nil
		}
		if k.state != nil && (lead == nil && k.state.isAnswer(k.stateColumns().table) || firstState != nil && firstState.size != k.state.size) {
			k.state = nil
		}
		firstState = cmp.Or(firstState, k.state)
	}
}

// stateColumns returns the rows in which the checksum was found.
func (k *kind) stateColumns() columns {
	if k.optional != nil {
		return k.optional.columns
	}
	return k.columns
}

package infer

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect/value"
)

func (r *keyedReading) findRoles() {
	var lead *input
	var players *player
	for _, k := range r.kinds {
		for _, p := range r.playersOf(k) {
			k.read(p, r.kindKey)
			if k.input != nil && p.isBorneOutBy(k.input) || k.input == nil && k.state != nil {
				break
			}
		}
		lead, players = cmp.Or(lead, k.input), cmp.Or(players, k.player)
	}
	hasState := false
	for _, k := range r.kinds {
		if k.input == nil && k.state == nil && players != nil {
			k.read(players.byPath(), r.kindKey)
		}
		if k.state != nil && lead == nil && k.state.isAnswer(k.table) {
			k.state = nil
		}
		hasState = hasState || k.state != nil
	}
	for _, k := range r.kinds {
		if in := k.input; in != nil && (in != lead && !in.joins(lead) || in.window == nil && !hasState && !in.isPlayed()) {
			k.input = nil
		}
	}
	r.findTurnLists()
}

// playersOf lists what may name a kind's player, and then nil.
func (r *keyedReading) playersOf(k *keyedKind) (found []*player) {
	t := newTable(k.messages, nil)
	for _, key := range k.keys.keys() {
		if p := r.playerIn(k, t, key); key != r.kindKey && p != nil && (p.isSeat() || p.takesTurns()) {
			found = append(found, p)
		}
	}
	slices.SortStableFunc(found, func(a, b *player) int { return count(b.isSeat()) - count(a.isSeat()) })
	return append(found[:min(len(found), 2)], nil)
}

// playerIn numbers the few values of a key. A client's own messages may lack
// the key, which a relay adds; they then have the value that a rare message of
// their flow gave.
func (r *keyedReading) playerIn(k *keyedKind, t *table, key string) *player {
	seats, seat := map[*flow]string{}, ""
	if k.keys[key] < len(k.messages) {
		seats, seat = r.seatsBy(key)
	}
	numbers, has, changes := map[string]int{}, map[path]bool{}, 0
	nameOf := func(m *message) string {
		if v := m.member(key); v.Exists() {
			return v.Text
		}
		return cmp.Or(seats[m.flow], m.sender().String())
	}
	for i, m := range t.rows {
		v := m.member(key)
		if had, isKnown := has[m.path]; isKnown && had != v.Exists() || v.IsBranch() || len(numbers) > mostPlayers {
			return nil
		}
		if _, ok := numbers[nameOf(m)]; !ok {
			numbers[nameOf(m)] = len(numbers)
		}
		has[m.path] = v.Exists()
		changes += count(i > 0 && nameOf(m) != nameOf(t.rows[i-1]))
	}
	if changes > len(t.lanes) && 8*changes < t.stepCount() { // it is an input
		return nil
	}
	p := newPlayer(t, func(m *message) int { return numbers[nameOf(m)] })
	p.key, p.seat = key, seat
	return p
}

// seatsBy finds a kind of message that each flow has once, with the key.
func (r *keyedReading) seatsBy(key string) (seats map[*flow]string, expression string) {
	for _, k := range slices.Backward(r.kinds) {
		seats = map[*flow]string{}
		for _, m := range k.messages {
			seats[m.flow] = m.member(key).Text
		}
		if k.keys[key] != len(k.messages) || len(seats) != len(k.messages) {
			continue
		}
		first := k.messages[0]
		// Whoever names players in a flow's other messages is the relay.
		fromRelay := slices.ContainsFunc(r.kinds[0].messages, func(m *message) bool { return m.path == first.path && m.member(key).Exists() })
		return seats, either(fromRelay, "received.", "sent.") + k.name + "." + key
	}
	return nil, ""
}

func (k *keyedKind) read(p *player, kindKey string) {
	k.roles, k.table, k.counters = roles{player: p}, newTable(k.messages, p.reader()), nil
	taken := []string{kindKey}
	if p != nil {
		taken = append(taken, p.key)
	}
	for _, key := range k.keys.keys() {
		if c := k.counterOf(key); c != nil && !slices.Contains(taken, key) {
			k.counters, taken = append(k.counters, c), append(taken, key)
		}
	}
	ticks := filter(k.counters, func(c *counter) bool { return c.unit == 0 })
	if named := filter(ticks, func(c *counter) bool { return tickKey.MatchString(c.key) }); len(named) > 0 {
		ticks = named
	}
	var stateTick *counter
	k.state = k.findState(ticks, taken)
	if k.state != nil {
		taken, stateTick = append(taken, k.state.key), k.state.tick
	}
	k.input = bestInput(k.table, k.findLists(ticks, taken), stateTick, 0)
	if k.input == nil {
		k.input = bestInput(k.table, k.findSingles(ticks, taken), stateTick, 0)
	} else if lengths := k.lengths(k.input.keys[0]); len(lengths) == 1 {
		k.input.anchorFixed(lengths.commonest(), k.state)
	}
}

func (k *keyedKind) counterOf(key string) *counter {
	numbers := make([]uint64, len(k.rows))
	for i, m := range k.rows {
		v := m.member(key)
		n, err := strconv.ParseInt(v.Text, 10, 64)
		if v.Kind != value.Number || err != nil {
			return nil
		}
		numbers[i] = uint64(n)
	}
	c := newCounter(k.table, numbers, 64)
	if c != nil {
		c.key = key
	}
	return c
}

// hashes gives 0 for a row that has none of the keys.
func (k *keyedKind) hashes(keys ...string) []uint64 {
	hashes := make([]uint64, len(k.rows))
	for i, m := range k.rows {
		for _, key := range keys {
			if v := m.member(key); v.Exists() && v.Kind != value.Null {
				hashes[i] = hashes[i]*31 + v.Hash()
			}
		}
	}
	return hashes
}

// randomBits estimates how many bits a key's values have, if they are nearly all different; else it is 0.
func (k *keyedKind) randomBits(key string) (most int) {
	const fewestBits = 14
	var texts []string
	for _, m := range k.longestLane() {
		v := m.member(key)
		n, err := strconv.ParseUint(strings.TrimPrefix(v.Text, "-"), 10, 64)
		switch {
		case !v.Exists():
			continue
		case v.Kind == value.Number && err == nil:
			most = max(most, bits.Len64(n))
		case v.Kind == value.String || v.Kind == value.Bytes:
			most = max(most, min(4*len(v.Text), 64))
		}
		texts = append(texts, v.Text)
	}
	texts = slices.Compact(texts)
	return either(most >= fewestBits && len(texts) > 1 && 10*len(tallyOf(texts)) >= 9*len(texts), most, 0)
}

func (k *keyedKind) findState(ticks []*counter, taken []string) *state {
	var found []*state
	for _, key := range k.keys.keys() {
		bits := k.randomBits(key)
		if bits == 0 || slices.Contains(taken, key) {
			continue
		}
		for _, tick := range ticks {
			if next := (&state{key: key, tick: tick, agreement: compare(tick, join(tick), k.hashes(key))}); next.isState(bits) {
				found = append(found, next)
			}
		}
	}
	// Of ticks that serve equally, the checksum's own has a name like its own.
	slices.SortStableFunc(found, func(a, b *state) int { return sharedStart(b.key, b.tick.key) - sharedStart(a.key, a.tick.key) })
	if len(found) == 0 {
		return nil
	}
	return ranked(k.table, found, 0)[0]
}

func sharedStart(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func (k *keyedKind) lengths(key string) tally[int] {
	lengths := tally[int]{}
	for _, m := range k.rows {
		lengths[len(m.member(key).Items)]++
	}
	return lengths
}

// findLists returns the consistent readings of each list as a window.
func (k *keyedKind) findLists(ticks []*counter, taken []string) (found []*input) {
	for _, key := range k.keys.keys() {
		if slices.Contains(taken, key) || !every(k.rows, func(m *message) bool { return m.member(key).Kind == value.List }) {
			continue
		}
		lists := make([][]uint64, len(k.rows))
		for i, m := range k.rows {
			for _, item := range m.member(key).Items {
				lists[i] = append(lists[i], item.Hash())
			}
		}
		for _, tick := range ticks {
			for _, way := range slides(len(k.lengths(key)) == 1) {
				in := &input{tick: tick, window: &window{slide: way}, keys: []string{key}}
				in.history = newHistory(tick, way, func(row int) []uint64 { return lists[row] })
				if in.isConsistent() && in.confirmed >= fewestChanges {
					found = append(found, in)
				}
			}
		}
	}
	return found
}

// findSingles takes for the input every member that changes, holds no counter and is no noise.
func (k *keyedKind) findSingles(ticks []*counter, taken []string) (found []*input) {
	var keys []string
	hasSeldom := false
	for _, key := range k.keys.keys() {
		hashes, changes := k.hashes(key), 0
		for i := range k.steps() {
			changes += count(hashes[i] != hashes[i-1])
		}
		isInside := func(outer string) bool { return strings.HasPrefix(key+".", outer+".") }
		holds := func(inner string) bool { return strings.HasPrefix(inner+".", key+".") }
		if changes == 0 || k.keys[key] < len(k.rows) || slices.ContainsFunc(taken, holds) || k.randomBits(key) > 0 {
			continue
		}
		hasSeldom = hasSeldom || changes >= fewestChanges && 2*changes <= k.stepCount()
		if !slices.ContainsFunc(keys, isInside) {
			keys = append(keys, key)
		}
	}
	for _, tick := range ticks {
		in := &input{tick: tick, keys: keys, history: newHistory(tick, slide{}, single(k.hashes(keys...)))}
		if hasSeldom && in.isConsistent() && in.isSteady() && tick.isShared() {
			found = append(found, in)
		}
	}
	return found
}

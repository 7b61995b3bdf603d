package infer

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// describe turns the reading into a document.
func (r *keyedReading) describe(d *document) {
	var players []*player
	for _, k := range r.kinds {
		if k.player.isField() {
			players = append(players, k.player)
		}
	}
	hosts := relays(players)
	kinds := slices.Clone(r.kinds)
	if r.kindKey == "" { // a test for some keys would take the messages that have more, too
		slices.SortStableFunc(kinds, func(a, b *keyedKind) int { return strings.Count(b.when, "&&") - strings.Count(a.when, "&&") })
	}
	for _, k := range kinds {
		k.describe(d, hosts)
	}
	d.kinds = append(d.kinds, messageKind{name: "other"})
	d.conclude()
}

func (k *keyedKind) describe(d *document, relays map[netip.AddrPort]bool) {
	m := messageKind{name: k.name, when: k.when, count: len(k.messages)}
	switch p := k.player; {
	case k.turns != nil:
		m.remarks, m.roles = []string{k.turns.remark()}, []role{k.turns.role()}
		d.Found = append(d.Found, fmt.Sprintf("all players' inputs in %q messages", k.name))
	case k.input == nil && k.state == nil:
	case !p.isField():
		m.remarks, m.roles = k.remarks(), k.roleLines(role{})
	case k.keys[p.key] == len(k.messages):
		m.remarks, m.roles = k.remarks(), k.roleLines(role{player: reference(p.key), relayed: relayed(k.table, relays)})
	default: // only a relay's messages name the player
		d.add(messageKind{
			name: "relayed_" + k.name, when: fmt.Sprintf("%s && has(%s)", k.when, reference(p.key)), count: k.keys[p.key],
			remarks: k.remarks(), roles: k.roleLines(role{player: reference(p.key), relayed: "true"}),
		}, &roles{})
		m.count, m.roles = m.count-k.keys[p.key], k.roleLines(role{player: p.seat})
		if p.seat == "" {
			d.doubt("Which player a client is: its own messages do not say, and no earlier one was seen that does. Its values cannot be followed through the relay.")
		}
	}
	d.add(m, &k.roles)
}

func (k *keyedKind) remarks() (remarks []string) {
	add := func(key, evidence string) { remarks = append(remarks, key+" - "+evidence) }
	if k.player.isField() {
		add(k.player.key, k.player.evidence())
	}
	if in := k.input; in != nil {
		add(in.tick.key, in.tickEvidence(k.table))
		add(strings.Join(in.keys, ", "), in.evidence())
	}
	if s := k.state; s != nil {
		if k.input == nil || k.input.tick != s.tick {
			add(s.tick.key, stateTickEvidence)
		}
		add(s.key, s.evidence())
	}
	return remarks
}

func (k *keyedKind) roleLines(common role) (lines []role) {
	if in := k.input; in != nil {
		line := common
		line.name, line.tick = "input", reference(in.tick.key)
		for _, key := range in.keys {
			line.values = append(line.values, reference(key))
		}
		w := in.window
		line.isWhole, line.isNewestFirst = w == nil, w != nil && w.isNewestFirst
		if w != nil && w.isTickOfLast {
			line.tick = farTick(line.tick, "count("+line.values[0]+")", w.isNewestFirst)
		}
		lines = append(lines, line)
	}
	if s := k.state; s != nil {
		line := common
		line.name, line.tick, line.values = "state", reference(s.tick.key), []string{reference(s.key)}
		if s.zeros > 0 {
			line.condition = "has(" + line.values[0] + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

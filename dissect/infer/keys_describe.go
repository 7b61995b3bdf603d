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
	if k.input == nil && k.state == nil {
		d.add(m, &k.roles)
		return
	}
	m.remarks = k.remarks()
	p := k.player
	if !p.isField() {
		m.roles = k.roleLines(role{})
		d.add(m, &k.roles)
		return
	}
	if named := k.keys[p.key]; named < len(k.messages) {
		d.add(messageKind{
			name: "relayed_" + k.name, when: fmt.Sprintf("%s && has(%s)", k.when, reference(p.key)), count: named,
			remarks: m.remarks, roles: k.roleLines(role{player: reference(p.key), relayed: "true"}),
		}, &roles{})
		m.count, m.remarks, m.roles = m.count-named, nil, k.roleLines(role{player: p.seat})
		if p.seat == "" {
			d.doubt("Which player a client is: its own messages do not say, and no earlier one was seen that does. Its values cannot be followed through the relay.")
		}
	} else {
		m.roles = k.roleLines(role{player: reference(p.key), relayed: relayed(k.table, relays)})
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
			add(s.tick.key, s.tickEvidence())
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
		switch w := in.window; {
		case w == nil:
			line.isWhole = true
		case w.isTickOfLast && w.isNewestFirst:
			line.tick += fmt.Sprintf(" + count(%s) - 1", line.values[0])
		case w.isTickOfLast:
			line.tick += fmt.Sprintf(" - count(%s) + 1", line.values[0])
		}
		line.isNewestFirst = in.window != nil && in.window.isNewestFirst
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

package infer

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
)

// mostPlayers is how many a field may name, and highestSeat the highest number
// that is taken for a player's on no other evidence than who sends it.
const mostPlayers, highestSeat = 16, 64

// player is the field that says whose values a message holds.
type player struct {
	span        // empty if the messages do not say, and their path does
	key  string // in place of the span, in JSON or MessagePack
	// seat is an expression for the player of the messages that lack the key.
	seat string
	of   func(*message) int
	// sent is the players that each path carries.
	sent map[path]tally[int]
}

func newPlayer(t *table, of func(*message) int) *player {
	p := &player{of: of, sent: map[path]tally[int]{}}
	for _, l := range t.lanes {
		if p.sent[l.path] == nil {
			p.sent[l.path] = tally[int]{}
		}
		sent := p.sent[l.path]
		for _, m := range t.rows[l.start:l.end] {
			sent[of(m)]++
		}
	}
	return p
}

func playerAt(t *table, offset int) *player {
	p := newPlayer(t, func(m *message) int { return int(m.at(offset)) })
	p.span = span{offset, 1}
	return p
}

func (p *player) reader() func(*message) int {
	if p == nil {
		return nil
	}
	return p.of
}

func (p *player) isField() bool { return p != nil && (p.size > 0 || p.key != "") }

func (p *player) spans() []span {
	if p == nil || p.size == 0 {
		return nil
	}
	return []span{p.span}
}

func (p *player) all() tally[int] {
	all := tally[int]{}
	for _, sent := range p.sent {
		maps.Copy(all, sent)
	}
	return all
}

// isSeat reports whether each sender has one small number, other than its peer's.
func (p *player) isSeat() bool {
	for from, sent := range p.sent {
		seat := sent.commonest()
		if len(sent) > 1 || seat >= highestSeat || p.sent[path{from.flow, from.from.Other()}][seat] > 0 {
			return false
		}
	}
	return len(p.all()) > 1
}

// takesTurns reports whether a sender passes on several players' values, none of them rarely.
func (p *player) takesTurns() bool {
	const rarest = 16
	hasSeveral := false
	for _, sent := range p.sent {
		hasSeveral = hasSeveral || len(sent) > 1
		if ranked := sent.ranked(); sent[ranked[len(ranked)-1]]*rarest < sent[ranked[0]] {
			return false
		}
	}
	return hasSeveral
}

// sharesASize reports whether two players send messages of one size. A kind's values take turns too.
func (p *player) sharesASize(t *table) bool {
	senderOf := map[int]int{}
	return slices.ContainsFunc(t.rows, func(m *message) bool {
		other, isKnown := senderOf[len(m.data)]
		senderOf[len(m.data)] = p.of(m)
		return isKnown && other != p.of(m)
	})
}

// playersOf lists what may name a kind's player, with nil for nothing, in the order to try.
func (r *reading) playersOf(k *kind) []*player {
	const mostTried = 2
	var seats, turns []*player
	for offset := range min(k.shortest, kindReach) {
		s, c := span{offset, 1}, k.at(offset)
		// The upper bytes of a clock differ from peer to peer too.
		isCounter := slices.ContainsFunc(k.counters, func(c *counter) bool {
			return c.holds(offset) || c.unit != 0 && r.order.number(c.order.low(c.span), 4).holds(offset)
		})
		if c.isConstant() || c.values > mostPlayers || isCounter || !r.isFree(s) || k.count != nil && k.count.span == s && c.changes > 0 {
			continue
		}
		if c.changes > 0 && 8*c.changes < k.stepCount() {
			continue
		}
		if p := playerAt(k.table, offset); p.isSeat() {
			seats = append(seats, p)
		} else if p.takesTurns() && p.sharesASize(k.table) {
			turns = append(turns, p)
		}
	}
	return slices.Concat(seats[:min(len(seats), 1)], []*player{nil}, turns[:min(len(turns), mostTried)])
}

// isBorneOutBy reports whether a player has the same inputs on all paths. If
// not, the field names something else, or the flows are of several matches,
// and where it can be each flow is better taken by itself.
func (p *player) isBorneOutBy(in *input) bool {
	if p == nil || !p.isSeat() {
		return true
	}
	return !slices.ContainsFunc(in.overlaps(func(a, b lane) bool { return a.player == b.player }), func(o overlap) bool {
		return o.different > o.equal/2
	})
}

// in finds the same players in another kind of message: in a field, or else by their paths.
func (p *player) in(c columns, isFree func(span) bool, headerSize int) *player {
	if p.isIn(headerSize) {
		return playerAt(c.table, p.offset)
	}
	for offset := range min(c.shortest, kindReach) {
		if column := c.at(offset); column.values <= mostPlayers && isFree(span{offset, 1}) {
			if other := playerAt(c.table, offset); p.matches(other) {
				return other
			}
		}
	}
	return p.byPath()
}

// matches reports whether another field names several of the same players, on the same paths.
func (p *player) matches(other *player) bool {
	all := p.all()
	for from, sent := range other.sent {
		for seat := range sent {
			if all[seat] == 0 || p.sent[from] != nil && p.sent[from][seat] == 0 {
				return false
			}
		}
	}
	return len(other.all()) > 1
}

// byPath takes a message for that of the one player whose inputs its sender sends.
func (p *player) byPath() *player {
	isRelay := relays([]*player{p})
	return &player{of: func(m *message) int {
		if sent := p.sent[m.path]; len(sent) == 1 && !isRelay[m.sender()] {
			return sent.commonest()
		}
		return noPlayer
	}}
}

func (p path) sender() netip.AddrPort { return p.flow.Ends[p.from] }

// relays returns the hosts that send the values of several players.
func relays(players []*player) map[netip.AddrPort]bool {
	sent := map[netip.AddrPort]tally[int]{}
	for _, p := range players {
		for from, seats := range p.sent {
			if sent[from.sender()] == nil {
				sent[from.sender()] = tally[int]{}
			}
			maps.Copy(sent[from.sender()], seats)
		}
	}
	found := map[netip.AddrPort]bool{}
	for host, seats := range sent {
		found[host] = len(seats) > 1
	}
	return found
}

// relayed returns the condition under which a table's messages are passed on,
// or "" if none are or their ports do not tell.
func relayed(t *table, relays map[netip.AddrPort]bool) string {
	ports := map[bool]tally[uint16]{true: {}, false: {}}
	for _, l := range t.lanes {
		ports[relays[l.sender()]][l.sender().Port()]++
	}
	port := ports[true].commonest()
	switch {
	case len(ports[true]) > 0 && len(ports[false]) == 0:
		return "true"
	case len(ports[true]) == 1 && ports[false][port] == 0:
		return fmt.Sprintf("%s.srcport == %d", t.lanes[0].flow.Transport, port)
	}
	return ""
}

package infer

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tickshark/tickshark/dissect/value"
)

// turnList is a relay's list of one tick's inputs, with an item for each seat.
type turnList struct {
	tickKey, key string
	firstSeat    int
	equal        int // items that their players were seen to send
}

// sentInput is a player's input at a tick, as the messages spell them.
type sentInput struct {
	seat, tick string
	hash       uint64
}

// findTurnLists looks for the players' inputs in the kinds that have no role.
func (r *keyedReading) findTurnLists() {
	i := slices.IndexFunc(r.kinds, func(k *keyedKind) bool {
		return k.input != nil && k.input.window == nil && len(k.input.keys) == 1 && k.player.isField()
	})
	if i < 0 {
		return
	}
	own, sent := r.kinds[i], map[sentInput]bool{}
	for _, m := range own.messages {
		sent[sentInput{m.member(own.player.key).Text, m.member(own.input.tick.key).Text, m.member(own.input.keys[0]).Hash()}] = true
	}
	for _, k := range r.kinds {
		if k.input == nil && k.state == nil {
			k.turns = k.findTurnList(sent)
		}
	}
}

func (k *keyedKind) findTurnList(sent map[sentInput]bool) *turnList {
	for _, key := range k.keys.keys() {
		if !every(k.messages, func(m *message) bool { return m.member(key).Kind == value.List }) {
			continue
		}
		for _, tick := range k.counters {
			for firstSeat := range 2 {
				if t := (&turnList{tickKey: tick.key, key: key, firstSeat: firstSeat}); t.isBorneOut(k.messages, sent) {
					return t
				}
			}
		}
	}
	return nil
}

// isBorneOut reports whether the items that change are mostly what their seats
// sent. Those that do not change are alike in idle players.
func (t *turnList) isBorneOut(messages []*message, sent map[sentInput]bool) bool {
	last, changes := map[path][]value.Value{}, 0
	for _, m := range messages {
		items, before := m.member(t.key).Items, last[m.path]
		for i, item := range items[:min(len(items), len(before))] {
			if item.Hash() != before[i].Hash() {
				changes++
				t.equal += count(sent[sentInput{strconv.Itoa(t.firstSeat + i), m.member(t.tickKey).Text, item.Hash()}])
			}
		}
		last[m.path] = items
	}
	return t.equal >= 4*fewestChanges && 4*t.equal >= 3*changes
}

func (t *turnList) remark() string {
	return t.key + " - " + note(certain, "an item a seat; %d changes are those that the players sent", t.equal)
}

func (t *turnList) role() role {
	player := either(t.firstSeat == 0, "index", fmt.Sprint("index + ", t.firstSeat))
	return role{name: "input", player: player, tick: reference(t.tickKey), values: []string{reference(t.key)}, relayed: "true"}
}

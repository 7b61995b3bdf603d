package walk

import (
	"slices"

	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/run"
	"github.com/tickshark/tickshark/dissect/desync/logs/spell"
	"github.com/tickshark/tickshark/dissect/ticklog"
)

// shortcuts passes over the ticks that the peers have only spelt differently.
type shortcuts struct {
	match *read.Match
	pairs map[[2]int]*spell.Shortcut
	// texts holds each peer's tick, without the fields that are named like a time or a ping.
	texts  []string
	buffer []byte
}

// load reads a tick's texts, and reports whether they are all there and small.
func (s *shortcuts) load(c *run.Cursor) bool {
	const largest = 4 << 20
	s.texts = s.texts[:0]
	if c.Size() > largest {
		return false
	}
	for peer, entries := range c.Entries {
		s.buffer = s.buffer[:0]
		for _, entry := range entries {
			var ok bool
			s.buffer, ok = s.match.Peers[peer].Log.AppendText(s.buffer, int(entry))
			if !ok {
				return false
			}
		}
		s.texts = append(s.texts, string(s.buffer))
	}
	return true
}

// eachPair sets each loaded text against the first, as long as visit returns true.
func (s *shortcuts) eachPair(visit func(own *spell.Shortcut, a, b string) bool) bool {
	first := slices.IndexFunc(s.texts, func(text string) bool { return text != "" })
	for peer := first + 1; first >= 0 && peer < len(s.texts); peer++ {
		pair := [2]int{first, peer}
		if s.pairs[pair] == nil {
			s.pairs[pair] = &spell.Shortcut{}
		}
		if s.texts[peer] != "" && !visit(s.pairs[pair], s.texts[first], s.texts[peer]) {
			return false
		}
	}
	return first >= 0
}

func (s *shortcuts) areEqual() bool { return s.eachPair((*spell.Shortcut).AreEqual) }

// learn takes the comparison of the loaded tick.
func (s *shortcuts) learn(c *read.Comparison) {
	isOfGame := func(change read.Change) bool { return len(change.Path) > 1 || !ticklog.IsLocalName(change.Part.Name) }
	if len(c.Compared) == 0 || len(c.Unknown) > 0 || c.HasReplaced || c.Blank != nil || slices.ContainsFunc(c.Changes, isOfGame) {
		return
	}
	s.eachPair(func(own *spell.Shortcut, a, b string) bool {
		own.Learn(a, b)
		return true
	})
}

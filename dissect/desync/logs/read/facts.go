package read

import (
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect/desync/logs/spell"
	"github.com/tickshark/tickshark/dissect/desync/logs/tree"
	"github.com/tickshark/tickshark/dissect/ticklog"
	"github.com/tickshark/tickshark/dissect/value"
)

// partTally counts what the survey sees of a part.
type partTally struct {
	*Facts
	firsts                       []uint64 // each peer's first value
	present                      int      // at ticks that the peers share
	values, lossy, zeros, hashes int
	example                      string
	texts                        [][]string
}

func (t *partTally) add(versions []*Version, values []value.Value) {
	const longestSafe = 16 // a shorter number with no point is rather hex, such as 12e45678
	for peer, v := range values {
		if !v.Exists() {
			continue
		}
		t.Held[peer]++
		switch {
		case t.Held[peer] == 1:
			t.firsts[peer] = v.Hash()
		case !t.Varies[peer] && !versions[peer].IsCut:
			t.Varies[peer] = v.Hash() != t.firsts[peer]
		}
		if isZero(v) {
			t.zeros++
		} else if ticklog.LooksLikeHash(v.Text) {
			t.hashes++
		}
		t.values++
		if spell.HasLostDigits(v.Text) && (len(v.Text) > longestSafe || strings.Contains(v.Text, ".")) || spell.FitsDouble(v.Text) {
			t.lossy, t.example = t.lossy+1, v.Text
		}
	}
	t.texts = appendTexts(t.texts, values)
}

func (m *Match) noteFacts(samples []sample) {
	tallies, shared, n := map[Part]*partTally{}, 0, len(m.Peers)
	for _, s := range samples {
		versions, holders := make([]*Version, n), 0
		for peer, records := range s.records {
			versions[peer] = m.build(peer, s.tick, records)
			holders += min(len(records), 1)
		}
		shared += min(holders/2, 1)
		for _, part := range PartsOf(versions) {
			if tallies[part] == nil {
				tallies[part] = &partTally{Facts: &Facts{Held: make([]int, n), Varies: make([]bool, n)}, firsts: make([]uint64, n)}
				tallies[part].isFromStart = shared <= 1 && len(samples) > 1
				m.Parts, m.Facts[part] = append(m.Parts, part), tallies[part].Facts
			}
			tallies[part].add(versions, valuesOf(versions, part))
			tallies[part].present += min(holders/2, 1)
		}
	}
	var inputs [][]string // all players' are of one column
	for part, t := range tallies {
		// By chance, one whole number in ten ends in a zero.
		if t.lossy > 2 && 3*t.lossy > 2*t.values {
			t.Lossy = t.example
		}
		t.HasBlanks = part.Class == Checksum && 4*t.zeros > t.values && t.zeros > 8 && 2*t.hashes > t.values-t.zeros && !slices.Contains(t.Varies, false)
		t.IsOptional = part.Class == Field && part.Name != Lines && shared-t.present >= max(fewestGaps, shared/2)
		if part.Class == Input {
			inputs = append(inputs, t.texts...)
		} else {
			m.isHex[part] = spell.Bases(t.texts, n)
		}
	}
	m.isHex[Part{Class: Input}] = spell.Bases(inputs, n)
}

// appendTexts adds the texts of a part's values, or of its rows.
func appendTexts(texts [][]string, values []value.Value) [][]string {
	if slices.ContainsFunc(values, tree.IsRows) {
		for _, p := range value.Pair(values...) {
			texts = appendTexts(texts, p.Values)
		}
		return texts
	}
	if slices.ContainsFunc(values, value.Value.IsBranch) {
		return texts
	}
	row := make([]string, len(values))
	for i, v := range values {
		row[i] = v.Text
	}
	return append(texts, row)
}

// PartsOf lists the parts that any version has, by class.
func PartsOf(versions []*Version) (parts []Part) {
	for i, v := range versions {
		for _, own := range v.Values {
			if !slices.ContainsFunc(versions[:i], func(earlier *Version) bool { return earlier.find(own.Part) >= 0 }) {
				parts = append(parts, own.Part)
			}
		}
	}
	slices.SortStableFunc(parts, func(a, b Part) int { return int(a.Class) - int(b.Class) })
	return parts
}

func valuesOf(versions []*Version, part Part) []value.Value {
	values := make([]value.Value, len(versions))
	for i, v := range versions {
		values[i] = v.Get(part).Value
	}
	return values
}

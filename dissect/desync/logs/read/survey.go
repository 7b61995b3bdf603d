package read

import (
	"math"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect/desync/logs/run"
	"github.com/tickshark/tickshark/dissect/desync/logs/spell"
	"github.com/tickshark/tickshark/dissect/ticklog"
	"github.com/tickshark/tickshark/dissect/value"
)

// A survey reads the first ticks that the peers share, and as many spread over
// the rest. Each half stops at these bounds, but reads one tick however large.
const (
	surveyedTicks = 256
	surveyedBytes = 256 << 10
)

// sample is the peers' records of one tick.
type sample struct {
	tick    int64
	records [][]ticklog.Record
}

// SampleTicks returns the ticks that a survey reads, in order.
func SampleTicks(peers []*run.Run) (ticks []int64) {
	c, size := run.NewCursor(peers, math.MinInt64+1), 0
	next := c.NextShared
	if len(peers) == 1 {
		next = c.Next
	}
	for len(ticks) < surveyedTicks && size < surveyedBytes && next() {
		ticks, size = append(ticks, c.Tick), size+c.Size()
	}
	opening := len(ticks)
	for _, peer := range peers {
		start := 0
		if opening > 0 {
			start = peer.Search(ticks[opening-1] + 1)
		}
		rest := len(peer.Entries()) - start
		count := min(rest, max(opening/len(peers), 1))
		for i := range count {
			ticks = append(ticks, peer.Tick(start+(i+1)*rest/count-1))
		}
		if start == 0 && rest > 0 {
			ticks = append(ticks, peer.First())
		}
	}
	slices.Sort(ticks)
	return slices.Compact(ticks)
}

func (m *Match) survey() {
	var samples []sample
	for _, tick := range SampleTicks(m.Peers) {
		s := sample{tick: tick}
		for peer := range m.Peers {
			s.records = append(s.records, m.surveyed(peer, tick))
		}
		samples = append(samples, s)
	}
	m.chooseNames(samples)
	m.chooseKeys(samples)
	m.findGaps()
	m.chooseLists(samples)
	m.chooseOwnChecksums(samples)
	m.noteFacts(samples)
}

// surveyed is Records, but with a digest in place of a long free text.
func (m *Match) surveyed(peer int, tick int64) []ticklog.Record {
	records := m.Records(peer, tick)
	for i, r := range records {
		if len(r.Lines) > 1024 {
			records[i].Lines = value.OfUint(value.OfString(r.Lines).Hash()).Text
		}
	}
	return records
}

func eachRecord(samples []sample, visit func(peer int, r *ticklog.Record)) {
	for _, s := range samples {
		for peer, records := range s.records {
			for i := range records {
				visit(peer, &records[i])
			}
		}
	}
}

// chooseNames notes the names in use, and lets a log's only checksum stand for another's of a different name.
func (m *Match) chooseNames(samples []sample) {
	names, inputs := make([][]string, len(m.Peers)), make([]string, len(m.Peers))
	isSeen := map[string]bool{}
	eachRecord(samples, func(peer int, r *ticklog.Record) {
		for _, checksum := range r.Checksums {
			if name := m.name(checksum.Name); !slices.Contains(names[peer], name) {
				names[peer] = append(names[peer], name)
			}
		}
		for _, field := range r.Fields {
			if name := m.name(field.Name); !isSeen[name] && ticklog.IsLocalName(name) {
				m.LocalFields = append(m.LocalFields, name)
			}
			isSeen[m.name(field.Name)] = true
		}
		for _, input := range r.Inputs {
			m.namesInputs = m.namesInputs || inputs[peer] != "" && inputs[peer] != input.Name
			inputs[peer], m.namesCommands = input.Name, m.namesCommands || slices.Contains([]string{"command", "commands", "cmd"}, strings.ToLower(input.Name))
		}
	})
	m.aliases = make([]map[string]string, len(m.Peers))
	if len(names) == 0 {
		return
	}
	richest := slices.MaxFunc(names, func(a, b []string) int { return len(a) - len(b) })
	for peer, own := range names {
		if len(own) == 1 && len(richest) == 1 {
			m.aliases[peer] = map[string]string{own[0]: richest[0]}
		}
	}
}

// keyNames are the fields that may tell the rows of a tick apart, the best first.
var keyNames = []string{"entity", "entityid", "unit", "unitid", "id", "uid", "guid", "netid", "object", "actor", "system", "subsystem", "component", "key", "who", "name", "type", "kind"}

// chooseKeys finds the fields whose values differ among the rows of a tick, and
// come again in other ticks.
func (m *Match) chooseKeys(samples []sample) {
	var candidates []string
	eachRecord(samples, func(_ int, r *ticklog.Record) {
		for _, field := range r.Fields {
			if name := m.name(field.Name); len(r.Keys)+len(r.Inputs) == 0 && keyRank(name) >= 0 && !slices.Contains(candidates, name) {
				candidates = append(candidates, name)
			}
		}
	})
	slices.SortStableFunc(candidates, func(a, b string) int { return keyRank(a) - keyRank(b) })
	ticks, repeats, _ := m.countRepeats(samples)
	for _, name := range candidates {
		m.keys = append(m.keys, name)
		_, fewer, recurs := m.countRepeats(samples)
		if 2*(repeats-fewer) >= ticks && repeats > fewer && recurs {
			repeats = fewer
		} else {
			m.keys = m.keys[:len(m.keys)-1]
		}
	}
}

func keyRank(name string) int {
	if rank := slices.Index(keyNames, ticklog.PlainName(name)); rank >= 0 || !value.EndsInID(name) {
		return rank
	}
	return len(keyNames)
}

// countRepeats counts the ticks of each peer, and the rows that share a slot
// with another. It reports whether most keys come again in the next tick.
func (m *Match) countRepeats(samples []sample) (ticks, repeats int, recurs bool) {
	var again, anew int
	for peer := range m.Peers {
		var before map[string]bool
		for _, s := range samples {
			rows, keys := map[slotID]bool{}, map[string]bool{}
			for i := range s.records[peer] {
				r := &s.records[peer][i]
				id := slotID{kind: r.Kind, player: r.Player}
				m.takeKeys(r, &id)
				if rows[id] {
					repeats++
				}
				rows[id], keys[id.key] = true, true
				if before[id.key] {
					again++
				} else if before != nil {
					anew++
				}
			}
			if len(rows) > 0 {
				ticks, before = ticks+1, keys
			}
		}
	}
	return ticks, repeats, again >= anew
}

// chooseLists decides for each series whether several rows in a tick are a list,
// or predictions of which the last counts. Peers share a list, but each has
// predictions of its own.
func (m *Match) chooseLists(samples []sample) {
	m.goesBack = slices.ContainsFunc(m.Peers, func(r *run.Run) bool { return len(r.Landings) > 0 })
	const tellingLists, fewestPredictions = 16, 3
	votes := map[series]int{}
	for _, s := range samples {
		rows := map[slotID][][]value.Value{}
		for peer, records := range s.records {
			for _, own := range m.slotsOf(peer, records) {
				own.kind = 0
				rows[own.slotID] = append(rows[own.slotID], own.rows)
			}
		}
		for id, versions := range rows {
			// Lists that the peers have shared many times are lists, however they differ later.
			if votes[id.series] < tellingLists {
				votes[id.series] += voteOnList(versions, m.goesBack, len(m.Peers) == 1)
			}
		}
	}
	for s, lead := range votes {
		m.lists[s] = lead > 0 || s.class == Input && (m.HasCommands || m.namesCommands) && !m.goesBack
		m.predicted[s] = lead <= -fewestPredictions
	}
}

// voteOnList returns 1 for a list, -1 for predictions, and 0 if the rows show neither.
func voteOnList(versions [][]value.Value, goesBack, isAlone bool) int {
	isSeveral := func(rows []value.Value) bool {
		return slices.ContainsFunc(rows, func(row value.Value) bool { return !value.Equal(row, rows[0]) })
	}
	if len(versions) < 2 && !isAlone || !slices.ContainsFunc(versions, isSeveral) {
		return 0
	}
	const mostPredictions = 3 // of one tick in a row
	allSeveral, areEqual, areAsMany, startAlike, endAlike := true, true, true, true, true
	first := versions[0]
	for _, rows := range versions {
		allSeveral = allSeveral && isSeveral(rows)
		areEqual = areEqual && slices.EqualFunc(rows, first, isAlike)
		startAlike = startAlike && (isAlike(rows[0], first[0]) || len(rows) > mostPredictions)
		areAsMany = areAsMany && len(rows) == len(first)
		endAlike = endAlike && isAlike(rows[len(rows)-1], first[len(first)-1])
	}
	switch {
	case allSeveral && (areEqual && !isAlone || !goesBack && startAlike):
		return 1
	case endAlike && (goesBack || !areAsMany):
		return -1
	}
	return 0
}

// isAlike reports whether two rows share their value, or all fields that are of the game.
func isAlike(a, b value.Value) bool {
	if a.Kind != value.Map || b.Kind != value.Map {
		return spell.Compare(a, spell.Style{}, b, spell.Style{}) == spell.Same
	}
	differing := 0
	for _, member := range a.Items {
		if !ticklog.IsLocalName(member.Name) && spell.Compare(member, spell.Style{}, b.Get(member.Name), spell.Style{}) != spell.Same {
			differing++
		}
	}
	return differing == 0
}

// chooseOwnChecksums finds out whether the players of a tick ever have the same checksum.
func (m *Match) chooseOwnChecksums(samples []sample) {
	var alike, apart int
	for _, s := range samples {
		for peer, records := range s.records {
			v := m.build(peer, s.tick, records)
			for _, r := range v.reports {
				switch first := v.reports[slices.IndexFunc(v.reports, func(other report) bool { return other.Part == r.Part })]; {
				case first.player == r.player || v.IsCut:
				case value.Equal(first.Value, r.Value):
					alike++
				default:
					apart++
				}
			}
		}
	}
	isExport := slices.ContainsFunc(m.Peers, func(r *run.Run) bool { return r.Log.IsExport })
	m.ownChecksums = apart > 0 && alike == 0 && !isExport
	// A log that goes back may hold one player's row from an earlier pass.
	goesBack := slices.ContainsFunc(m.Peers, func(r *run.Run) bool { return len(r.Landings) > 0 || r.Count > 1 && r.Label == "" })
	m.HasReports = isExport || apart > 0 && alike > 0 && !goesBack
}

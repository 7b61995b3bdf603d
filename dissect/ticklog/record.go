package ticklog

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

const (
	// jointPlayer owns the inputs of rows that name no player.
	jointPlayer = "all"
	// deepestRollback is how many ticks a game may go back without a warning.
	deepestRollback = 250
)

// key says which value a cell holds.
type key struct {
	match, player string
	tick          int64
}

type cell struct {
	key
	text string
	row  int
}

// sheet is one series of one log, with only the last row of each key.
type sheet struct {
	log   *Log
	cells []cell // in the order of their first rows
	index map[key]int
	style style
}

// Record adds the samples of logs, each to the match that open returns for its
// name. It looks at them side by side, to settle what one alone leaves open,
// such as whether 10 is ten or sixteen. Warnings and errors name their files.
func Record(open func(name string) dissect.Match, logs ...*Log) (warnings []string, err error) {
	if len(logs) == 0 {
		return nil, nil
	}
	r := recording{logs: logs}
	for _, l := range logs {
		r.warnings = append(r.warnings, l.warnings...)
		if len(l.rows) == 0 {
			r.warnf("%s: no row has a value", l.name)
		}
		r.sheets[inputs] = append(r.sheets[inputs], r.newSheet(l, inputs, true))
		r.sheets[states] = append(r.sheets[states], r.newSheet(l, states, statesDifferByPlayer(l)))
	}
	for s, sheets := range r.sheets {
		r.dropCutValues(sheets)
		chooseBases(sheets)
		if err := r.findDifferences(series(s)); err != nil {
			return r.warnings, err
		}
	}
	label, err := r.chooseMatch()
	if err != nil {
		return r.warnings, err
	}
	for i, l := range logs {
		match := open(l.name)
		r.emit(match, inputs, r.sheets[inputs][i], label)
		r.emit(match, states, r.sheets[states][i], label)
		match.Close()
	}
	return r.warnings, nil
}

// recording is the state of one call of Record.
type recording struct {
	logs      []*Log
	sheets    [2][]*sheet // by series and log
	differing []string    // the matches in which the logs differ
	warnings  []string
}

func (r *recording) warnf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.warnings, text) {
		r.warnings = append(r.warnings, text)
	}
}

func (l *Log) keyOf(r *row, byPlayer bool) key {
	k := key{tick: r.tick}
	if len(l.matches) > 1 {
		k.match = r.match
	}
	if byPlayer {
		k.player = cmp.Or(r.player, jointPlayer)
	}
	return k
}

func (r *recording) newSheet(l *Log, s series, byPlayer bool) *sheet {
	sh := &sheet{log: l, index: map[key]int{}}
	highest, warned := map[key]int64{}, false
	for i := range l.rows {
		row := &l.rows[i]
		if row.values[s] == "" {
			continue
		}
		c := cell{l.keyOf(row, byPlayer), row.values[s], row.number}
		lane := key{match: c.match, player: c.player}
		highest[lane] = max(highest[lane], c.tick)
		if old, ok := sh.find(c.key); ok && !warned && old.text != c.text && highest[lane]-c.tick > deepestRollback {
			warned = true
			r.warnf("%s: row %d goes back from tick %d to %d and replaces it; if that is another match or a wrap, and no rollback, split the log there", l.name, c.row, highest[lane], c.tick)
		}
		sh.put(c)
	}
	return sh
}

func (sh *sheet) put(c cell) {
	sh.style.note(c.text)
	if i, ok := sh.index[c.key]; ok {
		sh.cells[i] = c
		return
	}
	sh.index[c.key], sh.cells = len(sh.cells), append(sh.cells, c)
}

func (sh *sheet) find(k key) (*cell, bool) {
	if i, ok := sh.index[k]; ok && sh.cells[i].text != "" {
		return &sh.cells[i], true
	}
	return nil, false
}

// shared yields the cells that two sheets have for the same key.
func shared(a, b *sheet) iter.Seq2[*cell, *cell] {
	return func(yield func(*cell, *cell) bool) {
		for i := range a.cells {
			if other, ok := b.find(a.cells[i].key); ok && a.cells[i].text != "" && !yield(&a.cells[i], other) {
				return
			}
		}
	}
}

func (r *recording) emit(match dissect.Match, s series, sh *sheet, label string) {
	byBits := s == inputs && !slices.ContainsFunc(r.sheets[s], func(other *sheet) bool {
		return other.style.has[asText] || other.style.width > 16
	})
	info := dissect.StreamInfo{Kind: dissect.Input, Copies: dissect.LastCopy, Notation: sh.style.notation(byBits)}
	if s == states {
		info.Kind = dissect.State
	}
	streams := map[string]dissect.Stream{}
	for _, c := range slices.SortedStableFunc(slices.Values(sh.cells), func(a, b cell) int { return cmp.Compare(a.tick, b.tick) }) {
		if c.match != label || c.text == "" {
			continue
		}
		value, unknown := sh.style.encode(c.text)
		if value == nil {
			continue
		}
		if streams[c.player] == nil {
			// Players whose states never agree pass for having a checksum each,
			// but those in an export are all of the game.
			if info.Player = c.player; s == states && sh.log.isExport && len(streams) == 0 && !playersEverAgree(sh) {
				info.Player = ""
			}
			streams[c.player] = match.Stream(nil, info)
		}
		streams[c.player].Add(dissect.Sample{Tick: c.tick, Frame: c.row, Value: value, Unknown: unknown})
	}
}

// chooseMatch returns the first match in which the logs differ, or else the first.
func (r *recording) chooseMatch() (label string, err error) {
	first := r.logs[0]
	for _, l := range r.logs {
		if max(len(l.matches), len(first.matches)) > 1 && !slices.Equal(l.matches, first.matches) {
			return "", fmt.Errorf("the match columns of %s and %s list different matches; keep the rows of one match in each", first.name, l.name)
		}
	}
	if len(first.matches) <= 1 {
		return "", nil
	}
	i := slices.IndexFunc(first.matches, func(m string) bool { return slices.Contains(r.differing, m) })
	if i < 0 {
		r.warnf("%s holds %d matches, and the logs differ in none; the counts are those of the first", first.name, len(first.matches))
		return first.matches[0], nil
	}
	r.warnf("%s holds %d matches; the verdict is on match %q, the first that differs", first.name, len(first.matches), first.matches[i])
	return first.matches[i], nil
}

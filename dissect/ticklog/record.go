package ticklog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
)

// jointPlayer owns the inputs of rows that name no player.
const jointPlayer = "all"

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
		for s := range r.sheets {
			sh, err := r.newSheet(l, series(s))
			if err != nil {
				return r.warnings, err
			}
			r.sheets[s] = append(r.sheets[s], sh)
		}
	}
	for _, l := range logs {
		if first := logs[0]; max(len(l.matches), len(first.matches)) > 1 && !slices.Equal(l.matches, first.matches) {
			return r.warnings, fmt.Errorf("the match columns of %s and %s list different matches; keep the rows of one match in each", first.name, l.name)
		}
	}
	for _, sheets := range r.sheets {
		r.dropCutValues(sheets)
		chooseBases(sheets)
	}
	r.dropPredictions()
	for s := range r.sheets {
		if err := r.findDifferences(series(s)); err != nil {
			return r.warnings, err
		}
	}
	chosen := r.chooseMatch()
	for i, l := range logs {
		match := open(l.name)
		r.emit(match, inputs, r.sheets[inputs][i], chosen)
		r.emit(match, states, r.sheets[states][i], chosen)
		match.Close()
	}
	return r.warnings, nil
}

// recording is the state of one call of Record.
type recording struct {
	logs      []*Log
	sheets    [2][]*sheet // by series and log
	players   []string    // of all the logs
	differing []uint8     // the matches in which the logs differ
	warnings  []string
}

func (r *recording) warnf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.warnings, text) {
		r.warnings = append(r.warnings, text)
	}
}

// enrol returns the index of each player of a log among those of all. Letter
// case tells players apart only within one log.
func (r *recording) enrol(l *Log) (indexes []uint16) {
	for _, name := range l.players {
		name = dissect.Printable(cmp.Or(name, jointPlayer))
		i := slices.Index(r.players, name)
		if i < 0 {
			i = slices.IndexFunc(r.players, func(other string) bool { return strings.EqualFold(other, name) && !slices.Contains(l.players, other) })
		}
		if i < 0 {
			i, r.players = len(r.players), append(r.players, name)
		}
		indexes = append(indexes, uint16(i))
	}
	return indexes
}

func (r *recording) emit(match dissect.Match, s series, sh *sheet, chosen uint8) {
	byBits := s == inputs && !slices.ContainsFunc(r.sheets[s], func(other *sheet) bool {
		return other.style.has[asText] || other.style.width > 16
	})
	info := dissect.StreamInfo{Kind: dissect.Input, Copies: dissect.LastCopy, Notation: sh.style.notation(byBits)}
	if s == states {
		info.Kind = dissect.State
	}
	streams := map[uint16]dissect.Stream{}
	for _, c := range sh.cells {
		if c.match != chosen || c.text == "" {
			continue
		}
		value, unknown := sh.style.encode(c.text)
		if value == nil {
			continue
		}
		if streams[c.player] == nil {
			// Players whose states never agree pass for having a checksum each,
			// but those in an export are all of the game.
			if info.Player = r.players[c.player]; sh.isJoint || s == states && sh.log.isExport && len(streams) == 0 && !sh.playersEverAgree() {
				info.Player = ""
			}
			streams[c.player] = match.Stream(nil, info)
		}
		streams[c.player].Add(dissect.Sample{Tick: c.tick, Frame: int(c.row), Value: value, Unknown: unknown})
	}
}

// chooseMatch returns the first match in which the logs differ, or else the first.
func (r *recording) chooseMatch() (index uint8) {
	first := r.logs[0]
	if len(first.matches) <= 1 {
		return 0
	}
	if len(r.differing) == 0 {
		r.warnf("%s holds %d matches, and the logs differ in none; the counts are those of the first", first.name, len(first.matches))
		return 0
	}
	index = slices.Min(r.differing)
	r.warnf("%s holds %d matches; the verdict is on match %q, the first that differs", first.name, len(first.matches), first.matches[index])
	return index
}

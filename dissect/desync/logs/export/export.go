// Package export reads what exported streams hold beyond a game's own log: the
// setup, what one capture alone has proven, and which inputs were echoed.
package export

import (
	"encoding/json"
	"slices"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/ticklog"
	"github.com/tickshark/tickshark/dissect/value"
)

// Notes stand, as JSON, on the first row of a match.
type Notes struct {
	Setup    []Setup   `json:"setup,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
}

// Setup is a value that a player began with, and that all must share.
type Setup struct {
	Player string `json:"player"`
	Name   string `json:"name"`
	Value  string `json:"value"`
	Place  `json:"-"`
}

// Finding is a difference that the capture shows by itself.
type Finding struct {
	Cause    desync.Cause `json:"cause"`
	Tick     int64        `json:"tick"`
	LastTick int64        `json:"last_tick"`
	Count    int          `json:"count"`
	Player   string       `json:"player"`
	Blame    desync.Blame `json:"blame"`
	Summary  string       `json:"summary"`
	Place    `json:"-"`
}

// Place is a row of a log.
type Place struct {
	Source string
	Row    int
}

// Evidence is what the exports of one match show.
type Evidence struct {
	// Setups are two values of one name that differ, if there are any.
	Setups   []Setup
	Findings []Finding
	Skipped  []Skipped
}

// Read goes through the exports among a match's logs.
func Read(m *read.Match) (e Evidence) {
	var setups []Setup
	var echoes []*echoLog
	for peer, r := range m.Peers {
		if !r.Log.IsExport || r.IsEmpty() {
			continue
		}
		records := m.Records(peer, r.First())
		notes := notesIn(records, r.Log.Name)
		setups, e.Findings = append(setups, notes.Setup...), append(e.Findings, notes.Findings...)
		if len(m.Peers) > 1 {
			echoes = append(echoes, readEchoes(m, peer))
		}
	}
	firsts := map[string]Setup{}
	for _, s := range setups {
		if first, known := firsts[s.Name]; !known {
			firsts[s.Name] = s
		} else if first.Value != s.Value && e.Setups == nil {
			e.Setups = []Setup{first, s}
		}
	}
	e.Skipped = findSkipped(echoes)
	return e
}

func noteOf(r *ticklog.Record, name string) string {
	return value.Value{Kind: value.Map, Items: r.Notes}.Get(name).Text
}

func notesIn(records []ticklog.Record, source string) (notes Notes) {
	for _, r := range records {
		if json.Unmarshal([]byte(noteOf(&r, "notes")), &notes) != nil {
			continue
		}
		for i := range notes.Setup {
			notes.Setup[i].Place = Place{source, r.Row}
		}
		for i := range notes.Findings {
			notes.Findings[i].Place = Place{source, r.Row}
		}
		notes.Findings = slices.DeleteFunc(notes.Findings, func(f Finding) bool {
			return !slices.Contains([]desync.Cause{desync.Altered, desync.Missing, desync.Contradicted}, f.Cause)
		})
		return notes
	}
	return Notes{}
}

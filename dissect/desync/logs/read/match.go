// Package read turns the runs of one match into a tree for each peer and tick,
// and finds where those differ. What one log leaves open, such as whether the
// rows of a tick are a list or corrections, it settles from a survey of them all.
package read

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect/desync/logs/run"
	"github.com/tickshark/tickshark/dissect/desync/logs/spell"
	"github.com/tickshark/tickshark/dissect/ticklog"
)

// Class is what a value is to a verdict.
type Class uint8

// The classes.
const (
	Input Class = iota
	Checksum
	Field
	Classes // how many there are
)

// The names of parts that no log has named.
const (
	AllPlayers   = "all" // owns the inputs of rows that name no player
	PlayersOrder = "order of the players' commands"
	Lines        = "" // a tick's free text
)

// Part is a value at the top of a tick's tree: a player's input, a series of
// checksums, or a field.
type Part struct {
	Class Class
	Name  string
}

// Facts is what the survey has shown of a part.
type Facts struct {
	// Held counts for each peer the surveyed ticks at which it has the part, and
	// Varies says whether its value ever changed.
	Held   []int
	Varies []bool
	// IsOptional means that a tick without it has none, rather than having lost it.
	IsOptional bool
	// HasBlanks means that it is a checksum which is 0 at many ticks.
	HasBlanks bool
	// Lossy is one of its values, if as a rule they have lost digits.
	Lossy string

	isFromStart bool // some peer has it at the first of several ticks
}

// IsShared reports whether two peers or more have the part.
func (f *Facts) IsShared() bool {
	first := slices.IndexFunc(f.Held, func(n int) bool { return n > 0 })
	return first >= 0 && slices.ContainsFunc(f.Held[first+1:], func(n int) bool { return n > 0 })
}

// Match reads the runs of one match. It is not for concurrent use.
type Match struct {
	Peers []*run.Run
	// Players lists those that have inputs, in any log.
	Players []string
	Parts   []Part // in the order in which the survey met them
	Facts   map[Part]*Facts
	// LocalFields lists the records' fields that are named like a time or a ping.
	LocalFields []string
	// HasCommands means that a tick with no input has none, rather than having lost it.
	HasCommands bool
	// HasReports means that one log may hold checksums that conflict.
	HasReports bool
	// ShowsLines adds the free text that only explains to the trees.
	ShowsLines bool
	// Damaged counts for each peer the records that could not be parsed.
	Damaged []ticklog.Tally
	// LastDamaged is the highest tick of those.
	LastDamaged int64
	// Err is the first failure to read. All values are empty from then on.
	Err error

	names, players map[string]string // to the spelling that all logs share
	aliases        []map[string]string
	columns        map[string]int // of snapshots, in the order in which they were met
	// lanePlayers gives for each peer and lane an index into Players, or -1.
	lanePlayers [][]int
	// isSolo means that each log names one player, itself. Only its inputs are that player's.
	isSolo bool
	// ownChecksums means that each player's checksum is of that player alone.
	ownChecksums bool
	// namesInputs means that a row has several inputs, each a player's or a part of one.
	namesInputs   bool
	namesCommands bool              // the inputs are called commands, so their order counts
	keys          []string          // the fields that tell a tick's rows apart
	predicted     map[series]bool   // its rows in one tick are passes
	goesBack      bool              // some peer returns to an earlier tick
	seriesNames   map[uint64]string // by a digest of the fields' names
	lists         map[series]bool
	hasGaps       bool // a tick that a log lacks has no rows
	isHex         map[Part][]bool
	habits        map[habitID]spell.Habit
	damagedRows   map[[2]int]bool
	neighbours    []neighbour   // the last that were looked at
	cache         []*Comparison // of large ticks that differ
}

// New surveys the runs.
func New(peers []*run.Run) *Match {
	m := &Match{
		Peers: peers, Facts: map[Part]*Facts{}, Damaged: make([]ticklog.Tally, len(peers)),
		names: map[string]string{}, players: map[string]string{}, lists: map[series]bool{}, isHex: map[Part][]bool{},
		predicted: map[series]bool{}, seriesNames: map[uint64]string{}, damagedRows: map[[2]int]bool{}, columns: map[string]int{},
	}
	for _, peer := range peers {
		peer.Log.SharedColumn = m.column
	}
	m.enrolPlayers()
	m.survey()
	return m
}

// enrolPlayers gives each player one name. Letter case tells players apart only within one log.
func (m *Match) enrolPlayers() {
	folded := map[string]string{}
	m.isSolo = true
	for _, peer := range m.Peers {
		own := map[string]bool{}
		for _, lane := range peer.Log.Lanes {
			own[lane.Player] = true
		}
		delete(own, "")
		m.isSolo = m.isSolo && len(own) <= 1
		m.followNAT(peer, own)
		var indexes []int
		for _, lane := range peer.Log.Lanes {
			if _, known := m.players[lane.Player]; !known {
				m.players[lane.Player] = lane.Player
				if twin, ok := folded[strings.ToLower(lane.Player)]; ok && !own[twin] {
					m.players[lane.Player] = twin
				}
				folded[strings.ToLower(lane.Player)] = m.players[lane.Player]
			}
			index := -1
			if lane.Inputs > 0 {
				name := m.inputName(lane.Player)
				index = slices.Index(m.Players, name)
				if index < 0 {
					index, m.Players = len(m.Players), append(m.Players, name)
				}
			}
			indexes = append(indexes, index)
		}
		m.lanePlayers = append(m.lanePlayers, indexes)
	}
}

// followNAT takes an address that is new in an export for the one that it lacks, if there is one of each.
func (m *Match) followNAT(peer *run.Run, own map[string]bool) {
	var added, lacked []string
	for player := range own {
		if _, err := netip.ParseAddrPort(player); err == nil && m.players[player] == "" {
			added = append(added, player)
		}
	}
	for _, player := range m.Players {
		if _, err := netip.ParseAddrPort(player); err == nil && !own[player] {
			lacked = append(lacked, player)
		}
	}
	if peer.Log.IsExport && len(added) == 1 && len(lacked) == 1 {
		m.players[added[0]] = lacked[0]
	}
}

// PlayerName returns the name that all logs share for a player.
func (m *Match) PlayerName(player string) string {
	if name, known := m.players[player]; known {
		return name
	}
	return player
}

func (m *Match) inputName(player string) string {
	if player == "" {
		return AllPlayers
	}
	return m.PlayerName(player)
}

// PlayerOf returns the index among Players of the one whose input an entry holds, or -1.
func (m *Match) PlayerOf(peer int, entry int32) int {
	return m.lanePlayers[peer][m.Peers[peer].Log.Lane(int(entry))]
}

// LaneOf returns an entry's lane.
func (m *Match) LaneOf(peer int, entry int32) *ticklog.Lane {
	log := m.Peers[peer].Log
	return &log.Lanes[log.Lane(int(entry))]
}

// name returns the spelling of a field's name that all logs share.
func (m *Match) name(own string) string {
	if name, known := m.names[own]; known {
		return name
	}
	plain := "\n" + ticklog.PlainName(own)
	name, known := m.names[plain]
	if !known {
		name = strings.Clone(own)
		m.names[plain] = name
	}
	m.names[strings.Clone(own)] = name
	return name
}

// column is a [ticklog.SharedColumn].
func (m *Match) column(own string) (name string, place int) {
	name = m.name(own)
	place, known := m.columns[name]
	if !known {
		place = len(m.columns)
		m.columns[name] = place
	}
	return name, place
}

// Records parses a peer's tick.
func (m *Match) Records(peer int, tick int64) (records []ticklog.Record) {
	r := m.Peers[peer]
	for _, entry := range r.At(tick) {
		var err error
		records, err = r.Log.AppendRecords(records, int(entry))
		if damaged := (*ticklog.DamagedError)(nil); err != nil && errors.As(err, &damaged) {
			if where := [2]int{peer, damaged.Row}; !m.damagedRows[where] {
				m.damagedRows[where] = true
				m.Damaged[peer].Add(damaged.Row)
				m.LastDamaged = max(m.LastDamaged, tick)
			}
			return nil // the rest of the tick could pass for a difference
		} else if err != nil && m.Err == nil {
			m.Err = err
		}
	}
	if m.Err != nil {
		return nil
	}
	return records
}

// Step returns the next tick that any peer holds, or the one before if by is negative.
func (m *Match) Step(tick int64, by int) (next int64, ok bool) {
	for _, peer := range m.Peers {
		if own, has := peer.Step(tick, by); has && (!ok || (own < next) == (by > 0)) {
			next, ok = own, true
		}
	}
	return next, ok
}

// IsLive reports whether a part is a checksum that can show a difference.
func (m *Match) IsLive(part Part) bool {
	const fewestTicks = 8
	facts := m.Facts[part]
	return part.Class == Checksum && (facts == nil || slices.Contains(facts.Varies, true) || slices.Max(facts.Held) < fewestTicks)
}

// HasChecksums reports whether the peers share a live checksum.
func (m *Match) HasChecksums() bool {
	return slices.ContainsFunc(m.Parts, func(part Part) bool { return m.IsLive(part) && m.Facts[part].IsShared() })
}

// HasFields reports whether the peers share state that is no checksum.
func (m *Match) HasFields() bool {
	return slices.ContainsFunc(m.Parts, func(part Part) bool { return part.Class == Field && m.Facts[part].IsShared() })
}

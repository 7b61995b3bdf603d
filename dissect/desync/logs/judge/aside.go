package judge

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/spell"
	"github.com/tickshark/tickshark/dissect/desync/logs/walk"
	"github.com/tickshark/tickshark/dissect/ticklog"
	"github.com/tickshark/tickshark/dissect/value"
)

// Aside is why a field that differs does not count.
type Aside uint8

// The reasons.
const (
	None         Aside = iota
	FromStart          // it differed the first time that it was compared
	ComesAndGoes       // it differs again and again, and has from early on
	OwnName            // it is named like a value that each peer has for itself
	Respelt            // the logs write it in two ways
	Unordered          // only the order differs, of what may be a set or a map
	Address            // it tells where each process keeps an object
	StrayLine          // it is a line of text that may be the logger's own, and all else agrees
	NoEffect           // it is an input that one log lacks, and the checksums go on agreeing
)

const (
	// fewestEpisodes show that a field comes and goes.
	fewestEpisodes = 3
	// fewestTicks are needed to say that a value does not change, or goes on agreeing.
	fewestTicks = 8
)

// comesAndGoes reports whether a field's first episode is one like the others:
// the calm before it is not much longer than those between them.
func comesAndGoes(h *walk.History) bool {
	return h.Episodes >= fewestEpisodes && h.Opening() <= 2*h.LongestCalm
}

func setAside(m *read.Match, f *walk.Findings) map[*walk.History]Aside {
	asides := map[*walk.History]Aside{}
	for _, h := range f.Histories {
		aside := None
		if f.Ticks > 1 { // a single tick has no history to go by
			aside = asideOf(m, f, h)
		}
		if aside == None && isAddress(m, f, &h.First) {
			aside = Address
		}
		if aside != None {
			asides[h] = aside
		}
	}
	// An order that changes with no desync behind it proves nothing.
	latest := int64(math.MinInt64)
	for _, h := range f.Histories {
		if asides[h] == None && !mayBeUnordered(&h.First) {
			latest = max(latest, h.Tick())
		}
	}
	for _, h := range f.Histories {
		if asides[h] == None && mayBeUnordered(&h.First) && h.Tick() >= latest {
			asides[h] = Unordered
		}
	}
	isState := func(h *walk.History) bool { return asides[h] == None && !isStrayLine(f, h) }
	if f.Ticks >= fewestTicks && !slices.ContainsFunc(f.Histories, isState) {
		for _, h := range f.Histories {
			asides[h] = cmp.Or(asides[h], StrayLine)
		}
	}
	return asides
}

// isStrayLine reports whether a line at the margin, with no value, is in one log only or ends them all.
func isStrayLine(f *walk.Findings, h *walk.History) bool {
	c := &h.First
	isPlain := !slices.ContainsFunc(c.Holders, func(own read.Holder) bool { return own.Value.Name != "" || own.Value.IsBranch() })
	return c.Part == read.Part{Class: read.Field, Name: read.Lines} && len(c.Path) == 2 && isPlain && h.Ticks == 1 && (c.IsOneSided() || h.Tick() == f.Last)
}

func asideOf(m *read.Match, f *walk.Findings, h *walk.History) Aside {
	part, habit := h.First.Part, None
	if comesAndGoes(h) {
		habit = ComesAndGoes
	}
	if h.IsNew {
		habit = FromStart
	}
	switch {
	case 10*h.Respelt >= 9*h.Ticks && (habit != None || h.First.Outcome == spell.Shorter && h.Ticks >= fewestTicks && !h.IsSteady):
		return Respelt
	case part.Class == read.Checksum:
		if h.IsNew && (hasSounderChecksum(m, f, part) || isStubAtOnePeer(m, part)) {
			return FromStart
		}
		return None
	case part.Class == read.Field || part.Name == read.PlayersOrder:
		if habit == None && isOwnValue(h) {
			return OwnName
		}
		return habit
	case habit != None && isStatus(h) || isLocalInput(f, h):
		return cmp.Or(habit, ComesAndGoes)
	case lacksInput(&h.First) && f.LastChecksum > h.Tick() && !slices.ContainsFunc(f.Histories, isChecksum):
		return NoEffect
	}
	return None
}

// isOwnValue reports whether a field of no entity is named like a value that each peer has for itself.
func isOwnValue(h *walk.History) bool {
	path := h.First.Path
	if len(path) > 2 || len(path) == 2 && (path[1].Kind != value.ByName || strings.HasPrefix(path[1].Name, "[")) {
		return false
	}
	name := path[len(path)-1].Name
	// A game has a time too. A frame that is not the tick is the renderer's.
	return ticklog.IsLocalName(name) && name != "time" || len(path) == 1 && (holds(h, logLevel) || strings.EqualFold(name, "frame"))
}

// isOfRecording reports whether a value around a document's records tells who wrote it, or when.
func isOfRecording(h *walk.History) bool {
	return ticklog.IsLocalName(h.Name) || holds(h, timeOfDay) || peerName.MatchString(h.Name) || momentName.MatchString(h.Name)
}

// isAddress does not excuse an object that one of two snapshots lacks.
func isAddress(m *read.Match, f *walk.Findings, c *read.Change) bool {
	return c.Part.Class == read.Field && (f.Ticks > 1 || !c.IsOneSided()) && m.IsOfAddresses(c)
}

// mayBeUnordered reports whether a change is only in an order that a hash table may have chosen.
func mayBeUnordered(c *read.Change) bool {
	return c.IsReordered && c.Part.Class == read.Field && c.Holders[0].Value.MayBeSet
}

// isInHashOrder reports whether a change is only in the order of entities or names. Numbers may be a vector's.
func isInHashOrder(c *read.Change) bool {
	return c.IsReordered && (c.Part.Class == read.Input || !slices.ContainsFunc(c.Holders[0].Value.Items, func(item value.Value) bool { return value.IsNumber(item.Text) }))
}

func isChecksum(h *walk.History) bool { return h.First.Part.Class == read.Checksum }

// isLocalInput reports whether inputs keep differing while the checksums agree,
// as when each log has its own player's under no name, or notes beside them.
func isLocalInput(f *walk.Findings, h *walk.History) bool {
	isVouched := h.Vouched >= 2*fewestTicks && (h.First.Part.Name == read.AllPlayers || len(h.First.Path) > 1 && h.Episodes >= fewestEpisodes) || h.IsNew && h.Vouched >= fewestTicks
	until := h.Tick() + 2*fewestTicks
	return isVouched && !slices.ContainsFunc(f.Histories, func(other *walk.History) bool { return isChecksum(other) && other.Tick() <= until })
}

// hasSounderChecksum reports whether another series of checksums agrees for a good while.
func hasSounderChecksum(m *read.Match, f *walk.Findings, part read.Part) bool {
	return slices.ContainsFunc(m.Parts, func(other read.Part) bool {
		soonDiffers := slices.ContainsFunc(f.Histories, func(h *walk.History) bool { return h.First.Part == other && h.Opening() < fewestTicks })
		return other != part && m.IsLive(other) && m.Facts[other].IsShared() && !soonDiffers
	})
}

func isStubAtOnePeer(m *read.Match, part read.Part) bool {
	facts := m.Facts[part]
	for peer := 0; facts != nil && peer < len(m.Peers); peer++ {
		if facts.Held[peer] >= fewestTicks && !facts.Varies[peer] {
			return true
		}
	}
	return false
}

var (
	statusWord = regexp.MustCompile(`(?i)predict|confirm`)
	logLevel   = regexp.MustCompile(`^(?i:trace|debug|info|warn|warning|error)$`)
	peerName   = regexp.MustCompile(`(?i)(?:^|\.)(?:name|who|me|self|side|role|node|user|client|player|instance|process|session|source|os|platform)(?:_?(?:name|id))?$`)
	momentName = regexp.MustCompile(`(?i)(?:created|started|ended|finished|saved|recorded|written)(?:_?(?:at|on))?$`)
	timeOfDay  = regexp.MustCompile(`\d\d:\d\d:\d\d`)
)

// isStatus reports whether a field says if an input was predicted.
func isStatus(h *walk.History) bool {
	return statusWord.MatchString(h.Name) || holds(h, statusWord)
}

func holds(h *walk.History, text *regexp.Regexp) bool {
	return slices.ContainsFunc(h.First.Holders, func(own read.Holder) bool { return text.MatchString(own.Value.Text) })
}

// IsByDesign reports whether more than its habit says that a field is no part of the game.
func IsByDesign(h *walk.History, aside Aside) bool {
	path, first := h.First.Path, h.First.Holders[0].Value
	isName := h.IsSteady && len(path) <= 2 && first.Kind == value.String && !value.IsNumber(first.Text) && peerName.MatchString(h.Name)
	switch aside {
	case FromStart, ComesAndGoes:
		return ticklog.IsLocalName(h.Name) || holds(h, timeOfDay) || holds(h, logLevel) || isName || isInHashOrder(&h.First) || h.First.IsOneSided() && len(path) == 1
	case OwnName, Address:
		return h.First.IsOneSided() || holds(h, logLevel)
	}
	return false
}

package ticklog

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tickshark/tickshark/dissect"
)

// Role is what a field means to a comparison.
type Role uint8

// The roles. A field with no other is State.
const (
	State Role = iota
	Tick
	Checksum
	Key
	Player
	Input
	Match
	omitted
	note  // of an export
	local // State with a name that IsLocalName, as a skim sees it
)

var roleNames = []string{"state", "tick", "checksum", "key", "player", "input", "match", "omitted", "note", "local"}

func (r Role) String() string { return roleNames[r] }

// AddRole takes a rule such as tick=sim_tick or input=p1,p2.
func (o *Options) AddRole(rule string) error {
	name, fields, _ := strings.Cut(rule, "=")
	i := slices.Index(roleNames[:omitted], strings.ToLower(strings.TrimSpace(name)))
	if i < int(Tick) || strings.Trim(fields, ", ") == "" {
		return fmt.Errorf("%q is not ROLE=FIELD, with a role of tick, checksum, key, player, input or match", rule)
	}
	if o.Roles == nil {
		o.Roles = map[Role][]string{}
	}
	for field := range strings.SplitSeq(fields, ",") {
		field = strings.TrimSpace(field)
		if field != "" {
			o.Roles[Role(i)] = append(o.Roles[Role(i)], field)
		}
	}
	return nil
}

// CheckRoles fails if a field that has been given a role is in none of the logs.
func (o *Options) CheckRoles(logs []*Log) error {
	for role := Tick; role < omitted; role++ {
		for _, name := range o.Roles[role] {
			if !slices.ContainsFunc(logs, func(l *Log) bool { return l.schema.has(name) }) {
				return fmt.Errorf("no log has a field named %s", dissect.Printable(name))
			}
		}
	}
	return nil
}

// The usual names of fields, in their plain form and with the best first.
var (
	tickNames     = []string{"tick", "tic", "frame", "ticknumber", "framenumber", "frameindex", "turn", "step"}
	checksumWords = []string{"checksum", "statehash", "statechecksum", "crc", "crc32", "hash", "digest", "chksum", "cksum", "md5", "synchash"}
	usualRoles    = map[string]Role{"player": Player, "playerid": Player, "input": Input, "inputs": Input, "command": Input, "commands": Input, "cmd": Input, "match": Match}

	tickPrefixes = []string{"sim", "simulation", "game", "net", "network", "world", "logic", "current", "cur", "physics", "fixed", "lockstep", "server"}
	tickSuffixes = []string{"number", "num", "no", "nr", "id", "index", "idx", "count", "counter"}
)

// PlainName drops letter case, spaces and punctuation, unless nothing would remain.
func PlainName(name string) string {
	plain := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
	if plain == "" {
		return name
	}
	return plain
}

// wordsOf splits a name such as sim_tick or syncHash, and lowers its letters.
func wordsOf(name string) []string {
	var spaced strings.Builder
	last := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// IsChecksumName reports whether a name has a word such as hash or crc in it.
func IsChecksumName(name string) bool { return hasAny(wordsOf(name), checksumWords) }

// A name is that of a value which each peer has for itself if it has one of
// localWords, or one of timeWords and otherwise only plainWords: reload_time is the game's.
var (
	localWords = strings.Fields(`timestamp wall fps ping rtt latency lag jitter peer host hostname machine pid tid thread local remote
		rollback rollbacks predicted prediction confirmed msg message severity logger ptr pointer addr address mem memory heap gc`)
	timeWords  = strings.Fields(`time ts date datetime clock elapsed duration ms us ns millis micros nanos secs seconds dt`)
	plainWords = strings.Fields(`start end frame tick step update render real sys system unix utc epoch log cpu delta total last avg max min at in took now stamp`)
	// otherHashWords mark a hash that is not one of this peer's state.
	otherHashWords = strings.Fields(`remote received recv expected theirs other input inputs map config build version asset assets packet datagram msg message file git commit name`)
)

// IsLocalName reports whether a name, or the last of a path, suggests a value that is not part of the game.
func IsLocalName(name string) bool {
	words := wordsOf(lastName(name))
	isOther := func(word string) bool { return !slices.Contains(timeWords, word) && !slices.Contains(plainWords, word) }
	return hasAny(words, localWords) || hasAny(words, timeWords) && !slices.ContainsFunc(words, isOther)
}

func hasAny(words, wanted []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

// tickRank orders the names that a tick may have, from 0 for the best. It is
// negative for any other name.
func (o *Options) tickRank(name string) int {
	plain, named := PlainName(name), o.Roles[Tick]
	if i := slices.IndexFunc(named, func(path string) bool { return plain == PlainName(path) || plain == PlainName(lastName(path)) }); i >= 0 {
		return i
	}
	if i := slices.Index(tickNames, plain); i >= 0 {
		return len(named) + i
	}
	for i, usual := range tickNames {
		before, after, found := strings.Cut(plain, usual)
		if found && (before == "" || slices.Contains(tickPrefixes, before)) && (after == "" || slices.Contains(tickSuffixes, after)) {
			return len(named) + len(tickNames) + i
		}
	}
	return -1
}

func lastName(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

// tickChoices returns the few best of these names for a tick.
func (o *Options) tickChoices(names []string) []string {
	const most = 3
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return o.tickRank(name) < 0 })
	slices.SortStableFunc(names, func(a, b string) int { return o.tickRank(a) - o.tickRank(b) })
	names = slices.CompactFunc(names, func(a, b string) bool { return PlainName(a) == PlainName(b) })
	if len(names) > 0 && o.tickRank(names[0]) < len(o.Roles[Tick]) {
		return names[:1]
	}
	return names[:min(len(names), most)]
}

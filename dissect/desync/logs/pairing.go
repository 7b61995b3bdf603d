package logs

import (
	"math"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/spell"
	"github.com/tickshark/tickshark/dissect/value"
)

// certainty is how surely some logs are of a match on the wire, from least to most.
type certainty uint8

const (
	apart      certainty = iota // their inputs show that they are not
	unknown                     // they have no value in common
	coinciding                  // but they hold the same ticks, and end together
	proven                      // they share a long series of values
)

// pairing is what ties logs to a match on the wire.
type pairing struct {
	certainty certainty
	// link is nil unless their inputs can be compared tick by tick.
	link *link
	// sharesTicks means that they seem to number their ticks alike.
	sharesTicks bool
}

// sampledChanges is how many changes of each series are looked at.
const sampledChanges = 4096

// changes is the series of values that one side shows, without their ticks and repeats.
type changes [][]string

func (c *changes) add(series int, text string) {
	for len(*c) <= series {
		*c = append(*c, nil)
	}
	if own := (*c)[series]; text != "" && len(own) < sampledChanges && (len(own) == 0 || own[len(own)-1] != text) {
		(*c)[series] = append(own, text)
	}
}

// stretches returns every so many values in a row.
func (c changes) stretches(length int) map[[tellingChanges]string]bool {
	all := map[[tellingChanges]string]bool{}
	for _, series := range c {
		for i := 0; i+length <= len(series); i++ {
			var stretch [tellingChanges]string
			copy(stretch[:], series[i:i+length])
			all[stretch] = true
		}
	}
	return all
}

// share counts the stretches that both have, and those of the one that has fewer.
func (c changes) share(other changes, length int) (shared, of int) {
	ours, theirs := c.stretches(length), other.stretches(length)
	for stretch := range ours {
		if theirs[stretch] {
			shared++
		}
	}
	return shared, min(len(ours), len(theirs))
}

// values is the inputs and the checksums of one side.
type values struct {
	changes     [read.Field]changes
	first, last int64 // its ticks
}

func canonical(text string, style spell.Style) string {
	if n, ok := spell.Whole(text, style); ok {
		return n.String()
	}
	return text
}

func valuesOnWire(m *desync.Match) values {
	v := values{first: math.MaxInt64, last: math.MinInt64}
	for i, s := range m.Series {
		class := map[dissect.SampleKind]read.Class{dissect.Input: read.Input, dissect.State: read.Checksum, dissect.Setup: read.Field}[s.Kind]
		if class == read.Field {
			continue
		}
		last := ""
		for own := range s.Values {
			v.first, v.last = min(v.first, own.Tick), max(v.last, own.Tick)
			if own.Text != last {
				v.changes[class].add(i, own.Text)
			}
			last = own.Text
		}
	}
	return v
}

func valuesInLogs(m *read.Match) values {
	v := values{first: math.MaxInt64, last: math.MinInt64}
	for _, r := range m.Peers {
		if !r.IsEmpty() {
			v.first, v.last = min(v.first, r.First()), max(v.last, r.Last())
		}
	}
	for class := range read.Field {
		for i, part := range m.Parts {
			peer := slices.IndexFunc(m.Facts[part].Held, func(n int) bool { return n > 0 })
			if part.Class != class || len(v.changes[class]) > 0 && class == read.Checksum {
				continue
			}
			size := 0
			for tick, n, ok := m.Peers[peer].First(), 0, true; ok && n < sampledChanges && size < 4<<20; n++ {
				if own := m.Version(peer, tick).Get(part).Value; own.Kind == value.String || own.Kind == value.Number {
					v.changes[class].add(i, canonical(own.Text, m.Style(peer, part)))
				}
				size += m.CursorAt(tick).Size()
				tick, ok = m.Peers[peer].Step(tick, 1)
			}
		}
	}
	return v
}

// spelt returns the wire's values as canonical would write them if they were in a log.
func (c changes) spelt() changes {
	var texts [][]string
	for _, series := range c {
		for _, text := range series {
			texts = append(texts, []string{text})
		}
	}
	style, all := spell.Style{IsHex: spell.Bases(texts, 1)[0]}, changes{}
	for i, series := range c {
		for _, text := range series {
			all.add(i, canonical(text, style))
		}
	}
	return all
}

// pair finds out how surely logs are of a match on the wire.
func pair(logged *match, inLogs values, wire *desync.Match, onWire values) pairing {
	const inFlight, fewestValues = 64, 3
	p := pairing{sharesTicks: max(inLogs.first, onWire.first) <= min(inLogs.last, onWire.last)}
	isContradicted := false
	for class, own := range inLogs.changes {
		sent := onWire.changes[class].spelt()
		shared, of := own.share(sent, tellingChanges)
		if shared > 0 && 4*shared >= of || read.Class(class) == read.Checksum && sharesAny(own, sent) {
			p.certainty = proven
		}
		// Inputs that are written alike, and yet come in another order, are another match's.
		known, all := own.share(sent, 1)
		isWhole := max(inLogs.first, onWire.first) <= inLogs.first+sampledChanges/2 || !p.sharesTicks
		isContradicted = isContradicted || read.Class(class) == read.Input && of >= tellingChanges && known >= fewestValues && 2*known > all && isWhole
	}
	if p.sharesTicks {
		p.link = linkInputs(logged, wire)
	}
	switch {
	case p.link != nil || p.certainty == proven:
		p.certainty = proven
	case isContradicted:
		p.certainty = apart
	case p.sharesTicks && max(inLogs.last-onWire.last, onWire.last-inLogs.last) <= inFlight:
		p.certainty = coinciding
	default:
		p.certainty = unknown
	}
	return p
}

// sharesAny reports whether two sides have several long checksums in common.
func sharesAny(a, b changes) bool {
	shared, _ := a.share(b, 1)
	return shared >= tellingChanges
}

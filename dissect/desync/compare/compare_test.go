package compare_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// track reads a word for each tick: a hex digit; "?" for an unknown one, which
// "~" flips; "." for none. A "|" before it marks a gap.
func track(kind dissect.SampleKind, info dissect.StreamInfo, text string) *align.Track {
	var log record.Log
	var flips byte
	for tick, word := range strings.Fields(text) {
		s := record.Sighting{Tick: int64(tick), Frame: tick + 1}
		if rest, ok := strings.CutPrefix(word, "|"); ok {
			s.Flags, word = record.AfterGap, rest
		}
		for _, c := range word {
			if c == '~' {
				flips ^= 1
			}
			switch c {
			case '.':
				continue
			case '?', '~':
				s.Value = record.Value{Bytes: []byte{flips}, Unknown: []byte{0x0f}}
			default:
				s.Value = record.Value{Bytes: []byte{byte(strings.IndexRune("0123456789abcdef", c))}}
			}
			log.Add(&s)
		}
	}
	return &align.Track{Route: &align.Route{Player: &align.Player{}}, Kind: kind, Info: &info, Sightings: log.Sightings()}
}

func conflicts(s *compare.Series) (text string) {
	for _, c := range s.Conflicts {
		text += fmt.Sprintf("%d-%d ", c.Number, c.Last)
	}
	return strings.TrimSpace(text)
}

func TestInputs(t *testing.T) {
	sticky, deltas := dissect.StreamInfo{Sticky: true}, dissect.StreamInfo{Deltas: true}
	for name, test := range map[string]struct {
		info   dissect.StreamInfo
		tracks []string
		want   string
	}{
		"equal":                           {dissect.StreamInfo{}, []string{"1 2 3", ". 2 3 4"}, ""},
		"only the middle track differs":   {dissect.StreamInfo{}, []string{"1 2 3 4", "1 5 5 4", "1 2 3 4"}, "1-2"},
		"a second copy differs":           {dissect.StreamInfo{}, []string{"1 2 3", "1 25 3"}, "1-1"},
		"unknown bits":                    {dissect.StreamInfo{}, []string{"1 2 3", "? ? ?"}, ""},
		"a part that stays unset":         {sticky, []string{"1 1 1 1", "? ? ? ?"}, ""},
		"it changes in the other alone":   {sticky, []string{"1 1 2 1", "? ? ? ?"}, "2-2"},
		"it may have changed in a gap":    {sticky, []string{"1 1 2 2", "? ? |? ?"}, ""},
		"nobody knew it, and one sets it": {sticky, []string{"? ? 2 1", "? ? ? ?"}, "2-2"},
		"both set it":                     {sticky, []string{"? ? 2 1", "? ? 2 1"}, ""},
		"flips at the same ticks":         {deltas, []string{"? ~ ? ~", "~ ~ ? ~"}, ""},
		"a flip in one alone":             {deltas, []string{"? ~ ? ~", "? ~ ~ ~"}, "2-2"},
		"flips that fit the known bits":   {deltas, []string{"1 0 0 1", "? ~ ? ~"}, ""},
		"flips that do not":               {deltas, []string{"1 0 1 1", "? ~ ? ~"}, "2-2"},
	} {
		s := &align.Series{Player: &align.Player{}, LastTick: 99}
		for _, text := range test.tracks {
			s.Tracks = append(s.Tracks, track(dissect.Input, test.info, text))
		}
		for range 2 {
			if got := conflicts(compare.Compare(&align.Match{Inputs: []*align.Series{s}}).Inputs[0]); got != test.want {
				t.Errorf("%s: conflicts %q, want %q", name, got, test.want)
			}
			slices.Reverse(s.Tracks)
		}
	}
}

func TestChecksums(t *testing.T) {
	for name, test := range map[string]struct {
		peers []string
		want  string
	}{
		"one copy of a peer's is right":     {[]string{"1 2 3", "1 52 3"}, ""},
		"a difference that heals":           {[]string{"1 2 3 4 5", "1 9 3 9 9"}, "1-1 3-4"},
		"the odd peer's checksum is absent": {[]string{"1 2 3 4", "1 2 3 4", "1 9 . 9"}, "1-3"},
	} {
		s := &align.Series{LastTick: 99}
		for _, text := range test.peers {
			s.Tracks = append(s.Tracks, track(dissect.State, dissect.StreamInfo{}, text))
		}
		states := compare.Compare(&align.Match{States: s}).States
		if got := conflicts(states); got != test.want || got != "" && *states.Conflicts[0].LastAgreed != 0 {
			t.Errorf("%s: conflicts %q, want %q", name, got, test.want)
		}
	}
}

func TestStretchesSayWhoHoldsEachTick(t *testing.T) {
	s := &align.Series{Player: &align.Player{}, LastTick: 5}
	for _, text := range []string{"1 1 1 . 1 1 1", ". 1 1 . 1 1 1"} {
		s.Tracks = append(s.Tracks, track(dissect.Input, dissect.StreamInfo{}, text))
	}
	got, compared := "", compare.Compare(&align.Match{Inputs: []*align.Series{s}}).Inputs[0]
	for _, stretch := range compared.Stretches {
		got += fmt.Sprintf("%d-%d by %d; ", stretch.First, stretch.Last, len(compared.Holders[stretch.Holders]))
	}
	if want := "0-0 by 1; 1-2 by 2; 4-5 by 2; "; got != want {
		t.Errorf("%s, want %s", got, want)
	}
}

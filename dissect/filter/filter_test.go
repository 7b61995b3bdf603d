package filter_test

import (
	"errors"
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/filter"
	"github.com/tickshark/tickshark/dissect/lockstep"
)

var infos = []dissect.Info{
	lockstep.Protocol{}.Info(),
	{Name: "my-game", Kinds: []string{"start-game"}, Fields: []dissect.FieldInfo{
		{Name: "my-game.name", Type: dissect.TextField},
		{Name: "my-game.id", Type: dissect.BytesField},
		{Name: "my-game.mode", Type: dissect.AnyField},
		{Name: "my-game.big", Type: dissect.NumberField},
		{Name: "my-game.turn", Type: dissect.NumberField},
		{Name: "my-game.speed", Type: dissect.NumberField},
		{Name: "my-game.cells.troops", Type: dissect.NumberField},
	}},
	{Name: "atlas", OpenFields: true},
}

// tree is a view that counts how often it is asked for its fields.
type tree struct {
	fields []dissect.Field
	built  int
}

func (*tree) AppendSummary(line []byte, _ *dissect.Message) []byte {
	return append(line, "hello there"...)
}

func (t *tree) Fields(*dissect.Message) []dissect.Field {
	t.built++
	return t.fields
}

func subject(protocol, kind, src, dst string, transport capture.Transport, fields ...dissect.Field) filter.Subject {
	flow := &dissect.Flow{Source: "a.pcap", Protocol: protocol, Transport: transport, Ends: [2]netip.AddrPort{netip.MustParseAddrPort(dst), netip.MustParseAddrPort(src)}}
	place := dissect.Place{Flow: flow, From: 1, Frame: 9}
	return filter.Subject{Place: place, Message: &dissect.Message{Place: place, Kind: kind, Data: []byte("\x0a\x1bKS"), View: &tree{fields: fields}}}
}

func group(name string, form dissect.Form, children ...dissect.Field) dissect.Field {
	return dissect.Field{Name: name, Form: form, Children: children}
}

func subjects() map[string]filter.Subject {
	status := subject("lockstep", "status", "192.0.2.10:7471", "192.0.2.20:9000", capture.UDP,
		dissect.Field{Name: "word", Value: uint64(4), Children: []dissect.Field{{Name: "left", Value: false}, {Name: "fire", Value: true}}},
		dissect.Field{Name: "echo", Value: uint64(0)}, dissect.Field{Name: "parity_ok", Value: false})
	status.Message.Tick, status.Message.HasTick = 300, true
	status.Alerts = []dissect.Alert{{Code: "lockstep.parity", Severity: dissect.Warning, Text: "parity is 0x01"}, {Code: "lockstep.bad-echo", Severity: dissect.Note}}
	cell := func(troops uint64) dissect.Field {
		return group("", dissect.Group, dissect.Field{Name: "troops", Value: troops})
	}
	return map[string]filter.Subject{
		"status": status,
		"game": subject("my-game", "start-game", "[2001:db8::1]:1", "[fe80::2]:2", capture.UDP,
			dissect.Field{Name: "name", Value: "North"}, dissect.Field{Name: "id", Value: []byte{0xab, 0x01}},
			dissect.Field{Name: "mode", Value: uint64(2), Note: "duel"}, dissect.Field{Name: "big", Value: uint64(math.MaxUint64)},
			dissect.Field{Name: "turn", Value: int64(-3)}, dissect.Field{Name: "speed", Value: 1.5},
			group("cells", dissect.List, cell(1), cell(60))),
		"talk": subject("atlas", "talk", "192.0.2.20:6767", "198.51.100.1:5", capture.TCP,
			group("object", dissect.OpenGroup, dissect.Field{Name: "type", Value: "talk"},
				group("args", dissect.List, group("", dissect.Group, dissect.Field{Name: "name", Value: "bob"})))),
		"notice": {Alerts: []dissect.Alert{{Code: "capture.cut", Severity: dissect.Error}}},
	}
}

var selections = map[string]string{
	``: "game notice status talk",
	`lockstep.word & 4 && ip.src == 192.0.2.10`:            "status",
	`lockstep.word & 3`:                                    "",
	`lockstep.word & 4 == 4`:                               "status",
	`lockstep.word | 1 == 5 and lockstep.word ^ 4 eq 0`:    "status",
	`!lockstep.parity_ok`:                                  "status",
	`lockstep.parity_ok`:                                   "",
	`lockstep.parity_ok == false`:                          "status",
	`lockstep.echo`:                                        "status",
	`lockstep.word.fire AND NOT lockstep.word.left`:        "status",
	`lockstep.word > lockstep.echo`:                        "status",
	`not lockstep`:                                         "game notice talk",
	`!lockstep.word == 4`:                                  "game notice talk",
	`lockstep || atlas && udp`:                             "status",
	`(lockstep || atlas) && tcp`:                           "talk",
	`udp xor ipv6`:                                         "status",
	`alert`:                                                "notice status",
	`alert.code == lockstep.parity`:                        "status",
	`alert.code == lockstep.bad-echo`:                      "status",
	`alert.code == capture.cut`:                            "notice",
	`alert.severity >= warning`:                            "notice status",
	`alert.severity > "warning"`:                           "notice",
	`alert.text matches "0x\d+"`:                           "status",
	`ip.addr == 192.0.2.20`:                                "status talk",
	`ip.addr != 192.0.2.10`:                                "game talk",
	`ip.dst == 192.0.2.0/24`:                               "status",
	`ip.src == "192.0.2.10"`:                               "status",
	`ip.src == 2001:db8::/32 && ipv6.dst == fe80::2`:       "game",
	`ip.src in {192.0.2.1..192.0.2.15}`:                    "status",
	`udp.port == 9000 && udp.srcport == 7471`:              "status",
	`udp.port in {8000..8999}`:                             "",
	`tcp.dstport in {1 5}`:                                 "talk",
	`frame.number == 9 && frame < 010`:                     "game status talk",
	`tick in {1, 200..300}`:                                "status",
	`tick % 100 == 0 && tick-1 == 0x12b`:                   "status",
	`tick / 0 != 1`:                                        "",
	`kind == start-game`:                                   "game",
	`kind not in {status, "talk"}`:                         "game notice",
	`protocol == lockstep && source == "a.pcap"`:           "status",
	`summary contains "lo th"`:                             "game status talk",
	`my-game && data contains 0a:1b && data contains "KS"`: "game",
	`my-game.name contains "no"`:                           "",
	`lower(my-game.name) contains "no"`:                    "game",
	`my-game.name matches "^no"`:                           "game",
	`my-game.name == North && len(my-game.name) == 5`:      "game",
	`my-game.id == ab:01 && my-game.id contains 0xab`:      "game",
	`my-game.mode == 2 && my-game.mode == duel`:            "game",
	`my-game.big == 18446744073709551615`:                  "game",
	`my-game.big == 18446744073709551614`:                  "",
	`my-game.big > -1 && my-game.big & ~1 > 0`:             "game",
	`my-game.turn == -3 && -my-game.turn * 2 == 6`:         "game",
	`my-game.speed * 2 == 3 && 1.25 < my-game.speed`:       "game",
	`my-game.cells.troops > 50`:                            "game",
	`my-game.cells.troops + 1 == 61`:                       "game",
	`my-game.cells.troops != 60`:                           "",
	`count(my-game.cells) == 2`:                            "game",
	`atlas.type == "talk"`:                                 "talk",
	`atlas.object.type == talk`:                            "talk",
	`atlas.args.name`:                                      "talk",
	`atlas.args.nothing`:                                   "",
}

func TestSelections(t *testing.T) {
	for text, want := range selections {
		f, err := filter.Compile(text, infos)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		var got []string
		for name, s := range subjects() {
			if f.Match(s) {
				got = append(got, name)
			}
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("%s selects %q, want %q", text, got, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range [][2]string{
		{`lockstep.wrod & 4`, `column 1: there is no field "lockstep.wrod"; did you mean "lockstep.word"?`},
		{`udp && signum`, `column 8: there is no field "signum"; did you mean "lockstep.signum"?`},
		{`"é" == kind && Tick`, `column 16: there is no field "Tick"; did you mean "tick"?`},
		{`kind contans "x"`, `column 6: expected an operator such as == or &&, not contans; did you mean "contains"?`},
		{`tick ==`, `column 8: the expression ends where a field or a value should follow`},
		{`(tick`, `column 6: the expression ends where a closing ) should follow`},
		{`tick == "x"`, `column 9: tick is a number, and "x" is text`},
		{`kind & 1`, `column 1: kind is text, and arithmetic needs a number`},
		{`ip.src == 192.0.2`, `column 11: 192.0.2 is neither an IP address nor bytes such as 0a:1b`},
		{`ip.src == 192.0.2.1:7`, `column 11: test the address and the port apart`},
		{`192.0.2.1`, `column 1: an address alone tests nothing; try ip.addr == 192.0.2.1`},
		{`1 < tick < 5`, `column 10: comparisons do not chain`},
		{`kind == "x`, `column 9: this quote is never closed`},
		{`kind matches "("`, `column 14: error parsing regexp: missing closing )`},
		{`alert.severity == eror`, `column 19: there is no severity "eror"; did you mean "error"?`},
		{"tick \x1b", `column 6: '\x1b' has no meaning here`},
		{strings.Repeat("(", 100), `column 65: the expression is nested more than 64 deep`},
		{strings.Repeat("!", 5000), `column 1: the expression is longer than 4096 bytes`},
	} {
		_, err := filter.Compile(c[0], infos)
		if _, ok := errors.AsType[*filter.Error](err); !ok || !strings.HasPrefix(err.Error(), c[1]) {
			t.Errorf("%.40s:\n got %v\nwant %s", c[0], err, c[1])
		}
	}
}

func TestTreeIsBuiltOnlyWhenNeeded(t *testing.T) {
	for text, want := range map[string]int{
		`lockstep && tick > 1 && ip.addr == 192.0.2.10`: 0,
		`tcp && lockstep.word == 4`:                     0,
		`atlas.type == "talk"`:                          0,
		`lockstep.word == 4 && lockstep.echo == 0`:      1,
	} {
		f, err := filter.Compile(text, infos)
		if err != nil {
			t.Fatal(err)
		}
		s := subjects()["status"]
		f.Match(s)
		if got := s.Message.View.(*tree).built; got != want {
			t.Errorf("%s built the tree %d times, want %d", text, got, want)
		}
	}
}

func TestComplete(t *testing.T) {
	// The bar is the cursor, and the best candidate is taken.
	for typed, want := range map[string]string{
		`lock|`:                  `lockstep`,
		`udp && lockstep.wo|`:    `udp && lockstep.word`,
		`!lockstep.pa|xx || 1`:   `!lockstep.parity || 1`,
		`udp and signu|`:         `udp and lockstep.signum`,
		`kind con|`:              `kind contains`,
		`kind == "sta|" && udp`:  `kind == "start-game" && udp`,
		`alert.severity >= w|`:   `alert.severity >= "warning"`,
		`tick == t|`:             ``,
		`summary contains "a t|`: ``,
	} {
		head, tail, _ := strings.Cut(typed, "|")
		text, got := head+tail, ""
		if c := filter.Complete(text, len(head), infos); len(c.Candidates) > 0 {
			got = text[:c.Start] + c.Candidates[0].Name + text[c.End:]
		}
		if got != want {
			t.Errorf("%s completes to %q, want %q", typed, got, want)
		}
	}
}

func FuzzFilter(f *testing.F) {
	for text := range selections {
		f.Add(text, 3)
	}
	all := subjects()
	f.Fuzz(func(t *testing.T, text string, cursor int) {
		length := len([]rune(text))
		if c := filter.Complete(text, cursor, infos); c.Start < 0 || c.Start > c.End || c.End > length {
			t.Errorf("completion replaces %d to %d of %d", c.Start, c.End, length)
		}
		compiled, err := filter.Compile(text, infos)
		if err != nil {
			mistake, ok := errors.AsType[*filter.Error](err)
			if !ok || mistake.Column < 1 || mistake.Column > length+1 || err.Error() != dissect.Printable(err.Error()) {
				t.Fatalf("bad error %q", err)
			}
			return
		}
		for _, s := range all {
			compiled.Match(s)
		}
	})
}

func BenchmarkMatchWithoutTree(b *testing.B) {
	f, err := filter.Compile(`kind == status && ip.src == 192.0.2.0/24 && tick & 4`, infos)
	if err != nil {
		b.Fatal(err)
	}
	s := subjects()["status"]
	b.ReportAllocs()
	for b.Loop() {
		f.Match(s)
	}
}

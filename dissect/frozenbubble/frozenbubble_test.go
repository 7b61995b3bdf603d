package frozenbubble_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/frozenbubble"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

type counts = map[string]int

type truth struct {
	Captures map[string]struct {
		Discovery   []struct{ Frame int }
		Connections []struct {
			Client                    string
			Commands, Replies, Pushes counts
			Sent                      counts            `json:"game_sent"`
			Received                  map[string]counts `json:"game_received"`
		}
	}
	FinalBoards map[string]any `json:"final_boards"`
}

func truthOf(t *testing.T, folder string) (known truth) {
	t.Helper()
	if err := json.Unmarshal(prototest.File(t, "frozen-bubble/"+folder+"/truth.json"), &known); err != nil {
		t.Fatal(err)
	}
	return known
}

func sample(t testing.TB, name string) prototest.Capture {
	t.Helper()
	return prototest.Sample(t, "frozen-bubble/"+name)
}

func run(t testing.TB, captures ...prototest.Capture) prototest.Findings {
	t.Helper()
	return prototest.Run(t, analyze.Options{}, captures...)
}

func value(m *dissect.Message, name string) any { return prototest.Field(m.Fields(), name).Value }

func TestEveryMessageOfTheRealCaptures(t *testing.T) {
	for _, folder := range []string{"a-clean-lan", "c-altered-fire", "f-attacks"} {
		for name, known := range truthOf(t, folder).Captures {
			want, got := counts{"discovery": len(known.Discovery)}, counts{"discovery": 0}
			for _, c := range known.Connections {
				groups := map[string]counts{"command": c.Commands, "reply": c.Replies, "push": c.Pushes, "sent": c.Sent}
				for nick, received := range c.Received {
					groups["from "+nick] = received
				}
				for group, words := range groups {
					for word, n := range words {
						want[fmt.Sprint(c.Client, " ", group, " ", word)] = n
					}
				}
			}
			for _, m := range run(t, sample(t, folder+"/"+name)).Messages {
				got[countedAs(&m)]++
			}
			if d := cmp.Diff(want, got); d != "" {
				t.Errorf("%s/%s (-want +got):\n%s", folder, name, d)
			}
		}
	}
}

func countedAs(m *dissect.Message) string {
	switch {
	case m.Flow.Transport == capture.UDP:
		return "discovery"
	case m.Kind == "command":
		return fmt.Sprint(m.Src(), " command ", value(m, "command"))
	case m.Kind == "reply":
		return fmt.Sprint(m.Dst(), " reply ", value(m, "command"))
	case m.Kind == "push":
		return fmt.Sprint(m.Dst(), " push ", value(m, "event"))
	case m.Dst().Port() == 1511:
		return fmt.Sprint(m.Src(), " sent ", value(m, "code"))
	}
	return fmt.Sprint(m.Dst(), " from ", value(m, "player"), " ", value(m, "code"))
}

func TestAlertsOfTheRealCaptures(t *testing.T) {
	for name, want := range map[string]counts{
		"a-clean-lan/alice.pcap": {}, "a-clean-lan/bob.pcap": {}, "a-clean-lan/server.pcap": {},
		"f-attacks/gina.pcap": {}, "f-attacks/hugo.pcap": {},
		"c-altered-fire/carol.pcap": {}, "c-altered-fire/server.pcap": {},
		"c-altered-fire/dave.pcap":       {"frozenbubble.colour": 1},
		"e-lobby-vocabulary/script.pcap": {"frozenbubble.closed": 4, "frozenbubble.malformed": 1},
	} {
		found := run(t, sample(t, name))
		got := found.Codes()
		delete(got, "frozenbubble.desync")
		if d := cmp.Diff(want, got); d != "" {
			t.Errorf("%s (-want +got):\n%s", name, d)
		}
		if strings.Contains(name, "dave") && found.Alerts[0].Frame != 487 {
			t.Errorf("the wrong colour is reported in frame %d, want 487", found.Alerts[0].Frame)
		}
	}
}

// lastBoards returns the boards after the last message that changed one.
func lastBoards(found prototest.Findings) (boards []dissect.Grid) {
	for _, m := range found.Messages {
		if view, ok := m.View.(dissect.GridView); ok {
			boards = view.Grids(&m)
		}
	}
	return boards
}

func rowsOf(g dissect.Grid) (rows []any) {
	for _, row := range g.Rows {
		var text []rune
		for _, c := range row.Cells {
			text = append(text, max(c.Symbol, '.'))
		}
		if strings.Trim(string(text), ".") != "" {
			rows = append(rows, string(text))
		}
	}
	return rows
}

func TestFinalBoardsEqualTheScreens(t *testing.T) {
	known := truthOf(t, "f-attacks")
	steps := map[string]int64{}
	for _, viewer := range []string{"gina", "hugo"} {
		boards := lastBoards(run(t, sample(t, "f-attacks/"+viewer+".pcap")))
		if len(boards) != 2 {
			t.Fatalf("%s sees %d boards, want 2", viewer, len(boards))
		}
		for _, g := range boards {
			if d := cmp.Diff(known.FinalBoards[g.Name], rowsOf(g)); d != "" || g.Doubt != "" || g.Viewer != viewer {
				t.Errorf("%s's board as %s sees it, with doubt %q (-want +got):\n%s", g.Name, g.Viewer, g.Doubt, d)
			}
			if other, ok := steps[g.Name]; g.Step == 0 || ok && other != g.Step {
				t.Errorf("%s's board is at steps %d and %d", g.Name, other, g.Step)
			}
			steps[g.Name] = g.Step
		}
	}
}

func TestTheAlteredBubbleIsOnTheReceiversBoardOnly(t *testing.T) {
	for viewer, want := range map[string]string{"carol": "white", "dave": "purple"} {
		got := "no such shot"
		for _, m := range run(t, sample(t, "c-altered-fire/"+viewer+".pcap")).Messages {
			if strings.HasPrefix(string(m.Data), "\x04s2:5:1:") {
				got = m.View.(dissect.GridView).Grids(&m)[0].Rows[5].Cells[2].Detail
				break
			}
		}
		if got != want {
			t.Errorf("%s sees %s, want %s", viewer, got, want)
		}
	}
}

func TestDoubt(t *testing.T) {
	script := recorded(t, "f-attacks/gina.pcap")
	late := stage{script: script}.play()[0].Keep(func(i int) bool { return i > 300 })
	for want, c := range map[string]prototest.Capture{
		"chain reactions on": stage{script: script, options: "CHAINREACTION:1"}.play()[0],
		"not modelled":       stage{script: script, version: "1.3", options: "CHAINREACTION:0,NOCOMPRESS_P1:1"}.play()[0],
		"lacks part":         late,
	} {
		found := run(t, c)
		if !slices.ContainsFunc(lastBoards(found), func(g dissect.Grid) bool { return strings.Contains(g.Doubt, want) }) || len(found.Alerts) > 0 {
			t.Errorf("no board is in doubt for %q, or there are alerts: %v", want, found.Codes())
		}
	}
}

func replace(old, with string) func(string) string {
	return func(body string) string { return strings.Replace(body, old, with, 1) }
}

func becomes(body string) func(string) string { return func(string) string { return body } }

func TestSingleCaptureChecks(t *testing.T) {
	attacks, rounds := recorded(t, "f-attacks/gina.pcap"), recorded(t, "a-clean-lan/alice.pcap")
	for name, test := range map[string]struct {
		script []said
		code   byte
		n      int
		change func(string) string
		want   string
	}{
		"second colour changed": {attacks, 'T', 1, becomes("T4"), "colour"},
		"shot removed":          {attacks, 'f', 5, remove, "shot-order"},
		"landing removed":       {attacks, 's', 5, remove, "shot-order"},
		"penalty removed":       {attacks, 'm', 2, remove, "penalty"},
		"cell taken":            {attacks, 'm', 1, becomes("m7:3:12:5\n\x05m7:0:12:0\n\x05M0:0"), "cell"},
		"cell off the board":    {attacks, 'm', 1, becomes("m7:3:12:5\n\x05m7:9:12:99\n\x05M9:99"), "cell"},
		"attack changed":        {attacks, 'g', 2, replace(":3", ":4"), "attack"},
		"attack removed":        {attacks, 'g', 2, remove, "attack"},
		"bubble removed":        {attacks, 'b', 9, remove, "deal"},
		"first bubble removed":  {rounds, 'b', 39, remove, "deal"},
		"stranger":              {attacks, 'a', 1, becomes("a1.54\n\x09a1.54"), "stranger"},
		"other winner":          {rounds, 'F', 1, becomes("Fbo"), "winner"},
		"finish removed":        {slices.Concat(rounds[:slices.IndexFunc(rounds, func(s said) bool { return s.player == 0 && s.body[0] == 'F' })+1], []said{{time.Minute, 1, "p"}}), 'F', 1, remove, "stall"},
		"bad colour":            {attacks, 'f', 5, becomes("f1.571:8"), "malformed"},
	} {
		tamper := tampering{from: 0, to: 1, tick: nth(test.script, 0, test.code, test.n), change: test.change}
		captures := stage{script: test.script, tamper: tamper}.play()
		found := run(t, captures[1])
		if len(found.Alerts) == 0 || found.Alerts[0].Code != "frozenbubble."+test.want {
			t.Errorf("%s: got %v, want %s first", name, found.Alerts, test.want)
		}
		if codes := run(t, captures[0]).Codes(); len(codes) > 0 {
			t.Errorf("%s: the sender's capture raises %v", name, codes)
		}
	}
}

func TestAServersCaptureRaisesAFaultOnce(t *testing.T) {
	script := withThird(recorded(t, "f-attacks/gina.pcap"))
	i := slices.IndexFunc(script, func(s said) bool { return s.body[0] == 'm' })
	server := stage{script: slices.Delete(script, i, i+1), ids: "\x05,\xc8"}.play()[3]
	if got := run(t, server).Codes()["frozenbubble.penalty"]; got != 1 {
		t.Errorf("got %d alerts, want 1", got)
	}
}

func describe(fields []dissect.Field) string {
	var parts []string
	for _, f := range fields {
		text := fmt.Sprint(f.Value)
		if f.Form != dissect.Scalar {
			text = "[" + describe(f.Children) + "]"
		}
		parts = append(parts, strings.TrimPrefix(f.Name+"="+text, "="))
	}
	return strings.Join(parts, " ")
}

func TestFields(t *testing.T) {
	documented := map[string]bool{}
	info := frozenbubble.Protocol{}.Info()
	for _, f := range info.Fields {
		documented[f.Name] = true
	}
	var checkNames func(path string, fields []dissect.Field)
	checkNames = func(path string, fields []dissect.Field) {
		for _, f := range fields {
			name := strings.TrimSuffix(path+"."+f.Name, ".")
			if !documented[name] {
				t.Errorf("%s is not listed", name)
			}
			checkNames(name, f.Children)
		}
	}
	for line, want := range map[string]string{
		">FB/1.2 LIST ":                           "command: version=1.2 command=LIST",
		">FB/1.2 JOIN ann ben":                    "command: version=1.2 command=JOIN arguments=ann ben room=ann nick=ben",
		">FB/1.3 CREATE ann 12":                   "command: version=1.3 command=CREATE arguments=ann 12 nick=ann size=12",
		">FB/1.3 NOTIFYREG ios t0k":               "command: version=1.3 command=NOTIFYREG arguments=ios t0k platform=ios token=t0k",
		"FB/1.2 STATUS: NOT_IN_GAME":              "reply: version=1.2 command=STATUS result=NOT_IN_GAME ok=false",
		"FB/1.2 PROTOCOL_LEVEL: 2":                "reply: version=1.2 command=PROTOCOL_LEVEL result=2 ok=true level=2",
		"FB/1.2 ???: INCOMPATIBLE_PROTOCOL":       "fatal: version=1.2 result=INCOMPATIBLE_PROTOCOL ok=false",
		"FB/1.2 PUSH: KICKED":                     "push: version=1.2 event=KICKED",
		"FB/1.2 PUSH: TALK: bo: hi":               "push: version=1.2 event=TALK arguments=bo: hi text=bo: hi",
		"FB/1.3 PUSH: TALK: bo: !team:bo:2":       "push: version=1.3 event=TALK arguments=bo: !team:bo:2 nick=bo text=!team:bo:2 team=2",
		"FB/1.2 PUSH: OPTIONS: A:1,B:":            "push: version=1.2 event=OPTIONS arguments=A:1,B: options=[[key=A value=1] [key=B value=]]",
		"FB/1.2 PUSH: GAME_CAN_START:  ben,,cy":   "push: version=1.2 event=GAME_CAN_START arguments= ben,,cy players=[[id=32 nick=ben] [id=44 nick=cy]]",
		"FB/1.2 LIST:   free:0 games:0 playing:0": "reply: version=1.2 command=LIST result=  free:0 games:0 playing:0 ok=true players=[] rooms=[] free=0 games=0 playing=0",
		"FB/1.2 LIST: a:1:2, [b,c][d] free:3 games:1 playing:2 at:4:5,": "reply: version=1.2 command=LIST result=a:1:2, [b,c][d] free:3 games:1 playing:2 at:4:5, ok=true " +
			"players=[[nick=a location=1:2]] rooms=[b,c d] free=3 games=1 playing=2 at=[4:5]",
		"Ab|7|41":                 "bubble: id=65 code=b column=7 row=4 colour=1",
		"Af2.021:1":               "fire: id=65 code=f angle=2.021 colour=1",
		"As3:6:0:0 2 6 7 4 2 1 7": "stick: id=65 code=s column=3 row=6 colour=0 ceiling=[0 2 6 7 4 2 1 7]",
		"Aghugo:3":                "attack: id=65 code=g nick=hugo count=3",
		"Am2:1:12:6":              "penalty: id=65 code=m colour=2 column=1 start_row=12 row=6",
		"AA":                      "target: id=65 code=A nick=",
		"AS9:8:7:6":               "statistics: id=65 code=S fired=9 popped=8 sent=7 received=6",
		"AS9:8:7:6:5":             "statistics: id=65 code=S fired=9 popped=8 sent=7 received=6 kills=5",
		"AZwhat":                  "unknown: id=65 code=Z text=what",
	} {
		messages := run(t, conversation("FB/1.2 OK_GAME_START: OK", line)).Messages
		m := messages[len(messages)-1]
		if got := m.Kind + ": " + describe(m.Fields()); got != want || !slices.Contains(info.Kinds, m.Kind) {
			t.Errorf("%q:\n got %s\nwant %s", line, got, want)
		}
		checkNames("frozenbubble", m.Fields())
	}
}

func TestRoster(t *testing.T) {
	var got []string
	for _, h := range run(t, sample(t, "f-attacks/hugo.pcap")).Summaries[0].Roster {
		got = append(got, fmt.Sprintf("%s %s %s %v", h.Address, h.Version, h.State, h.RoundTrip > 0))
		if h.State == "left" && (h.Name != "hugo" || h.Detail != "id 5; game of gina, hugo") {
			t.Errorf("the client is %q, %q", h.Name, h.Detail)
		}
	}
	if want := []string{"10.77.6.1:1511 1.2 server false", "10.77.6.12:56910 1.2 left true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALaterProbeKeepsTheServersName(t *testing.T) {
	c := conversation("FB/1.2 PUSH: SERVER_READY arena fr")
	ends := connect(new(prototest.Capture), new(prototest.Capture), 0, 0, 1511).ends
	c.UDP(time.Second, ends[1], ends[0], []byte("FB/1.2 SERVER HERE AT PORT 4242"))
	if roster := run(t, c).Summaries[0].Roster; len(roster) != 1 || roster[0].Name != "arena" {
		t.Errorf("got %v", roster)
	}
}

func TestFramingChangesNothing(t *testing.T) {
	script := recorded(t, "f-attacks/gina.pcap")
	lines := func(s stage) (all []string) {
		found := run(t, s.play()[1])
		for _, m := range found.Messages {
			all = append(all, m.Summary())
		}
		return append(all, fmt.Sprint(found.Codes()))
	}
	want := lines(stage{script: script})
	for name, s := range map[string]stage{
		"chopped":   {script: script, port: 50000, chop: rand.New(rand.NewPCG(1, 1))},
		"WebSocket": {script: script, port: 443, webSocket: true, version: "1.3", ids: "AB"},
	} {
		got := lines(s)
		if len(got) != len(want) || !slices.Equal(got[10:], want[10:]) {
			t.Errorf("%s: %d messages, want the same %d", name, len(got), len(want))
		}
	}
}

func TestALongLineLosesOnlyItself(t *testing.T) {
	found := run(t, conversation("FB/1.2 PUSH: SERVER_READY s zz", ">FB/1.2 TALK "+strings.Repeat("x", 20000), ">FB/1.2 PING"))
	if len(found.Messages) != 2 || found.Messages[1].Summary() != "PING" || found.Codes()["frozenbubble.malformed"] != 1 {
		t.Errorf("got %d messages and %v", len(found.Messages), found.Codes())
	}
}

func TestAGameJoinedMidwayIsFoundOnAnyPort(t *testing.T) {
	whole := stage{script: recorded(t, "f-attacks/gina.pcap"), port: 50123}.play()[0]
	for start := 10; start < len(whole.Packets)-100; start += 97 {
		late := whole.Keep(func(i int) bool { return i >= start })
		found := run(t, late)
		if len(found.Messages) != len(late.Packets) || len(found.Alerts) > 0 {
			t.Fatalf("from packet %d: %d messages of %d, and %v", start, len(found.Messages), len(late.Packets), found.Codes())
		}
		if viewer := lastBoards(found)[0].Viewer; viewer != "player 5" {
			t.Errorf("from packet %d: the client is taken for %s", start, viewer)
		}
	}
}

func TestOtherTextIsNotClaimed(t *testing.T) {
	for _, lines := range [][]string{
		{">GET / HTTP/1.1\r", ">Host: example.org\r", ">\r", "HTTP/1.1 200 OK\r\n\r\nFB/1.2 PUSH: SERVER_READY quoted zz"},
		{">GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r", "HTTP/1.1 101 OK\r\n\r", "\x81\x06hello"},
		{"220 mail ready\r", ">EHLO here\r"},
		slices.Repeat([]string{"start", ">stop", "in", ">up", "\ttext"}, 10),
	} {
		for start := range 3 {
			if found := run(t, conversation(lines...).Keep(func(i int) bool { return i >= start })); found.Summaries[0].Messages["frozenbubble"] > 0 {
				t.Errorf("%q is claimed", lines)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	var played []string
	for _, s := range recorded(f, "f-attacks/gina.pcap")[:300] {
		if s.body[0] != 'a' {
			played = append(played, []string{">\x05", "\x06"}[s.player]+s.body)
		}
	}
	f.Add("FB/1.2 PUSH: GAME_CAN_START: \x05a,\x06b\n"+strings.Join(played, "\n"), uint8(0))
	f.Add("FB/1.3 LIST: a:1:2, [b] free:3 games:1 playing:2 at:4:5,\n>FB/1.3 JOIN a b\nFB/1.3 JOIN: OK\nAS1:2:3:4\nAm1:7:12:3\nAM7:3\nAl", uint8(5))
	f.Add(">GET / websocket\r\n>\r\n\r\n\r\n\x81\x0fFB/1.3 PING: P", uint8(0))
	f.Add("FB/1.2 SERVER HERE AT PORT 1511", uint8(0))
	f.Fuzz(func(t *testing.T, text string, dropEvery uint8) {
		text = text[:min(len(text), 4096)]
		c := conversation(strings.Split(text, "\n")...).Keep(func(i int) bool { return dropEvery == 0 || i%int(dropEvery) != 1 })
		ends := connect(new(prototest.Capture), new(prototest.Capture), 0, 0, 1511).ends
		c.UDP(time.Minute, ends[0], ends[1], []byte(text))
		lastBoards(prototest.Run(t, analyze.Options{DecodeAs: []string{"tcp:4242=frozenbubble", "udp:1511=frozenbubble"}}, c))
	})
}

// openGame returns a decoder that has read the start of a game, and a packet for it.
func openGame(t testing.TB) (dissect.Decoder, *dissect.Packet) {
	t.Helper()
	var decoder dissect.Decoder
	var packet dissect.Packet
	spy := spyProtocol{opened: func(d dissect.Decoder, p dissect.Probe) { decoder, packet = d, p.Packets[0] }}
	analysis, err := analyze.New(analyze.Options{Protocols: []dissect.Protocol{spy}})
	if err != nil {
		t.Fatal(err)
	}
	c, err := analysis.Capture("bench")
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range conversation("FB/1.2 PUSH: GAME_CAN_START: \x05ada,\x06bo", ">\x06p").Packets {
		c.Packet(&p)
	}
	packet.Data = []byte("\x05rl\n\x05a1.54\n\x05a1.57\n\x05r\n")
	return decoder, &packet
}

type spyProtocol struct {
	frozenbubble.Protocol
	dissect.Dissector
	opened func(dissect.Decoder, dissect.Probe)
}

func (s spyProtocol) New(out dissect.Output, config dissect.Config) (_ dissect.Dissector, err error) {
	s.Dissector, err = s.Protocol.New(out, config)
	return s, err
}

func (s spyProtocol) Open(p dissect.Probe) dissect.Decoder {
	d := s.Dissector.Open(p)
	s.opened(d, p)
	return d
}

func TestOrdinaryMessagesAllocateNothing(t *testing.T) {
	decoder, packet := openGame(t)
	if allocations := testing.AllocsPerRun(5000, func() { decoder.Decode(packet) }); allocations != 0 {
		t.Errorf("got %v allocations a packet", allocations)
	}
}

func BenchmarkFourMessages(b *testing.B) {
	decoder, packet := openGame(b)
	b.ReportAllocs()
	for b.Loop() {
		decoder.Decode(packet)
	}
}

func BenchmarkRealMatch(b *testing.B) {
	c := sample(b, "a-clean-lan/server.pcap")
	b.ReportAllocs()
	for b.Loop() {
		prototest.Diff(b, analyze.Options{}, c)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(c.Packets)), "ns/packet")
}

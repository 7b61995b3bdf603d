package doom_test

import (
	"encoding/hex"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/doom"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

var rounds = flag.Int("rounds", 8, "seeds that each property test tries")

var (
	client = netip.MustParseAddrPort("10.9.0.10:40000")
	server = netip.MustParseAddrPort("10.9.0.1:2342")
)

func run(t testing.TB, captures ...prototest.Capture) prototest.Findings {
	t.Helper()
	return prototest.Run(t, analyze.Options{}, captures...)
}

func unhex(t testing.TB, text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// walk visits the fields with their names in a filter.
func walk(path string, fields []dissect.Field, visit func(string, dissect.Field)) {
	for _, f := range fields {
		name := strings.TrimSuffix(path+"."+f.Name, ".")
		visit(name, f)
		walk(name, f.Children, visit)
	}
}

// flatten writes the values of a message's body, without the flag bits.
func flatten(m dissect.Message) string {
	var words []string
	walk("", m.Fields()[3:], func(name string, f dissect.Field) {
		if f.Value != nil && !strings.Contains(name, ".flags.") {
			words = append(words, fmt.Sprintf("%s=%v", name[strings.LastIndex(name, ".")+1:], f.Value))
		}
	})
	return strings.Join(words, " ")
}

// afterStart returns player 0's capture up to the start of a match, and one more datagram.
func afterStart(isUp bool, data []byte) prototest.Capture {
	c := play(plan{lowres: true}).between("ann", 0, time.Second)
	if isUp {
		c.UDP(time.Second, client, server, data)
	} else {
		c.UDP(time.Second, server, client, data)
	}
	return c
}

func TestMessages(t *testing.T) {
	for _, c := range []struct {
		isUp                       bool
		hex, kind, summary, fields string
	}{
		{true, "0006 d5 d4 02 0003 10 e4 0003 18 00 b1", "gamedata", "tics 212-213, player 0 buttons=0 consistancy=177",
			"ack=213 first_tic=212 count=2 tic=212 latency=3 player=0 flags=16 consistancy=228 tic=213 latency=3 player=0 flags=24 buttons=0 consistancy=177"},
		{false, "0006 d3 01 fffe 06 14 fe 7b 03 ce 28", "gamedata", "tic 211, player 1 angleturn=-512 consistancy=123, player 2 forwardmove=-50 sidemove=40",
			"first_tic=211 count=1 tic=211 latency=-2 mask=6 player=1 flags=20 angleturn=-512 consistancy=123 player=2 flags=3 forwardmove=-50 sidemove=40"},
		{true, "0006 00 00 01 0000 e0 41 12 03 04 0102", "gamedata", "tic 0, player 0 chatchar=65 lookfly=18 artifact=3 buttons2=4 inventory=258",
			"ack=0 first_tic=0 count=1 tic=0 latency=0 player=0 flags=224 chatchar=65 lookfly=18 artifact=3 buttons2=4 inventory=258"},
		{false, "0006 05 01 0000 00", "gamedata", "tic 5, no other player", "first_tic=5 count=1 tic=5 latency=0 mask=0"},
		{true, "0007 09", "gamedata-ack", "has the tics before 9", "ack=9"},
		{false, "000b 00000346 02", "gamedata-resend", "asks again for tics 838-839", "first_tic=838 count=2"},
		{false, "800c 03 6869 1b 00", "console-message", `console: hi\x1b [reliable #3]`, "sequence=3 repeat=false text=hi\x1b"},
		{false, "800f 01 02", "launch", "launches the game for 2 players [reliable #1, repeated]", "sequence=1 repeat=true num_players=2"},
		{true, "800f 01", "launch", "asks to launch the game [reliable #1]", "sequence=1 repeat=false"},
		{false, "0002 6e6f 00", "rejected", "rejected: no", "reason=no"},
		{true, "000a 03", "reliable-ack", "has reliable #2", "next_sequence=3"},
		{true, "0000 ccd974d4 322e33 00 0102", "syn", "2.3 asks to join, in the protocol before 3.0", "magic=3436803284 version=2.3 old_layout=[1 2]"},
		{false, "000e 7600 02 03 04 03 00 6c616e00", "query-response", `server "lan" (v), in game, 3 of 4 players`,
			"version=v state=2 num_players=3 max_players=4 game_mode=3 mission=0 name=lan"},
		{false, "8005 03 02 01 01 01 00 00 02 07 03 06 00 01 0000000a ff 40 02 ff 0000", "gamestart",
			"starts episode 2 map 7, skill 3, deathmatch, no monsters, 10 min, ticdup 2, for 2 players, with the recipient as observer [reliable #3]",
			"sequence=3 repeat=false ticdup=2 extratics=1 deathmatch=1 no_monsters=true fast_monsters=false respawn_monsters=false episode=2 map=7 skill=3 " +
				"game_version=6 lowres_turn=false new_sync=true time_limit=10 load_game=-1 random=64 num_players=2 player=-1 player_classes=0 player_classes=0"},
		{true, "0001", "ack", "obsolete acknowledgement", ""},
		{true, "0003", "keepalive", "still here", ""},
		{true, "0008", "disconnect", "disconnects", ""},
		{false, "0009", "disconnect-ack", "disconnect acknowledged", ""},
		{true, "000d", "query", "looks for servers", ""},
		{false, "0010", "nat-hole-punch", "opens a way through NAT", ""},
	} {
		found := run(t, afterStart(c.isUp, unhex(t, c.hex)))
		m := found.Messages[len(found.Messages)-1]
		if diff := cmp.Diff([]string{c.kind, c.summary, c.fields}, []string{m.Kind, m.Summary(), flatten(m)}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.hex, diff)
		}
		checkFields(t, found)
	}
}

// checkFields sees that every field is documented, and every bit explained.
func checkFields(t testing.TB, found prototest.Findings) {
	t.Helper()
	info := doom.Protocol{}.Info()
	documented := map[string]bool{}
	for _, f := range info.Fields {
		documented[f.Name] = true
	}
	for _, m := range found.Messages {
		if m.Flow.Protocol != "doom" {
			continue
		}
		bits := 0
		walk("doom", m.Fields(), func(name string, f dissect.Field) {
			if !documented[name] {
				t.Fatalf("frame %d: %s is not documented", m.Frame, name)
			}
			if f.Form == dissect.Scalar && !strings.Contains(name, ".flags.") {
				bits += f.Bits
			}
		})
		if bits != 8*len(m.Data) || !slices.Contains(info.Kinds, m.Kind) {
			t.Fatalf("frame %d: the fields of a %s cover %d bits of %x", m.Frame, m.Kind, bits, m.Data)
		}
	}
}

func TestMalformedPacketsNameTheCause(t *testing.T) {
	for packet, want := range map[string]string{
		"00":                         "at offset 0: type needs 2 bytes, and 1 are left",
		"0011":                       "at offset 2: there is no message type 17",
		"0004":                       "at offset 2: a client never sends waiting-data",
		"0006 00 00 02 0000 01":      "at offset 8: forwardmove needs 1 bytes, and 0 are left",
		"0000 56abe18c 4142":         "at offset 6: version has no closing zero byte",
		"0000 01020304 00":           "at offset 6: the magic number is 0x01020304, not 0x56abe18c",
		"8005 01 00":                 "at offset 4: ticdup is never 0",
		"0003 ffff":                  "at offset 2: 2 bytes follow the end of the message; the game ignores them",
		"8005 01 01" + zeros + "c8":  "at offset 22: 200 players are more than the game's 8",
		"8005 0101" + zeros + "0103": "at offset 23: player 3 is not one of 1 players",
	} {
		found := run(t, afterStart(true, unhex(t, packet)))
		if len(found.Alerts) != 1 || found.Alerts[0].Code != "doom.malformed" || found.Alerts[0].Text != want {
			t.Errorf("%s raises %+v, want %q", packet, found.Alerts, want)
		}
	}
}

const zeros = "0000000000000000000000000000000000"

func TestEveryRealPacketIsDecoded(t *testing.T) {
	for name, want := range map[string]map[string]int{
		"clean/alice":          {"doom.left": 1},
		"clean/server":         {"doom.left": 2},
		"lossy/alice":          {"doom.left": 1},
		"lossy/bob":            {"doom.left": 1},
		"lossy/server":         {"doom.left": 2},
		"hosted/bob":           {},
		"features/alice":       {"doom.left": 1},
		"features/watcher":     {},
		"features/late":        {"doom.rejected": 1},
		"features/server":      {"doom.left": 2, "doom.rejected": 1},
		"altered/bob":          {"doom.left": 1},
		"dehacked/alice":       {"doom.left": 1},
		"dehacked/bob":         {"doom.left": 1, "doom.data-differs": 1},
		"mixed-longtics/alice": {"doom.left": 1, "doom.desync": 1},
	} {
		t.Run(name, func(t *testing.T) {
			c := prototest.Sample(t, "doom/"+name+".pcap")
			found := run(t, c)
			if len(found.Messages) != len(c.Packets) {
				t.Errorf("%d messages from %d packets", len(found.Messages), len(c.Packets))
			}
			if !maps.Equal(found.Codes(), want) {
				t.Errorf("alerts are %+v, want %v", found.Alerts, want)
			}
			checkFields(t, found)
		})
	}
}

func TestRoster(t *testing.T) {
	for name, want := range map[string][]string{
		"features/server": {
			"10.77.0.1:2342  server ", "10.77.0.11:50526 alice left player 0, controller", "10.77.0.12:57558 bob left player 1",
			"10.77.0.13:40661 watcher watching observer", "late rejected",
		},
		"features/watcher": {"10.77.0.1:2342  server ", "10.77.0.11:50526 alice left player 0", "10.77.0.12:57558 bob left player 1", "watcher watching"},
		"hosted/bob":       {"10.77.0.11:2342 alice left player 0, and the server", "10.77.0.12:45427 bob left player 1"},
	} {
		var got []string
		for _, h := range run(t, prototest.Sample(t, "doom/"+name+".pcap")).Summaries[0].Roster {
			got = append(got, fmt.Sprint(h.Address, " ", h.Name, " ", h.State, " ", h.Detail))
		}
		for _, entry := range want {
			if len(got) != len(want) || !slices.ContainsFunc(got, func(line string) bool { return strings.Contains(line, entry) }) {
				t.Errorf("%s: the roster is %q, want %d entries with %q", name, got, len(want), entry)
			}
		}
	}
}

func TestRoundTripsSkipRepeatedQuestions(t *testing.T) {
	const ms = time.Millisecond
	c := play(plan{}).between("ann", 0, 300*ms)
	c.UDP(400*ms, client, server, []byte{0x80, 15, 0})
	c.UDP(407*ms, server, client, []byte{0, 10, 1})
	for second := range time.Duration(4) {
		c.UDP(500*ms+second*time.Second, server, client, []byte{0x80, 15, 1, 2})
	}
	c.UDP(3600*ms, client, server, []byte{0, 10, 2})
	found := run(t, c)
	if last := found.Measurements[len(found.Measurements)-1]; last.Name != "round trip" || last.Value != 7 || last.Src() != server {
		t.Errorf("the last measurement is %+v, want 7 ms to the server", last)
	}
	if want := map[string]int{"doom.unacknowledged": 1}; !maps.Equal(found.Codes(), want) {
		t.Errorf("alerts are %+v, want %v", found.Alerts, want)
	}
}

func TestStallAndTimeout(t *testing.T) {
	s := play(plan{players: 3, extratics: 1, tics: 200, noGoodbye: true})
	c := s.capture("server")
	c.UDP(s.timeOf(200), s.address(0), s.server(), []byte{0, 6, 200, 200, 1, 0, 0, 0})
	c.UDP(s.timeOf(200), s.address(2), s.server(), []byte{0, 6, 200, 200, 1, 0, 0, 0})
	for second := range time.Duration(29) {
		c.UDP(s.timeOf(235)+second*time.Second, s.server(), s.address(1), []byte{0, 11, 0, 0, 0, 200, 6})
	}
	var got []string
	for _, a := range run(t, c).Alerts {
		got = append(got, a.Text)
	}
	if diff := cmp.Diff([]string{
		"no tic after 200 for 3s while packets flow; the input of ben (player 1) for tic 200 has not come",
		"nothing has come from ben (10.9.0.11:40001) for 27s; the server drops the connection at 30s",
	}, got); diff != "" {
		t.Errorf("alerts (-want +got):\n%s", diff)
	}
}

func TestObserverOfAnEndedMatchIsNotStalled(t *testing.T) {
	s := play(plan{observers: 1, tics: 200, leaves: map[int]int{0: 190, 1: 190}, noGoodbye: true})
	for second := range time.Duration(5) {
		s.inject(s.timeOf(235)+second*time.Second, 2, []byte{0, 3})
	}
	if alerts := run(t, s.capture("cat")).Alerts; len(alerts) > 0 {
		t.Errorf("alerts are %+v", alerts)
	}
}

func TestRecognisedMidMatchInEitherDirection(t *testing.T) {
	s := play(plan{port: 51000, clientPort: 2342, extratics: 1})
	whole := s.between("ann", s.timeOf(300), s.timeOf(320))
	for name, keep := range map[string]func(int) bool{
		"both": func(int) bool { return true }, "down first": func(i int) bool { return i > 0 },
		"up": func(i int) bool { return i%2 == 0 }, "down": func(i int) bool { return i%2 == 1 },
	} {
		c := whole.Keep(keep)
		found := run(t, c)
		if len(found.Messages) != len(c.Packets) || len(found.Alerts) > 0 {
			t.Errorf("%s: %d messages from %d packets, and alerts %v", name, len(found.Messages), len(c.Packets), found.Alerts)
		}
		for _, m := range found.Messages {
			if way := prototest.Field(m.Fields(), "direction").Value; (way == "down") != (m.Src() == s.server()) {
				t.Fatalf("%s: frame %d from %s goes %s", name, m.Frame, m.Src(), way)
			}
		}
	}
}

func TestOtherTrafficIsNotClaimed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, payload := range map[string]func(i int) []byte{
		"zeros":       func(i int) []byte { return make([]byte, 2+i%20) },
		"counter":     func(i int) []byte { return []byte{0, byte(i)} },
		"heartbeat":   func(int) []byte { return []byte{0, 3} },
		"tftp":        func(i int) []byte { return []byte{0, byte(3 + i%2), 0, byte(i / 2)} },
		"server list": func(int) []byte { return []byte("\x00\x03192.0.2.1:2342\x00") },
		"noise after a gamedata header": func(int) []byte {
			return fmt.Appendf([]byte{0, 6}, "%c%c\x00\x00%c", random.IntN(4), random.IntN(3), random.IntN(128))
		},
	} {
		var c prototest.Capture
		for i := range 300 {
			ends := [2]netip.AddrPort{client, netip.AddrPortFrom(server.Addr(), 5000)}
			c.UDP(time.Duration(i)*20*time.Millisecond, ends[i%2], ends[1-i%2], payload(i))
		}
		if count := run(t, c).Summaries[0].Messages["doom"]; count > 0 {
			t.Errorf("%s gives %d messages", name, count)
		}
	}
}

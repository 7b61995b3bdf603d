package describe_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

func TestCommands(t *testing.T) {
	const game = `transport: kcp
header: {kind: u8, turn: u16}
messages:
  map: {when: kind == 0, open: {tick: turn}}
  order: {when: kind == 1, fields: {units: "u8[]"}, command: {tick: turn, value: units}}
  end: {when: kind == 2, close: {tick: turn, ahead: 1}}
  sync: {when: kind == 3, fields: {sum: u8}, state: {tick: turn, value: sum}}
  quit: {when: kind == 4, mismatch: }
  soon: {when: kind == 5, command: {value: kind}}
`
	runScripts(t, map[string]script{
		"in order, and for later ticks": {
			game, []string{"00 0002", "01 0004 09", "01 0003 0807", "01 0003 06", "02 0003", "02 0003", "02 0004"},
			[]string{"= input at tick 2: no commands", "= input at tick 3: [8 7 6]", "= input at tick 4: [9]"},
		},
		"nothing is owed before it is opened": {
			game, []string{"00 0005", "01 0004 09", "02 0004", "02 0005"},
			[]string{"= input at tick 5: no commands"},
		},
		"a gap may have held commands ahead": {
			game, []string{"02 0001", "~01 0003 09", "02 0003", "01 0004 08", "02 0005"},
			[]string{"= input at tick 1: no commands", "= input at tick 5: no commands"},
		},
		"so may a message that does not fit": {
			game, []string{"02 0001", "01 00", "02 0002", "02 0004"},
			[]string{
				"= input at tick 1: no commands", "! game.malformed: at offset 1: turn needs 2 bytes, and there is room for 1 byte (read so far: kind=1)",
				"? a message that does not fit the description", "= input at tick 4: no commands",
			},
		},
		"a command with no tick": {
			game, []string{"02 0001", "05 0000", "02 0003"},
			[]string{"= input at tick 1: no commands", "= input at tick 2: no commands", "= input at tick 3: [5]"},
		},
		"a command that comes too late": {
			game, []string{"02 0001", "01 0001 09"},
			[]string{"= input at tick 1: no commands", "? a command for a tick that was already closed"},
		},
		"a mismatch after a gap": {
			game, []string{"03 0009 aa", "<04 0000", "00 0010", "<04 0000", "~00 0020"},
			[]string{"= state at tick 9: 0xaa", "= mismatch at tick 9", "= mismatch at tick 32 or before"},
		},
	})
	// Either direction may come late, held up behind a hole.
	texts := []string{"03 0001 aa", "03 0002 bb", "<04 0000", "03 0003 cc"}
	for _, order := range [][]int{{0, 2, 1, 3}, {0, 1, 3, 2}} {
		flow, all := open(t, parse(t, "protocol: game\n"+game)), []string{}
		for _, i := range order {
			p := packet(t, texts[i])
			p.Frame = i + 1
			all = append(all, flow.send(p)...)
		}
		if flow.decoder.Close(1); !slices.Contains(append(all, flow.samples...), "= mismatch at tick 2") {
			t.Errorf("in the order %v: %q, %q", order, all, flow.samples)
		}
	}
	lines := samplesOf(t, game, "02 0001", "02 7000")
	if len(lines) != 1+4096+1 || lines[len(lines)-1][0] != '?' {
		t.Errorf("a leap gives %d lines, the last %q", len(lines), lines[len(lines)-1])
	}
}

func TestDefaults(t *testing.T) {
	const list = "fields: {t: u8, pads: {repeat: rest, fields: {has: u8, keys: {type: u8, if: has, default: "
	const role = "}}}}\ninput: {tick: t, value: pads.keys}"
	runScripts(t, map[string]script{
		"a number": {
			list + "t + 1" + role, []string{"06 00"}, []string{"= input at tick 6: 0x07"},
		},
		"the item before": {
			list + "previous-item" + role, []string{"01 0109 00", "03 00"},
			[]string{"= input at tick 1: 0x09", "= input at tick 2: 0x09", "= input at tick 3: 0x00"},
		},
		"the tick before, also in another packet": {
			list + "previous-tick" + role, []string{"01 0109 00", "02 00 00", "09 00 0105"},
			[]string{
				"= input at tick 1: 0x09", "= input at tick 2: 0x09", "= input at tick 2: 0x09", "= input at tick 3: 0x09",
				"= input at tick 9 (unknown: ff): 0x00", "= input at tick 10: 0x05",
			},
		},
		"a group with a list": {
			"fields: {t: u8, pad: {if: rest > 0, default: previous-tick, fields: {units: 'u8[u8]'}}}\ninput: {tick: t, value: pad, step: 2}",
			[]string{"00", "02 020708", "04"},
			[]string{"? a value that is as in a tick which the capture lacks", "= input at tick 2: [7 8]", "= input at tick 4: [7 8]"},
		},
	})
}

func TestEarlierMessagesInRoles(t *testing.T) {
	const game = `
packet_trailer: {end: {type: u8, is: 0xff}}
repeat: rest
header: {kind: u8, n: u8}
messages:
  welcome: {when: kind == 1}
  hint: {when: kind == 2}
  step:
    when: kind == 3
    input: {player: "first(received.welcome.n, sent.hint.n + 1)", tick: n, value: kind}
`
	runScripts(t, map[string]script{"a name for the sender": {
		"encoding: json\nplayer_name: {value: sent.message.name}\nsetup: [seed]", []string{`{"name": "bo", "seed": 1}`},
		[]string{"= 192.0.2.10:7000 is bo", "= setup seed: 1"},
	}, "each source in turn": {
		game, []string{"0300 ff", "0204 0301 ff", "<0109 00", "0302 ff", "<0107 ff", "0303 ff"},
		[]string{
			"? a message whose role needs sent.hint.n before the capture shows it", "= input of player 5 at tick 1: 0x03",
			"! game.end: at offset 2: end is 0 and should be 0xff; the message is not compared", "? a message that does not fit the description",
			"= input of player 5 at tick 2: 0x03", "= input of player 7 at tick 3: 0x03",
		},
	}})
}

func TestListsAreComparedByTheirItems(t *testing.T) {
	flow := open(t, parse(t, `
protocol: game
header: {kind: u8, t: u8}
messages:
  short: {when: kind == 1, fields: {all: {repeat: u8, fields: {id: u8, _: u8, x: i8}}}, input: {tick: t, value: [all]}}
  long: {when: kind == 2, fields: {all: {repeat: u16, fields: {id: u16, x: i16}}}, input: {tick: t, value: [all]}}
`))
	want := []dissect.Part{{Name: "count(all)", Text: "1"}, {Name: "all[0].id", Text: "7"}, {Name: "all[0].x", Text: "-2"}}
	for _, text := range []string{"01 01 01 07aafe", "02 02 0001 0007fffe"} {
		if flow.send(packet(t, text)); !slices.Equal(flow.parts, want) {
			t.Errorf("%s has the parts %v", text, flow.parts)
		}
	}
}

func TestSequenceAndAck(t *testing.T) {
	flow := open(t, parse(t, "protocol: game\nheader: {seq: u8, acked: {type: u8, if: rest > 0}}\nsequence: seq\nack: acked\nmessages: {m: {}}"))
	for _, p := range []struct {
		ms   time.Duration
		text string
	}{{1, "fd"}, {100, "fe"}, {130, "<00 fe"}, {140, "<01 fe"}, {200, "01"}, {210, "ff"}, {220, "ff"}, {230, "<02 ff"}, {245, "<03 01"}, {1100, "02"}} {
		next := packet(t, p.text)
		next.Frame, next.Time = int(p.ms), capture.Time(p.ms*time.Millisecond)
		flow.send(next)
	}
	if want := []string{"round trip 30 ms", "round trip 45 ms", "loss 16.67 %"}; !slices.Equal(flow.measured, want) {
		t.Errorf("measured %q, want %q", flow.measured, want)
	}
	want := []string{"from 192.0.2.10:7000 1 of 6 packets lost and 1 out of order", "from 192.0.2.20:7001 0 of 4 packets lost and 0 out of order"}
	if got := flow.decoder.(dissect.FactFinder).Facts(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSummaryTemplates(t *testing.T) {
	flow := open(t, parse(t, `
protocol: game
fields:
  keys: {type: u8, flags: [left, fire], check: keys < 4}
  at: {fields: {x: i8, y: i8}}
  ids: u8[2]
  note: {type: text, if: rest > 0}
summary: "{keys} ({keys.fire}) at {at} by {ids}, {at.x * 2}: {note}"
`))
	if got, want := flow.send(packet(t, "06 ff02 0708"))[0], "message: 0x06(fire) (true) at {x=-1 y=2} by [7 8], -2: none, bad keys"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestUnalignedNumbersKnowTheirWidth(t *testing.T) {
	flow := open(t, parse(t, "protocol: game\nendian: little\nfields: {a: u4, b: u16, c: u4}"))
	flow.send(packet(t, "41 23 01"))
	if b := prototest.Field(flow.fields, "b"); b.Value != uint64(0x1234) || b.Bits != 24 || b.Width != 16 {
		t.Errorf("b is %+v", b)
	}
}

func TestHelloBeforeItsSessionIsNoMatchOfItsOwn(t *testing.T) {
	options := described(t, `
protocol: game
header: {magic: {type: u16, is: 0xa7e4}, kind: u8, session: u8, seat: u8}
match: session
messages:
  hello: {when: kind == 1, fields: {seed: u8, name: text}, setup: [seed], player_name: {player: seat, value: name}}
  step: {when: kind == 2, fields: {turn: u8, key: u8}, input: {player: seat, tick: turn, value: key}}
`)
	for seed, want := range map[byte]string{7: "agree", 8: "setup 0"} {
		n := network{}
		n.send(0, 1, 2, 1, 0, 0, 7, 'a')
		n.send(tickTime, 2, 1, 1, 0, 1, seed, 'b')
		for turn := range byte(100) {
			at := time.Duration(turn+5) * tickTime
			n.send(at, 1, 2, 2, 42, 0, turn, turn*turn/64)
			n.send(at+tickTime/2, 2, 1, 2, 42, 1, turn, turn/7)
		}
		r := prototest.Diff(t, options, n.captures(1, 2)...)
		if outcome(r) != want || len(r.Matches) != 1 {
			t.Errorf("with the seeds 7 and %d, %d matches: %s", seed, len(r.Matches), r.Summary)
		}
	}
}

package describe_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

// script is a layout, some packets, and what is compared, doubted or warned of.
type script struct {
	layout        string
	packets, want []string
}

func runScripts(t *testing.T, scripts map[string]script) {
	t.Helper()
	for name, s := range scripts {
		if diff := cmp.Diff(s.want, samplesOf(t, s.layout, s.packets...)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestRolesReachIntoDocuments(t *testing.T) {
	const json = "encoding: json\n"
	lacks := func(path string) string {
		return "? a message that has no single " + path + " for a role; if that may be, give the role an if"
	}
	runScripts(t, map[string]script{
		"a list is consecutive ticks": {
			json + "input: {tick: t, value: frames.pad, order: newest-first}",
			[]string{`{"t": 5.0, "frames": [{"pad": 1}, {"pad": "up"}]}`},
			[]string{"= input at tick 5: 1", `= input at tick 4: "up"`},
		},
		"in brackets it is one value": {
			json + "input: {tick: t, value: [axes, fire]}",
			[]string{`{"t": 5, "axes": [1, -2]}`, `{"t": 6, "fire": true}`},
			[]string{"= input at tick 5: axes=[1 -2] fire=null", "= input at tick 6: axes=null fire=true"},
		},
		"an item for each player": {
			json + "input: {player: index, tick: t - count(pads), value: pads}",
			[]string{`{"t": 5, "pads": [7, 8]}`},
			[]string{"= input of player 0 at tick 3: 7", "= input of player 1 at tick 3: 8"},
		},
		"players, each with ticks": {
			json + "input: {player: all.id, tick: all.from, value: all.pads}",
			[]string{`{"all": [{"id": "bo", "from": 3, "pads": [1, 2]}, {"id": "al", "from": 9, "pads": [3]}]}`},
			[]string{"= input of player bo at tick 3: 1", "= input of player bo at tick 4: 2", "= input of player al at tick 9: 3"},
		},
		"a batch of messages": {
			json + "input: {if: type == step, tick: t, value: pad}",
			[]string{`[{"type": "chat"}, {"type": "step", "t": 2, "pad": true}]`},
			[]string{"= input at tick 2: true"},
		},
		"a tuple": {
			"encoding: msgpack\ninput: {if: $.0 == step, tick: $.1, value: $.2}",
			[]string{"93 a473746570 cd0102 81 01 ca3fc00000"},
			[]string{"= input at tick 258: {1=1.5}"},
		},
		"a field among binary ones": {
			"fields: {t: u8, body: {type: msgpack, size: u8}, sum: {type: u8, checksum: xor}}\ninput: {tick: t, value: body.k}",
			[]string{"07 04 81a16b02 4a"},
			[]string{"= input at tick 7: 2"},
		},
		"a computed field names bits": {
			json + "fields: {keys: {type: u8, value: pad.b, flags: [left]}}\ninput: {tick: t, value: keys}",
			[]string{`{"t": 1, "pad": {"b": 1}}`},
			[]string{"= input at tick 1: 0x01"},
		},
		"lines over TCP": {
			json + "transport: tcp\ninput: {tick: t, value: k}",
			[]string{`{"t": 1, "k": 2}` + "\n" + `{"t": 2, "k`, `": 3}`},
			[]string{"= input at tick 1: 2", "= input at tick 2: 3"},
		},
		"what is absent is a doubt, never a zero": {
			json + "input: {player: p, tick: t + 1, value: k}",
			[]string{`{"p": 1, "k": 2}`, `{"t": 1, "k": 2}`, `{"p": 1, "t": 1}`, `{"p": 1, "t": "soon", "k": 2}`},
			[]string{lacks("t"), lacks("p"), lacks("k"), "? a tick that is no whole number"},
		},
		"a value in a list that is not walked": {
			json + "input: {tick: t, value: [k, units.id]}",
			[]string{`{"t": 1, "k": 2, "units": [{"id": 3}]}`},
			[]string{lacks("units.id")},
		},
		"no JSON": {
			json + "setup: [seed]",
			[]string{`{"seed": 1} x`},
			[]string{"! game.malformed: at offset 12: message has 1 byte after its last field", "? a message that does not fit the description"},
		},
		"protobuf by numbers": {
			"encoding: protobuf\ninput: {if: has($.3), tick: $.3.1, value: $.3.2}\nstate: {if: has($.3), tick: $.3.1, value: $.3.9}",
			[]string{"1a00", "1a06 0801 1202 0800", "1a0a 1204 1003 0810 0802 4805", "0a00"},
			[]string{"= input at tick 0: 0", "= input at tick 1: 0", "= input at tick 2: {1=16 2=3}", "= state at tick 2: 0x00000005"},
		},
		"a message that protobuf leaves out": {
			"proto: tug.proto\nheader: {kind: u8}\nmessages: {step: {when: kind == 1, encoding: tug.Input, input: {tick: tick, value: pad}}}",
			[]string{"01", "01 0801 1207 1001 1a0107 1808"},
			[]string{"= input at tick 0: {aim=0 buttons=0 units=[]}", "= input at tick 1: {aim=-1 buttons=0 units=[7 8]}"},
		},
	})
}

func TestProtoFilesWithImportsAndEnums(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"kinds.proto": `syntax = "proto3"; enum Kind { PING = 0; STEP = 1; }`,
		"game.proto": `syntax = "proto3"; import "kinds.proto"; import "google/protobuf/empty.proto";
			message Packet { Kind kind = 1; uint32 tick = 2; optional fixed32 sum = 3; map<string, int32> axes = 4; }`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	runScripts(t, map[string]script{"a packet": {
		fmt.Sprintf(`proto: %q
encoding: Packet
messages:
  ping: {when: kind == PING}
  step: {when: kind == STEP, input: {tick: tick, value: axes}, state: {tick: tick, value: sum}}`, filepath.Join(dir, "game.proto")),
		[]string{"1001", "0801 2203 0a0179 2205 0a0178 1002", "0801 1001 1d00000000"},
		[]string{"= input at tick 0: {x=2 y=0}", "= input at tick 1: {}", "= state at tick 1: 0x00000000"},
	}})
}

func TestMembersAreFieldsWithTheirBytes(t *testing.T) {
	flow := open(t, parse(t, "protocol: game\ntransport: enet\nheader: {n: u8}\nencoding: json\nmessages: {m: {when: channel == 3, input: {tick: n, value: pad}}}"))
	flow.send(dissect.Packet{Data: []byte("\x01" + `{"pad": {"units": [4, 56]}}`), Channel: 3})
	units := prototest.Field(prototest.Field(flow.fields, "pad").Children, "units")
	if want := (dissect.Field{Value: int64(56), Offset: 8 * 23, Bits: 16}); units.Form != dissect.List || !cmp.Equal(units.Children[1], want) {
		t.Errorf("units is %+v", units)
	}
	if channel := prototest.Field(flow.fields, "channel").Value; channel != uint64(3) {
		t.Errorf("the channel is %v", channel)
	}
	if want := (dissect.Part{Name: "pad.units[1]", Text: "56"}); !slices.Contains(flow.parts, want) {
		t.Errorf("the parts are %v", flow.parts)
	}
}

func TestAMemberThatNeverComesIsADoubt(t *testing.T) {
	for second, want := range map[string][]string{`{"t": 2, "aimm": 1}`: nil, `{"t": 2, "keys": 1}`: {"? a role names aimm, which no message holds"}} {
		flow := open(t, parse(t, "protocol: game\nencoding: json\ninput: {tick: t, value: [keys, aimm]}"))
		flow.send(packet(t, `{"t": 1, "keys": 1, "aim": 5}`))
		flow.send(packet(t, second))
		flow.samples = nil
		if flow.decoder.Close(1); !slices.Equal(flow.samples, want) {
			t.Errorf("after %s: %q", second, flow.samples)
		}
	}
}

package describe_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/describe"
)

func TestMistakes(t *testing.T) {
	const top = "protocol: game\n"
	const fields = top + "fields:\n  count: u8\n"
	const envelope = top + "proto: ../../docs/examples/tug.proto\nencoding: Envelope\n"
	for _, c := range [][2]string{
		{"", `1:1: a description starts with a line such as protocol: mygame`},
		{"fields: {a: u8}", `1:1: the description needs a name`},
		{top, `1:1: the description needs messages`},
		{top + "endain: big", `2:1: there is no key "endain"; did you mean "endian"?`},
		{top + "endian: litle", `2:9: there is no byte order "litle"; did you mean "little"?`},
		{top + "transport: quic", `2:12: there is no transport "quic"; there are: udp, tcp, enet, kcp, websocket`},
		{fields + "stream: true", `4:9: stream is for transport: kcp or websocket`},
		{top + "encoding: jsno", `2:11: there is no encoding "jsno"; did you mean "json"?`},
		{top + "proto: nowhere.proto", `2:8: stat nowhere.proto: no such file or directory; files are sought`},
		{top + "proto: /dev/zero", `2:8: proto takes the name of a .proto file`},
		{envelope + "setup: [hello.sed]", `4:9: there is no field "hello.sed"; did you mean "hello.seed"?`},
		{envelope + "messages: {m: {when: has(inptu)}}", `4:26: no field "inptu" has been read by this point; did you mean "input"?`},
		{top + "encoding: protobuf\nsetup: [seed]", `3:9: there is no field "seed"`},
		{top + "transport: tcp\nencoding: protobuf", `3:11: over TCP there is no telling where the rest ends`},
		{top + "encoding: json\nmessages: {a: {}, b: {when: x == 1}}", `3:19: any message fits a, so b would never be read`},
		{fields + "  a: {type: u8, if: sent.message.count}", `4:21: only a role can use an earlier message`},
		{fields + "input: {tick: count, value: count, player: sent.mesage.count}", `4:44: there is no message "mesage"; did you mean "message"?`},
		{fields + "  a: {type: u8, if: count, default: previous-item}", `4:37: a is in no list`},
		{fields + "  a: {type: u8, default: 3}", `4:26: default is for a field that is read only if a condition holds`},
		{fields + "command: {tick: count, value: count}", `4:10: command needs a transport that loses nothing`},
		{fields + "transport: tcp\ncommand: {tick: count, value: count}", `5:10: commands need both roles`},
		{fields + "transport: tcp\ncommand: {player: 1, value: count}\nclose: {tick: count}", `6:8: this needs player and relayed just as the command on line 5`},
		{fields + "summary: 'is {cuont}'", `4:15: no field "cuont" has been read by this point; did you mean "count"?`},
		{fields + "summary: {count}", `4:10: a summary is text; put it in quotes`},
		{top + "fields:\n\ta: u8", `3:1: this is not YAML (found character that cannot start any token); indent with spaces`},
		{fields + "  a: u61x", `4:6: there is no type "u61x"; did you mean`},
		{fields + "  a: u128", `4:6: there is no type "u128"`},
		{fields + "  a: txet", `4:6: there is no type "txet"; did you mean "text"?`},
		{fields + "  a:", `4:3: a needs a type`},
		{fields + "  count: u8", `4:3: count stands here twice`},
		{"protocol:\u00a0game\nendian: big", `1:1: this is not YAML (mapping values are not allowed in this context); this line has a no-break space`},
		{fields + "  a: {type:u8}", `4:7: a colon needs a space after it; did you mean "type: u8"?`},
		{fields + "  a: {type: u8, repaet: 2}", `4:17: there is no key of a field "repaet"; did you mean "repeat"?`},
		{fields + "  a: {type: u8, count: 2}", `4:17: there is no key of a field "count"; did you mean "repeat"?`},
		{fields + "  a: {x: u8, y: u8}", `4:7: there is no key of a field "x"; if it is a field, put it under fields`},
		{fields + "  a: {type: u8, repeat: 1 + cuont}", `4:29: no field "cuont" has been read by this point; did you mean "count"?`},
		{fields + "  a: {type: u8, repeat: \"1 + cuont\"}", `4:30: no field "cuont"`},
		{fields + "  a: u8[cuont]", `4:9: no field "cuont"`},
		{fields + "  a: u8[b]\n  b: u8", `4:9: no field "b" has been read by this point`},
		{fields + "  a: {type: u8, repeat: min(count, 2)}", `4:36: "2)" has no value; inside { }, put quotes`},
		{fields + "  a:\n    type: u8\n    if: !count", `6:9: YAML takes a leading ! for a tag`},
		{fields + "  a:\n    type: u8\n    if: ! count", `6:9: YAML takes a leading ! for a tag`},
		{strings.ReplaceAll(fields+"  ä: {type: u8, if: &c ! count}", "\n", "\r"), `4:21: YAML takes a leading ! for a tag`},
		{fields + "  a:\n    type: u8\n    if: !!count == 1", `6:9: YAML takes a leading ! for a tag`},
		{fields + "---\ninput: {tick: count, value: count}", `4:1: a line of --- or ... ends the description`},
		{fields + "...\ninput: {tick: count, value: count}", `5:1: this is not YAML (did not find expected <document start>); no key may`},
		{" protocol: game\n fields: {a: u8}\nsetup: [a]", `3:1: this is not YAML (did not find expected <document start>); no key may`},
		{fields + "types:\n  a: u8\n  input: {tick: count, value: count}", `6:11: tick belongs to a role`},
		{fields + "types:\n  a: u8\n  setup: count", `6:10: there is no type "count"`},
		{top + "messages:\n  m:\n    help:\n      setup: [a]", `5:7: expected a single value`},
		{top + "messages: {other: {fields: {rest: bytes}}, m: {fields: {a: u8}}}", `2:44: any message fits other, so m would never be read`},
		{fields + "  a:u8\n  b: u8", `4:3: this is not YAML (could not find expected ':'); a colon needs a space`},
		{fields + "  a: int", `4:6: there is no type "int"; did you mean "i32"?`},
		{fields + "  a: {type: u8, value: 0xa7}", `4:24: value reads nothing; for a constant in the packet write is: 0xa7`},
		{fields + "  input: {tick: count, value: count}", `4:11: tick belongs to a role such as input, which must be indented`},
		{top + "header: {k: u8}\nmessages: {m: {when: 1}}", `3:22: when is a condition on the header, such as kind == 1`},
		{top + "header: {k: u8}\nmessages: {m: {when: k == 1}, n: {when: k==1}}", `3:41: the message m has the same condition, so n would never be read`},
		{fields + "  a: {type: u16, size: 2}", `4:24: size is for text, bytes and groups`},
		{fields + "  a: {type: u8, is: 256}", `4:21: 256 does not fit in the 8 bits of a`},
		{fields + "  a: {type: u8, flags: {16: fire}}", `4:29: fire does not fit in the 8 bits of a`},
		{fields + "  a: {type: u16, checksum: crc16}", `4:28: crc16 is the name of several CRCs`},
		{fields + "  a: {type: u8, if: count == \"no\"}", `4:30: count and "no" cannot be compared`},
		{top + "header:\n  sum: {type: u8, checksum: xor}", `3:29: nothing comes before sum`},
		{top + "transport: tcp\nfields: {a: text}", `3:10: over TCP there is no telling where the rest ends`},
		{top + "header: {a: u8}\nfields: {a: u8}", `3:10: a header or trailer already has a field a`},
		{top + "header: {k: {type: u8, enum: [ping]}}\nmessages: {m: {when: k == pnig}}", `3:27: there is no value of k named "pnig"; did you mean "ping"?`},
		{fields + "input: {tick: count, value: cont}", `4:29: there is no field "cont"; did you mean "count"?`},
		{fields + "input: {value: count}", `4:8: a role needs tick`},
		{fields + "  a: u8[2]\ninput: {tick: a, value: count}", `5:15: a is in a list that does not hold the value`},
		{fields + "input: [{tick: count, value: count}, {tick: count, value: [count, count]}]", `4:38: this value will be compared with the one on line 4`},
		{top + "types: {a: b, b: a}\nfields: {x: a}", `2:18: this type is defined by itself`},
		{top + "types: {a: {fields: {x: a}}}\nfields: {x: a}", `2:21: groups are nested more than 16 deep`},
		{top + "fields: &f {x: {fields: *f}}", `2:9: groups are nested more than 16 deep`},
		{top + "fields: {\"a\\e[2J\": u8}", `2:10: "a\x1b[2J" cannot be a name`},
		{strings.Repeat("#", 300<<10), `1:1: the file is larger than 256 KB`},
	} {
		_, err := describe.Parse("game.yaml", []byte(c[0]))
		if _, ok := errors.AsType[*describe.Error](err); !ok || !strings.HasPrefix(err.Error(), "game.yaml:"+c[1]) {
			t.Errorf("%.200s\n got %v\nwant game.yaml:%s", c[0], err, c[1])
		}
	}
}

func TestAliasesAndTypesCannotExplode(t *testing.T) {
	for _, form := range []string{"*t%d", "t%d"} {
		text := "protocol: bomb\ntypes:\n  t0: &t0 u8\n"
		for level := 1; level <= 12; level++ {
			text += fmt.Sprintf("  t%d: &t%[1]d {fields: {", level)
			for i := range 10 {
				text += fmt.Sprintf("f%d: "+form+", ", i, level-1)
			}
			text += "}}\n"
		}
		_, err := describe.Parse("bomb.yaml", []byte(text+"fields: {all: t12}"))
		if err == nil || !strings.Contains(err.Error(), "written out, the description has more than") {
			t.Errorf("with %s: %v", form, err)
		}
	}
}

func TestPacketsCannotExhaust(t *testing.T) {
	for _, c := range []struct{ layout, packet, want string }{
		{"fields: {n: u64, a: {type: u8, repeat: n}}", "ffffffffffffffff", "needs 1 byte"},
		{"fields: {n: u64, a: {type: bytes, size: n}}", "ffffffffffffffff", "larger than 1 MB"},
		{"fields: {n: u8, a: {type: bytes, size: n - 2}}", "01", "a length of -1"},
		{"fields: {n: u8, a: {type: bytes, size: 1 / n}}", "00", "a length of 0, which cannot be"},
		{"fields: {n: u32, a: {repeat: n, fields: {b: {value: 1, repeat: n}}}}", "ffffffff", "more steps"},
		{"fields: {a: {type: bytes, size: 0, repeat: rest}}", "01", "would repeat for ever"},
		{"fields: {a: {value: 1, until: 0}}", "01", "would repeat for ever"},
		{"repeat: rest\nfields: {a: {value: 1}}", "01", "would repeat for ever"},
		{"repeat: rest\nfields: {a: u8}", strings.Repeat("01", 2000), "more than 1024 messages"},
		{"fields: {a: {type: bit, repeat: rest}}", strings.Repeat("01", 9000), "more than 65536 items"},
		{"transport: tcp\nrepeat: 0\nfields: {a: u8}", "01", "would repeat for ever"},
		{"fields: {a: varint}", strings.Repeat("ff", 12), "does not fit in 64 bits"},
		{"transport: tcp\nheader: {n: u32}\nsize: n", "7fffffff", "larger than 1 MB"},
	} {
		lines := open(t, parse(t, "protocol: game\n"+c.layout)).send(dissect.Packet{Data: unhex(t, c.packet)})
		if len(lines) == 0 || !strings.Contains(lines[len(lines)-1], c.want) {
			t.Errorf("%s: got %.300q, want %q", c.layout, lines[max(0, len(lines)-1):], c.want)
		}
	}
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	const clean = "protocol: game\nendian: little\nfields:\n  turn: u16\n  pads: {type: u8, repeat: 2}\n"
	for name, text := range map[string]string{
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"letter case":    "Protocol: Game\nENDIAN: Little-Endian\nFields:\n  turn: U16\n  pads: {Type: U8, Repeat: 2}\n",
		"a list":         "protocol: game\nfields:\n  - turn: uint16le\n  - pads: byte[2]\n",
		"JSON":           `{"protocol": "game", "fields": {"turn": "u16le", "pads": {"type": "u8", "repeat": 2}}}`,
		"a comment, ---": "# my game! \n---\n\n" + clean + "title: Go ! Go\n---\n",
		"UTF-16":         "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
	} {
		got := open(t, parse(t, text)).send(dissect.Packet{Data: []byte{7, 0, 1, 2}})
		if want := "message: turn=7 pads=[1 2]"; len(got) != 1 || got[0] != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func FuzzDescription(f *testing.F) {
	for _, e := range examples(f) {
		f.Add(e.description, e.packets[0].Data)
	}
	for _, name := range []string{"lockstep", "lobby"} {
		f.Add(readDoc(f, "examples/"+name+".yaml"), []byte{2, 1, 0, 0, 0, 0, 9, 1, 'a', 0, 0, 0, 7})
	}
	f.Add(readDoc(f, "examples/tug-json.yaml"), []byte(`{"type":"input","player":1,"tick":2,"pad":{"units":[1]}}`))
	f.Add(readDoc(f, "examples/openttd.yaml"), []byte{11, 0, 24, 1, 0, 0, 0, 2, 0, 0, 0})
	f.Fuzz(func(t *testing.T, text string, packet []byte) {
		p, err := describe.Parse("fuzz.yaml", []byte(text))
		if err != nil {
			if mistake, ok := errors.AsType[*describe.Error](err); !ok || mistake.Line < 1 || mistake.Column < 1 || err.Error() != dissect.Printable(err.Error()) {
				t.Fatalf("bad error %q", err)
			}
			return
		}
		flow := open(t, p)
		flow.send(dissect.Packet{Data: packet})
		flow.send(dissect.Packet{Data: packet, Gap: true, End: true})
	})
}

func FuzzPackets(f *testing.F) {
	var protocols []dissect.Protocol
	for i, e := range examples(f) {
		protocols = append(protocols, parse(f, e.description))
		f.Add(uint(i), e.packets[0].Data, e.packets[len(e.packets)-1].Data)
	}
	skirmish, err := os.ReadFile(skirmishPath)
	if err != nil {
		f.Fatal(err)
	}
	protocols = append(protocols, parse(f, string(skirmish)), parse(f, framed), parse(f, unframed))
	f.Fuzz(func(t *testing.T, which uint, first, second []byte) {
		flow := open(t, protocols[which%uint(len(protocols))])
		flow.send(dissect.Packet{Data: first})
		flow.send(dissect.Packet{Data: second, Gap: which&64 != 0})
	})
}

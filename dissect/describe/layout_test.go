package describe_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tickshark/tickshark/dissect"
)

// TestLayouts covers what the reference says and shows no example of. Packets
// are separated by commas, and so is what they give.
func TestLayouts(t *testing.T) {
	for _, c := range []struct{ name, layout, packets, want string }{
		{"low bits first", "endian: little\nfields: {a: u3, b: u9, c: i4}", "0d f1", "message: a=5 b=33 c=-1"},
		{"wide number inside a byte", "fields: {a: u4, b: u16, _: u4}", "1abcd0", "message: a=1 b=43981"},
		{"narrow items to the end", "fields: {a: {type: u3, repeat: rest}}", "29", "message: a=[1 2]"},
		{"align", "fields: {a: u8, b: {type: u16, align: 4}}", "01 000000 0002", "message: a=1 b=2"},
		{"64 bits", "fields: {a: u64, b: i64}", "ffffffffffffffff 8000000000000000", "message: a=18446744073709551615 b=-9223372036854775808"},
		{"list of lists", "types: {row: 'u8[2]'}\nfields: {rows: 'row[2]'}", "01020304", "message: rows=[{items=[1 2]} {items=[3 4]}]"},
		{"an outer index", "fields: {rows: {repeat: 2, fields: {cells: {type: u8, repeat: index(rows) + 1}}}}", "01 0203", "message: rows=[{cells=[1]} {cells=[2 3]}]"},
		{"hyphens", "fields: {pad-count: u8, n: u8, a: {type: u8, repeat: pad-count-n}}", "03 02 09", "message: pad-count=3 n=2 a=[9]"},
		{"by direction", "messages: {up: {when: udp.srcport == 7001}, down: {when: udp.dstport == 7001, fields: {a: u8}}}", "01", "down: a=1"},
		{"constants", "fields: {a: {type: bytes, is: [1, 2]}, b: {type: bytes, is: 0xbeef}, c: {type: i8, is: [-1, 5]}}", "0102 beef ff", "message: c=-1"},
		{"padded to a size", "size: 4\nrepeat: rest\nfields: {a: u8}", "01000000 02000000", "message: a=1, message: a=2"},
		{"counted messages", "packet_header: {n: u8}\nrepeat: n\nfields: {a: u8}", "02 0708", "message: n=2 a=7, message: n=2 a=8"},
		{"rest before a trailer", "fields: {a: bytes}\ntrailer: {end: u8}", "0102 03", "message: a=0102 end=3"},
		{"sum of all", "header: {a: u8, sum: {type: u8, checksum: sum, over: all}}\nfields: {b: u8}", "01 03 02", "message: a=1 b=2"},
		{"sum of the body", "header: {sum: {type: u8, checksum: sum, over: body}}\nfields: {b: u8}\ntrailer: {c: u8}", "02 02 09", "message: b=2 c=9"},
		{"sum from a later field", "fields: {sum: {type: u8, checksum: sum, from: b}, a: u8, b: u8, c: u8}", "05 01 02 03", "message: a=1 b=2 c=3"},
		{"sum of offsets", "fields: {a: 'u8[3]', sum: {type: u8, checksum: sum, from: 1, to: -2}}", "010203 02", "message: a=[1 2 3]"},
		{"sum in each item", "fields: {a: {repeat: 2, fields: {b: u8, sum: {type: u8, checksum: sum}}}}", "0101 0202", "message: a=[{b=1} {b=2}]"},
		{
			"a bad packet gives no sample",
			"packet_trailer: {sum: {type: u8, checksum: sum}}\nrepeat: rest\nfields: {t: u8}\ninput: {tick: t, value: t}", "01 02",
			"message: t=1, bad sum, ! game.sum: at offset 1: sum is 0x02 and should be 0x01; the message is not compared",
		},
		{
			"a group without its padding", "fields: {t: u8, c: {fields: {x: i8, _: u8, y: f32}}}\ninput: {tick: t, value: c}", "01 ff 77 3dcccccd",
			"message: t=1 c={x=-1 y=0.1}, = input at tick 1: x=-1 y=0.1",
		},
		{
			"a list as one value", "fields: {t: u8, axes: 'i8[2]'}\ninput: {tick: t, value: [axes]}", "01 ff01",
			"message: t=1 axes=[-1 1], = input at tick 1: [-1 1]",
		},
		{
			"the last tick, across a wrap", "fields: {last: u8, pads: 'u8[]'}\ninput: {tick: last - count(pads) + 1, value: pads}", "00 0a0b",
			"message: last=0 pads=[10 11], = input at tick 255: 0x0a, = input at tick 256: 0x0b",
		},
		{
			"values of two widths", "messages: {a: {fields: {t: u8, v: u8}, input: {tick: t, value: v}}, b: {fields: {t: u8, v: u16}, echo: {tick: t, value: v}}}", "0107, 010007",
			"a: t=1 v=7, = input at tick 1: 0x0007, b: t=1 v=7, = echo at tick 1: 0x0007",
		},
		{
			"inputs with no tick", "transport: tcp\nfields: {key: u8}\ninput: {value: key}", "0707",
			"message: key=7, message: key=7, = input at tick 1: 0x07, = input at tick 2: 0x07",
		},
	} {
		flow := open(t, parse(t, "protocol: game\n"+c.layout))
		var got []string
		for packet := range strings.SplitSeq(c.packets, ",") {
			got = append(got, flow.send(dissect.Packet{Data: unhex(t, packet)})...)
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, strings.Join(got, ", "), c.want)
		}
	}
}

func flatten(prefix string, fields []dissect.Field) (lines []string) {
	for _, f := range fields {
		lines = append(lines, fmt.Sprintf("%s%s=%v %d+%d", prefix, f.Name, f.Value, f.Offset, f.Bits))
		lines = append(lines, flatten(prefix+f.Name+".", f.Children)...)
	}
	return lines
}

func TestBitRanges(t *testing.T) {
	flow := open(t, parse(t, `
protocol: game
endian: little
packet_header: {n: u8}
repeat: n
size: 5
fields:
  keys: {type: u16, flags: {0: a, 9: b}}
  low: u3
  list: u8[1]
`))
	flow.send(dissect.Packet{Data: unhex(t, "02 0000000000 0102 0d00 ee")})
	want := []string{
		"n=2 0+8", "keys=513 48+16", "keys.a=true 55+1", "keys.b=true 62+1", "low=5 69+3",
		"list=<nil> 67+8", "list.=1 64+16", "_unread=[238] 80+8",
	}
	if diff := cmp.Diff(want, flatten("", flow.fields)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

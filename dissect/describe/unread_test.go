package describe_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/dissect"
)

func TestWhatMayHaveHeldSamplesIsUnread(t *testing.T) {
	const kinds = `
header: {kind: {type: u8, check: kind < 9}}
messages:
  ping: {when: kind == 0, fields: {n: {type: u8, is: 7}}}
  join: {when: kind == 1, fields: {seat: u8}}
  step:
    when: kind == 2
    fields: {frame: u8, keys: {type: u8, check: keys < 16}, sum: {type: u8, checksum: xor}}
    input: {player: sent.join.seat, tick: 10 / frame, value: keys}
`
	const loose = `
messages:
  step:
    fields: {tag: {type: u8, is: 2}, frame: u8, keys: u8}
    input: {tick: frame, value: keys}
  other: {fields: {rest: bytes}}
`
	const stream = "transport: tcp\nfields: {magic: {type: u32, is: 0xcafef00d}, keys: u8}\ninput: {value: keys}"
	for _, c := range []struct {
		name, layout, packets string
		isUnread              bool
	}{
		{"a sound input", kinds, "0100 02010506", false},
		{"an input before its player", kinds, "02010506", true},
		{"an input cut short", kinds, "0100 0201", true},
		{"an input that fails a check", kinds, "0100 02011516", true},
		{"an input with no tick", kinds, "0100 02000507", true},
		{"an input that its receiver drops too", kinds, "0100 02010507", false},
		{"a kind that is not described", kinds, "03", true},
		{"a bad header", kinds, "09", true},
		{"a bad message with no roles", kinds, "0008", false},
		{"a short message with no roles", kinds, "00", false},
		{"what follows such a one", "repeat: rest" + kinds, "00", true},
		{"another kind", loose, "030102", false},
		{"an input taken for another kind", loose, "02010203", true},
		{"no roles at all", "fields: {a: u8}", "0102", false},
		{"bytes before a boundary", stream, "gap f00d01cafef00d02", true},
		{"a gap between messages", stream, "gap cafef00d02", false},
	} {
		flow := open(t, parse(t, "protocol: game\n"+c.layout))
		var lines []string
		packets, isGap := strings.CutPrefix(c.packets, "gap ")
		for packet := range strings.FieldsSeq(packets) {
			lines = append(lines, flow.send(dissect.Packet{Data: unhex(t, packet), Gap: isGap})...)
		}
		if slices.ContainsFunc(lines, func(line string) bool { return line[0] == '?' }) != c.isUnread {
			t.Errorf("%s: %q", c.name, lines)
		}
	}
}

func TestAbsentSetupIsNoValue(t *testing.T) {
	flow := open(t, parse(t, "protocol: game\nfields: {kind: u8, hello: {if: kind == 1, fields: {seed: u8}}}\nsetup: [hello.seed]"))
	got := append(flow.send(dissect.Packet{Data: []byte{1, 42}}), flow.send(dissect.Packet{Data: []byte{2}})...)
	if want := []string{"message: kind=1 hello={seed=42}", "= setup hello.seed: 42", "message: kind=2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

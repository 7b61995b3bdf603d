package logs_test

import (
	"fmt"
	"strings"
	"testing"
)

// document fills in each «part» of a template once for each tick, with commas between.
func document(template string, isB, hasFault bool) string {
	var text strings.Builder
	for i, part := range strings.Split(strings.ReplaceAll(template, "»", "«"), "«") {
		var items []string
		for tick := pick(i%2 == 0, 119, 0); tick < 120; tick++ {
			items = append(items, moment{tick, isB, isB && hasFault && tick >= planted}.fill(part))
		}
		text.WriteString(strings.Join(items, ","))
	}
	return text.String()
}

func TestDocuments(t *testing.T) {
	const ticks = `"ticks":[«{"tick":<tick>,"x":<x>}»]`
	for template, want := range map[string]string{
		`{` + ticks + `,"final":{"hp":<hp>}}`:                                     "inconclusive*final.hp*200 in a and 199 in b",
		`{"final":{"hp":<hp>},` + ticks + `}`:                                     "inconclusive*final.hp",
		`{` + ticks + `,"hits":[«{"at":<tick>,"hp":<hp>}»]}`:                      "inconclusive*hits[73].hp",
		`{"ticks":[«{"tick":<tick>,"crc":<x>}»],"last_crc":<dec>}`:                "inconclusive*last_crc",
		`{"peer":"<peer>","t":[«{"tick":<tick>,"hp":<hp>,"x":<x>}»],"ms":<ping>}`: "state 73*hp",
		`{«"<tick>":{"x":<x>,"hp":<hp>}»}`:                                        "state 73*hp is 200",
		`{«<tick>: {'x': <x>, 'hp': <hp>, 'aim': None}»}`:                         "state 73*hp is 200",
		`{«"<tick>":"<hex>"»}`:                                                    "state 73*checksum",
		`{«"<x>":{"tick":<tick>,"crc":<dec>}»}`:                                   "state 73*checksum",
		`{"peer":"<peer>","frames":{«"<tick>":[{"id":1,"x":<x>,"hp":<hp>}]»}}`:    "state 73*[id=1].hp",
		`{"frames":{«"<tick>":{"x":<x>}»},"final":<hp>}`:                          "inconclusive*final",
		`{"crc":[«<dec>»],"peer":"<peer>","tick":[«<tick>»]}`:                     "state 73*checksum",
		`{"tick":[«<tick>»],"x":[«<x>»],"last":[<hp>]}`:                           "inconclusive*last[0]",
		`{"tick":{«"<x>":<tick>»},"hp":{«"<x>":<hp>»},"x":{«"<x>":<x>»}}`:         "state 73*hp is 200",
		`{"inputs":{«"<tick>":<pad>»},"hashes":{«"<tick>":"<hex>"»}}`:             "state 73*checksum",
		`{"columns":["tick","crc"],"data":[«[<tick>,<dec>]»]}`:                    "state 73*checksum",
		`[["tick","x","hp"],«[<tick>,<x>,<hp>]»]`:                                 "state 73*hp is 200",
	} {
		for _, template := range []string{template, strings.ReplaceAll(template, "«", "«\n  ")} {
			a, sound := document(template, false, false), document(template, true, false)
			check(t, template, compare(a, document(template, true, true)), want)
			check(t, template+", sound", compare(a, sound), "agree*")
			for end := len(sound) - 24; end < len(sound); end += 5 {
				if got := compare(a, sound[:end]); strings.Contains(got, "Desync") {
					t.Errorf("%s, cut after %q: %s", template, sound[end-20:end], got)
				}
			}
		}
	}
	check(t, "keys in the order of text", compare(`{"1":5,"10":7,"2":6}`, `{"1":5,"2":6,"10":8}`), "state 10")
	crowd := `{"rows":[` + strings.Repeat(`{"tick":1,"id":1},`, 400) + strings.Repeat(`{"tick":2,"id":1},`, 400) + `{"tick":3,"id":1},{"tick":4,"id":1}]}`
	check(t, "many rows a tick", compare(crowd, crowd), "agree*")
	check(t, "entities", compare(`{"1":{"id":1},"2":{"id":2}}`), "a: not a log*")
	final := `{` + ticks + `,"final":<hp>}`
	check(t, "ignored", outcome([]string{"--ignore final"}, document(final, false, true), document(final, true, true)), "agree*")
}

func TestFlatDumpsNameTheEntity(t *testing.T) {
	for _, c := range [][4]string{
		{"; units\n", "[unit<tick>]\nping=<ping>\nhp=<hp>\n\n", "", "unit73.hp"},
		{"Units of the match\n\nid,ping,hp\n", "<tick>,<ping>,<hp>\n", "", "id 73.hp"},
		{"Ping;Name;HP\r\n", "<ping>;\"orc; <tick>\";<hp>\r\n", "", "Name orc; 73.HP"},
		{"<?xml version=\"1.0\"?>\n<world>\n", "<unit id=\"<tick>\">\n<ping ><ping></ping>\n<hp ><hp></hp>\n</unit>\n", "</world>\n", "world.unit 73.hp"},
		{"<world>", `<unit ping="<ping>" id="<tick>" hp="<hp>"/>`, "</world>", "world.unit 73.hp"},
		{"", `{"id":<tick>,"ping":<ping>,"hp":<hp>}` + "\n", "", "[id=73].hp"},
		{"", "unit <tick> ping=<ping> hp=<hp>\n", "", "unit 73.hp"},
	} {
		a, b := play(c[0], true, func(m moment) string { return m.fill(c[1]) })
		ping := pick(strings.Contains(c[0], "Ping"), "Ping", "ping")
		check(t, c[1], outcome([]string{"--snapshot", "--ignore " + ping}, a+c[2], b+c[2]), "state 0*"+c[3]+" is 200 at a and 199 at b")
	}
}

func TestSpellingsInADump(t *testing.T) {
	for _, c := range [][3]string{
		{"x: 0.0", "x: -0.0", "state 0*sign of zero"},
		{"x: 0010", "x: 10", "inconclusive*leading zeros"},
		{"x: 0010\nx: 0003", "x: 10\nx: 3", "agree*"},
		{"x: 0e12", "x: 0e13", "state 0"},
		{"at 1.50,  2e-007 0XFF True", "at 1.5, 2e-07 0xff true", "agree*"},
		{"10.20.30 up", "10.20.31 up", "state 0"},
		{"Alive { x: 1 }", "Dead { x: 1 }", "state 0*Alive at a"},
		{"board:\n   ##\n######", "board:\n    ##\n######", "state 0*column=4"},
		{"pos\n  x\n    1\n  ...", "pos\n    x\n        1\n    ...", "agree*"},
		{"fog: AAAABAAA", "fog: AAAAbAAA", "state 0"},
		{"#  #", "# #", "state 0"},
		{"row: 2b5", "row: 2B5", "inconclusive*letter case"},
		{"row: 8\nrow: 2b5 1.0", "row: 8\nrow: 2B5 1.00", "inconclusive*letter case"},
		{"row: 2b5\nrow: 2b5", "row: 2B5\nrow: 2b5", "state 0*2B5"},
		{"E1 is 1a\nE2 is 2b\nE3 is 3c", "E1 is 1A\nE2 is 2B\nE3 is 3C", "agree*"},
		{"id: 3f2504e0-4f89-11d3", "id: 3F2504E0-4F89-11D3", "agree*"},
		{"pad: 000c", "pad: 000C", "agree*"},
		{"colour: ff00aa", "colour: FF00AA", "agree*"},
	} {
		check(t, c[0], outcome([]string{"--snapshot"}, c[0]+"\n", c[1]+"\n"), c[2])
	}
}

func TestWhatEachProcessChoosesIsNoDesync(t *testing.T) {
	const order, address = "inconclusive*a hash table", "inconclusive*each process"
	for _, c := range [][3]string{
		{`v: {'a', 'b', 'c'}`, `v: {'c', 'a', 'b'}`, order},
		{`v: {'a', 'b', 'c'}`, `v: {'c', 'a', 'd'}`, "state 0"},
		{`v: ['a', 'b', 'c']`, `v: ['c', 'a', 'b']`, "state 0*another order"},
		{"u:\n  x: 1\n  y: 2", "u:\n  y: 2\n  x: 1", order},
		{"[u]\nx=1\ny=2", "[u]\ny=2\nx=1", order},
		{"u:\n- id: 1\n  x: 5\n- id: 2\n  x: 5", "u:\n- x: 5\n  id: 1\n- id: 2\n  x: 5", order},
		{"- id: 1\n  at:\n    x: 5\n  to: [1, 2]", "- at:\n    x: 5\n  to: [1, 2]\n  id: 1", order},
		{"- id: 1\n  to: [1, 2]", "- to: [1, 2]\n  id: 1", order},
		{"u:\n- id: 1\n  x: 5\n- id: 2\n  x: 6", "u:\n- x: 6\n  id: 1\n- x: 5\n  id: 2", "state 0"},
		{"[10] = a\n[25] = b", "[25] = b\n[10] = a", order},
		{"unit 1:\n x: 1\nunit 2:\n x: 2", "unit 2:\n x: 2\nunit 1:\n x: 1", "state 0*another order"},
		{"orc attacks\nelf flees", "elf flees\norc attacks", "state 0*another order"},
		{"u: <game.Unit object at 0x10a2b3c40>", "u: <game.Unit object at 0x1047ffe10>", address},
		{"u: <game.Unit object at 0x10a2b3c40>", "u: <game.Wall object at 0x1047ffe10>", "state 0"},
		{"u = table: 000001F2A3B4C5D0", "u = table: 0000025EE01A2B30", address},
		{"u: game.Unit@1b6d3586", "u: game.Unit@4554617c", address},
		{"u: game.Unit@1b6d3586", "u: game.Wall@4554617c", "state 0"},
		{"u: <Node2D#26340234498>", "u: <Node2D#27497862403>", address},
		{"u: 0x55d0c1a2b3c0 hp 3", "u: 0x5601ffa2b010 hp 3", address},
		{"u: 0x55d0c1a2b3c0 hp 3", "u: 0x5601ffa2b010 hp 4", "state 0"},
		{"u: 0x55d0c1a2b3c0", "u: 0x0", "state 0"},
		{"x: 0x0000000580000000", "x: 0x0000000600000000", "state 0"},
	} {
		a, b := c[0]+"\n", c[1]+"\n"
		check(t, c[1], outcome([]string{"--snapshot"}, a, b), c[2])
		check(t, c[1]+", beside a fault", outcome([]string{"--snapshot"}, a+"hp: 3\n", b+"hp: 4\n"), "state 0*")
	}
}

func TestTheOrderOfAttributesAndColumnsIsNoDifference(t *testing.T) {
	for _, c := range [][3]string{
		{`<w><u id="1" team_id="2" x="1"/></w>`, `<w><u x="<x>" team_id="2" id="1"/></w>`, "w.u 1.x"},
		{`<w><unit owner_id="1" unit_id="7" x="1"/></w>`, `<w><unit unit_id="7" owner_id="1" x="<x>"/></w>`, "w.unit 7.x"},
		{`<w><e slot_id="1" bag_id="7" x="1"/></w>`, `<w><e bag_id="7" slot_id="1" x="<x>"/></w>`, "w.e 7.x"},
		{"owner_id,unit_id,x\n1,7,1\n2,8,1\n", "unit_id,owner_id,x\n7,1,<x>\n8,2,1\n", ".x is 1"},
		{`[{"owner_id":1,"unit_id":7,"x":1}]`, `[{"unit_id":7,"owner_id":1,"x":<x>}]`, ".x is 1"},
	} {
		for x, want := range map[string]string{"1": "agree*", "2": "state 0*" + c[2]} {
			check(t, c[1], outcome([]string{"--snapshot"}, c[0], strings.ReplaceAll(c[1], "<x>", x)), want)
		}
	}
}

func TestHistoryTellsWhatEachProcessChooses(t *testing.T) {
	// From the planted tick on, the peers write a and b. The want is that without, and with, a desync at tick 90.
	for _, c := range []struct{ before, a, b, want, wantBeside string }{
		{`{1, 2}`, `{1, 2}`, `{2, 1}`, "inconclusive*a hash table", "state 73"},
		{`None`, `<Unit at 0x7f3a1c2b4d90>`, `<Unit at 0x7fe21aa01f10>`, "inconclusive*each process", "state 90"},
		{`0x0`, `0x7f3a1c2b0d94`, `0x7f3a1c2b1d94`, "inconclusive*each process", "state 90"},
		{`0x0`, `0x7f3a1c2b0d94`, `0x0`, "state 73", "state 73"},
		{`0x0000017400000000`, `0x0000017500000000`, `0x0000017600000000`, "state 73", "state 73"},
		{`'write at 0x80001120'`, `'write at 0x80001124'`, `'write at 0x80001128'`, "state 73", "state 73"},
		{`'b4'`, `'b4'`, `'B4'`, "state 73", "state 73"},
		{`'none'`, `'b4'`, `'B4'`, "inconclusive*letter case", "state 90"},
	} {
		for hasFault, want := range map[bool]string{false: c.want, true: c.wantBeside} {
			a, b := play("", true, func(m moment) string {
				v, hp := pick(m.tick < planted, c.before, pick(m.isB, c.b, c.a)), pick(hasFault && m.isB && m.tick >= 90, 1, 2)
				return m.fill(fmt.Sprintf("{'tick': <tick>, 'x': <x>, 'v': %s, 'hp': %d}\n", v, hp))
			})
			check(t, c.b, compare(a, b), want)
		}
	}
}

func TestLongListsAreComparedFolded(t *testing.T) {
	list := func(item string, odd int) string {
		var items []string
		for i := range 9000 {
			items = append(items, fmt.Sprintf(item, i, pick(i == odd, 1, 0)))
		}
		return `{"tick":1,"v":[` + strings.Join(items, ",") + "]}\n"
	}
	const unit = `{"id":%d,"a":[0,0,0,0,0,0,0,0],"password":"hunter%d"}`
	check(t, "numbers", compare(list("%d%d", -1), list("%d%d.0", 8999)), "state 1*v[8999] is 89990 at a")
	check(t, "entities", compare(list(unit, -1), list(unit, 8998)), "state 1*v[id=8998].password is ")
	if got := compare(list(unit, -1), list(unit, 8998)); strings.Contains(got, "hunter") {
		t.Error(got)
	}
}

func FuzzDocuments(f *testing.F) {
	for _, text := range []string{
		`{"p":1,"frames":{"1":{"x":1},"2":{"x":-0.0}},"end":[1]}`, `{"tick":[1,2],"crc":{"1":5}}`, `{"tick":[1,2],"x":["01",3]}`, `[["tick","x"],[1,2],[2,3]]`,
		"[a]\nx=1\n", "sep=,\nid,x\n1,2\n", `<a id="1" b="2"><c>3</c>4</a>`,
	} {
		f.Add(text, text[:len(text)-3], false)
		f.Add(text, strings.ReplaceAll(text, "1", "1.0"), true)
	}
	f.Fuzz(func(t *testing.T, a, b string, isSnapshot bool) {
		flags := pick(isSnapshot, []string{"--snapshot"}, nil)
		outcome(flags, a, b)
		if got := outcome(flags, a, a); isSnapshot && strings.HasPrefix(got, "state") {
			t.Errorf("a dump differs from itself: %s", got)
		}
	})
}

func TestDumpsAndDocumentsKeepSecrets(t *testing.T) {
	for dump, flags := range map[string]string{
		`<c><var name="password" value="hunter<hp>"/></c>`: "--snapshot", `<c><password>hunter<hp></password></c>`: "--snapshot",
		`<c><s name="password" id="1"><string>hunter<hp></string></s></c>`: "--snapshot", `<c><s id="1" name="password" text="hunter<hp>"/></c>`: "--snapshot",
		"name,value\npassword,hunter<hp>\n": "--snapshot", "id,password\n1,hunter<hp>\n": "--snapshot", "[net]\npassword=hunter<hp>\n": "--snapshot",
		`{"session":{"n":1,"key":"hunter<hp>"}}`: "--snapshot", "[api]\nkey=hunter<hp>\n": "--snapshot", "net:\n  session:\n    note: " + strings.Repeat("x", 300) + "\n    key: hunter<hp>\n": "--snapshot",
		`<c><api key="hunter<hp>" id="1"/></c>`: "--snapshot", `{"tick":1,"net":{"session":{"key":"hunter<hp>"}}}` + "\n": "", "session: {key: hunter<hp>}\nx: 1\n": "--snapshot",
		"token: |\n  hunter<hp>\n": "--snapshot", "<dict><key>password</key><string>hunter<hp></string></dict>": "--snapshot",
		"private_key: |\n  -----BEGIN PRIVATE KEY-----\n  0123456789hunter0123\n  hunter<hp>\n": "--snapshot",
		`{"ticks":[{"tick":1,"x":1},{"tick":2,"x":2}],"password":"hunter<hp>"}`:                 "",
	} {
		if got := outcome(flagsOf(flags), moment{}.fill(dump), moment{isOff: true}.fill(dump)); strings.Contains(got, "hunter") || !strings.Contains(got, "********") {
			t.Errorf("%s: %s", dump, got)
		}
	}
}

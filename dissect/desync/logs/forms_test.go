package logs_test

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/dissect/desync"
)

// moment is what a game could log of one tick.
type moment struct {
	tick int
	isB  bool
	// isOff means that the planted fault has struck.
	isOff bool
}

const planted = 73

func pick[T any](is bool, yes, no T) T {
	if is {
		return yes
	}
	return no
}

func (m moment) hp() int       { return pick(m.isOff, 199, 200) }
func (m moment) hash() uint32  { return crc32.ChecksumIEEE(fmt.Append(nil, m.tick, m.isOff)) }
func (m moment) noise() uint32 { return crc32.ChecksumIEEE(fmt.Append(nil, m.isB, m.tick)) }
func (m moment) pad() uint32   { return crc32.ChecksumIEEE(fmt.Append(nil, m.tick/3)) % 64 }

// fill writes a moment into a template.
func (m moment) fill(template string) string {
	return strings.NewReplacer(
		"<tick>", fmt.Sprint(m.tick), "<hex>", fmt.Sprintf("%08x", m.hash()), "<dec>", fmt.Sprint(m.hash()), "<signed>", fmt.Sprint(int32(m.hash())),
		"<hp>", fmt.Sprint(m.hp()), "<x>", fmt.Sprint(3*m.tick), "<pad>", fmt.Sprint(m.pad()), "<peer>", pick(m.isB, "bob", "ann"), "<ping>", fmt.Sprint(20+m.noise()%5),
		"<time>", fmt.Sprintf("10:%02d:%02d.%03d", pick(m.isB, 7, 9), m.tick%60, m.noise()%1000),
	).Replace(template)
}

// play returns two peers' logs of 120 ticks.
func play(head string, hasFault bool, write func(moment) string) (a, b string) {
	logs := [2]strings.Builder{}
	for i := range logs {
		logs[i].WriteString(moment{isB: i == 1}.fill(head))
		for tick := range 120 {
			logs[i].WriteString(write(moment{tick, i == 1, hasFault && i == 1 && tick >= planted}))
		}
	}
	return logs[0].String(), logs[1].String()
}

var forms = []struct{ name, head, record, flags, names string }{
	{"a plain line", "", "frame <tick> checksum 0x<hex>\n", "", "checksum"},
	{"a checksum of two words", "", "frame <tick> checksum 0x0badf00d 0x<hex> 12 ms\n", "", "rest of checksum"},
	{"a value beside a dump's tick", "", "step <tick> seed=<x>\n  id=1 hp=7\n  id=2 hp=<hp>\n", "--pattern step {tick}", ": [id=2].hp"},
	{"a sentence", "", "<time> Sim: the hash is <hex> at tick <tick>.\n", "", "checksum"},
	{"plain fields", "", "[<time>] frame <tick>: x <x> hp <hp>\n", "", "hp is 200"},
	{"logfmt with noise", "", "ts=<time> host=<peer> tick=<tick> ping=<ping> x=<x> hp=<hp>\n", "", "hp is 200"},
	{"pairs with a vector", "", "tick=<tick> pos=(<x>, <hp>)\n", "", "pos[1]"},
	{"a tick before an object", "", "I/sim: frame <tick> {\"x\": <x>, \"unit\": {\"hp\": <hp>}}\n", "", "unit.hp"},
	{"Python's logging", "2026-01-02 10:00:00,001 INFO tick,x,hp\n", "2026-01-02 10:00:01,<ping>0 INFO <tick>,<x>,<hp>\n", "", "hp is 200"},
	{"a table among chatter", "peer <peer>\ntick;x;hp\n", "<tick>;<x>;<hp>\n<ping> packets sent\n", "", "hp is 200"},
	{"a table with a time and a peer", "time,peer,frame,x,hp\n", "<time>,<peer>,<tick>,<x>,<hp>\n", "", "hp is 200"},
	{"a player who is the peer", "tick,player,x,hp\n", "<tick>,<peer>,<x>,<hp>\n", "", "hp is 200"},
	{"a render frame beside the tick", "tick,frame,crc\n", "<tick>,<ping>,<hex>\n", "", "checksum"},
	{"Markdown", "| tick | hash |\n|---|---|\n", "| <tick> | <hex> |\n", "", "checksum"},
	{"a note of two lines", "tick,note,hash\n", "<tick>,\"a, \"\"b\"\"\nc\",<hex>\n", "", "checksum"},
	{"rows by entity", "tick,id,x,hp\n", "<tick>,4,<x>,200\n<tick>,7,<x>,<hp>\n", "", "id[7].hp"},
	{"rows by entity and component", "tick,entity,component,value\n", "<tick>,7,pos,<x>\n<tick>,7,health,<hp>\n<tick>,8,pos,1\n<tick>,8,health,2\n", "", "[7,health].value"},
	{"the tick last", "", "{\"anim\":{\"frame\":3},\"hp\":<hp>,\"x\":<x>,\"tick\":<tick>}\n", "", "hp is 200"},
	{"a span before the object", "", "<time> step{n=1}: {\"tick\":<tick>,\"crc\":<signed>}\n", "", "checksum"},
	{"Python's repr", "", "{'frame': <tick>, 'units': [{'id': 7, 'pos': (<x>, 1.0), 'hp': <hp>, 'aim': None}]}\n", "", "units[id=7].hp"},
	{"a C# record", "", "World { Tick = <tick>, Hero = Unit { X = <x>, Hp = <hp> } }\n", "", "Hero.Hp"},
	{"indented objects", "starting <peer>\n", "{\n  \"tick\": <tick>,\n  \"x\": <x>,\n  \"hp\": <hp>\n}\nping <ping>\n", "", "hp is 200"},
	{"an array on one line", "{\"peer\":\"<peer>\",\"log\":{\"frames\":[", "{\"frame\":<tick>,\"x\":<x>,\"hp\":<hp>},", "", "hp is 200"},
	{"a nested checksum", "", "{\"t\":<tick>,\"sync\":{\"sum\":<dec>},\"n\":<ping>}\n", "--role tick=t|--role checksum=sync.sum", "sync.sum"},
	{"an ignored field", "", "{\"tick\":<tick>,\"u\":[{\"id\":1,\"glow\":<ping>,\"hp\":<hp>,\"x\":<x>}]}\n", "--ignore u[].glow", "u[id=1].hp"},
	{"a dump behind times", "", "[<time>] == step <tick> ==\n[<time>] unit 7\n[<time>]   x: <x>\n[<time>]   hp: <hp>\n", "--pattern == step {tick} ==", "unit 7.hp"},
	{"a dump with a ping", "", "step <tick>\nping: <ping>\nunit 7\n  x: <x>\n  hp: <hp>\n", "--pattern step {tick}", "unit 7.hp"},
	{"a dump beside its checksum", "", "step <tick> crc <hex>\nwaited <ping>\nunit 7\n  hp: <hp>\n", "--pattern step {tick} crc {checksum}", "unit 7.hp"},
	{"ignored lines", "", "step <tick>\ndrawn <ping> sprites\nx: <x>\nhp: <hp>\n", "--pattern step {tick}|--ignore drawn", "hp is 200"},
	{"words before the tick", "", "[<time>] INFO Unit<hp> attacks tick=<tick> x=<x>\n", "", "Unit200 attacks"},
	{"values in brackets", "", "[Sim] Tick(<tick>) Checksum(<dec>)\n", "", "checksum"},
	{"pairs in a dump", "", "step <tick>\nunit 4 x=<x> hp=9\nunit 7 x=<x> hp=<hp>\n", "--pattern step {tick}", "unit 7.hp"},
	{"a tick on each line", "", "T<tick> moves to <x>\nT<tick> has hp <hp>\nT<tick> rests\n", "--pattern T{tick}", "has hp"},
}

func flagsOf(text string) []string { return strings.Split(text, "|") }

func TestFormsOfLogs(t *testing.T) {
	for _, f := range forms {
		write := func(m moment) string { return m.fill(f.record) }
		a, b := play(f.head, true, write)
		check(t, f.name, outcome(flagsOf(f.flags), a, b), "state 73*"+f.names)
		a, b = play(f.head, false, write)
		check(t, f.name+", sound", outcome(flagsOf(f.flags), a, b), "agree*")
	}
}

// Losing evidence never makes a desync.
func TestNoCutMakesADesync(t *testing.T) {
	for _, f := range forms {
		a, b := play(f.head, false, func(m moment) string { return pick(m.tick < 12, m.fill(f.record), "") })
		last := len(moment{tick: 11, isB: true}.fill(f.record))
		for end := len(b) - last - 2; end < len(b); end += 5 {
			if got := outcome(flagsOf(f.flags), a, b[:end]); strings.Contains(got, "Desync") {
				t.Errorf("%s, cut after %q: %s", f.name, b[end-20:end], got)
				break
			}
		}
	}
}

func TestStories(t *testing.T) {
	units := func(m moment, ids ...int) string {
		var items []string
		for _, id := range ids {
			items = append(items, fmt.Sprintf(`{"id":%d,"x":%d}`, id, m.tick*id))
		}
		return fmt.Sprintf(`{"tick":%d,"units":[%s]}`+"\n", m.tick, strings.Join(items, ","))
	}
	rows := func(m moment, ids ...int) (text string) {
		for _, id := range ids {
			text += fmt.Sprintf("%d,%d,%d\n", m.tick, id, m.tick*id)
		}
		return text
	}
	for _, c := range []struct {
		name, head string
		write      func(moment) string
		want       string
	}{
		{"1 ULP", "tick,x,y\n", func(m moment) string {
			return m.fill("<tick>,<x>," + pick(m.isOff, "0.30000000000000004", "0.3") + "\n")
		}, "state 73*1 ULP of a float64"},
		{"NaN", "", func(m moment) string { return m.fill(`{"tick":<tick>,"x":` + pick(m.isOff, "NaN", "<x>.5") + "}\n") }, "state 73*NaN at b"},
		{"another order", "", func(m moment) string { return units(m, pick(m.isOff, []int{1, 3, 2}, []int{1, 2, 3})...) }, "state 73*another order"},
		{"a hash map's order", "", func(m moment) string { return units(m, pick(m.noise()%2 == 0, []int{1, 3, 2}, []int{1, 2, 3})...) }, "agree*"},
		{"an entity more", "", func(m moment) string { return units(m, pick(m.isOff, []int{1, 2, 3}, []int{1, 3})...) }, "state 73*units[id=2] is absent at a"},
		{"a row more", "tick,unit,x\n", func(m moment) string { return rows(m, pick(m.isOff, []int{1, 2, 3}, []int{1, 2})...) }, "state 73*unit[3] is absent at a"},
		{"a row that the log lost", "tick,unit,x\n", func(m moment) string {
			return rows(m, pick(m.isB && m.tick == planted, []int{1, 3}, []int{1, 2, 3})...)
		}, "agree*"},
		{"a tick behind", "tick,x,y\n", func(m moment) string {
			at := m.tick - pick(m.isOff, 1, 0)
			return fmt.Sprintf("%d,%d,%d\n", m.tick, 3*at, at*at)
		}, "state 73*b is a tick behind"},
		{"a draw ahead", "tick,rng\n", func(m moment) string {
			state := uint32(1)
			for range 5*m.tick + pick(m.isOff, 1, 0) {
				state = state*1664525 + 1013904223
			}
			return fmt.Sprintf("%d,%d\n", m.tick, state)
		}, "state 73*the random generator of b is one draw ahead"},
		{"an input a tick late", "tick,input\n", func(m moment) string {
			return fmt.Sprintf("%d,%d\n", m.tick, moment{tick: 3 * (m.tick - pick(m.isOff, 1, 0))}.pad())
		}, "altered 73*b has those inputs a tick later than a"},
		{"a sparse checksum beside fields", "tick,x,hp,crc\n", func(m moment) string { return m.fill("<tick>,<x>,<hp>," + pick(m.tick%20 == 0, "<hex>", "") + "\n") }, "state 73*hp"},
		{"a field that no checksum covers", "tick,hp,crc\n", func(m moment) string { return m.fill("<tick>,<hp>,") + moment{tick: m.tick}.fill("<hex>\n") }, "agree*hp differs from tick 73"},
		{"a stub beside fields", "tick,x,hp,crc\n", func(m moment) string { return m.fill("<tick>,<x>,<hp>,0\n") }, "state 73*hp"},
		{"a stub at one peer", "tick,crc\n", func(m moment) string { return m.fill("<tick>," + pick(m.isB, "0", "<dec>") + "\n") }, "inconclusive*"},
		{"a field that differs from the start", "tick,x,hp\n", func(m moment) string { return m.fill("<tick>,<x>," + pick(m.isB, "199", "200") + "\n") }, "inconclusive*hp differs from the start"},
		{"a counter of rollbacks", "tick,x,rollbacks\n", func(m moment) string { return m.fill("<tick>,<x>,<hp>\n") }, "inconclusive*rollbacks"},
		{"floats with fewer digits", "tick,x,y\n", func(m moment) string {
			return fmt.Sprintf("%d,%d,"+pick(m.isB, "%.4f", "%v")+"\n", m.tick, m.tick, float64(m.tick)/7)
		}, "inconclusive*rounded"},
		{"a sum that outgrows %g", "tick,checksum\n", func(m moment) string {
			return fmt.Sprintf("%d,"+pick(m.isB, "%.6g", "%.0f")+"\n", m.tick, float64(m.tick*m.tick*m.tick+1))
		}, "inconclusive*rounded"},
		{"an event at one peer", "", func(m moment) string {
			return m.fill(`{"tick":<tick>,"x":<x>}`+"\n") + pick(m.tick%10 == 0 || m.isB && m.tick == planted, m.fill(`{"tick":<tick>,"spawn":<x>}`+"\n"), "")
		}, "state 73*spawn is absent at a"},
		{"a message at one peer", "", func(m moment) string {
			return m.fill(`{"tick":<tick>,"x":<x>}`+"\n") + pick(m.tick%40 == 0 || m.isB && m.tick == planted, m.fill(`{"tick":<tick>,"level":"INFO","msg":"saved"}`+"\n"), "")
		}, "agree*"},
		{"a field more in a row", "", func(m moment) string {
			return m.fill(`{"tick":<tick>,"x":<x>` + pick(m.isOff, `,"stun":3`, "") + "}\n")
		}, "state 73*stun is absent at a"},
		{"objects under a tick", "", func(m moment) string {
			return m.fill(`{"tick":<tick>,"x":<x>}` + "\n" + `{"id":1,"hp":9}` + "\n" + `{"id":2,"hp":<hp>}` + "\n")
		}, "state 73*id[2].hp"},
		{"a timer of the game", "tick,x,reload_time\n", func(m moment) string { return m.fill("<tick>,<x>,<hp>\n") }, "state 73*reload_time"},
		{"a checksum that was heard", "", func(m moment) string {
			return m.fill("frame <tick> checksum <hex>\n") + moment{tick: m.tick}.fill("received frame <tick> checksum <hex>\n")
		}, "state 73*"},
		{"a hash of the inputs", "tick,input_hash,hp\n", func(m moment) string { return m.fill("<tick>,<x>,<hp>\n") }, "state 73*hp"},
		{"0 for no checksum", "tick,crc\n", func(m moment) string {
			return moment{tick: m.tick}.fill("<tick>," + pick(m.tick%pick(m.isB, 20, 10) == 0, "<dec>", "0") + "\n")
		}, "agree*"},
		{"NaN in two spellings", "tick,x,y\n", func(m moment) string {
			return m.fill("<tick>,<x>," + pick(m.tick < 9, "1", pick(m.isB, "-nan(ind)", "nan")) + "\n")
		}, "agree*"},
		{"a row that does not fit", "tick,crc,chat\n", func(m moment) string { return m.fill("<tick>,<hex>," + pick(m.tick >= planted, "a,b", "") + "\n") }, "inconclusive*could not be read"},
		{"an entity that was only predicted", "tick,unit,x\n", func(m moment) string {
			return pick(m.noise()%9 == 0, rows(m, 1, 2, 3), "") + rows(m, 1, 2)
		}, "agree*"},
		{"commands of two players", "tick,player,command\n", func(m moment) string {
			return m.fill(pick(m.isB && m.tick == planted, "<tick>,2,stop\n<tick>,1,move <x>\n", "<tick>,1,move <x>\n<tick>,2,stop\n"))
		}, "altered 73*order"},
		{"a checksum of one bit", "tick,hash\n", func(m moment) string { return fmt.Sprintf("%d,%d\n", m.tick, (m.tick+pick(m.isOff, 1, 0))%2) }, "state 73*"},
		{"letter case in base64", "tick,hash\n", func(m moment) string { return m.fill("<tick>," + pick(m.isOff, "Zq", "zQ") + "<x>x==\n") }, "state 73*"},
		{"hashes that were doubles", "tick,hash\n", func(m moment) string { return fmt.Sprintf("%d,%d\n", m.tick, 1<<63+uint64(m.tick)<<20) }, "inconclusive*rounded"},
		{"an event in between", "", func(m moment) string {
			return pick(m.tick%7 == 0 || m.isB && m.tick == planted, m.fill("tick=<tick> event=hit x=<x>\n"), "")
		}, "inconclusive*nothing at tick 73"},
		{"each peer's own input under no name", "tick,input,crc\n", func(m moment) string {
			return fmt.Sprintf("%d,%d,", m.tick, m.noise()%4) + m.fill("<hex>\n")
		}, "state 73*checksum"},
		{"each tick predicted and then confirmed", "tick,crc\n", func(m moment) string {
			return pick(m.noise()%3 > 0, fmt.Sprintf("%d,%08x\n", m.tick, m.noise()), "") + m.fill("<tick>,<hex>\n")
		}, "state 73*"},
		{"an event that a rollback undid", "", func(m moment) string {
			now := m.fill(`{"tick":<tick>,"x":<x>}`+"\n") + pick(m.tick%7 == 0, m.fill(`{"tick":<tick>,"hit":<x>}`+"\n"), "")
			ahead := moment{tick: m.tick + 1}.fill(`{"tick":<tick>,"x":0}` + "\n")
			return pick(m.noise()%5 == 0 && m.tick < 100, m.fill(`{"tick":<tick>,"x":1}`+"\n"+`{"tick":<tick>,"hit":1}`+"\n")+ahead, "") + now
		}, "agree*"},
		{"the order of two players' commands", "tick,player,input\n", func(m moment) string {
			commands := []string{m.fill("<tick>,1,move <x>\n"), m.fill("<tick>,1,stop\n"), m.fill("<tick>,2,fire <pad>\n")}
			return strings.Join(pick(m.isB && m.tick == planted, append(commands[2:], commands[:2]...), commands), "")
		}, "altered 73*order"},
	} {
		a, b := play(c.head, true, c.write)
		check(t, c.name, compare(a, b), c.want)
		if verdict, _, _ := strings.Cut(c.want, "*"); !strings.HasPrefix(compare(b, a), verdict) {
			t.Errorf("%s, the other way round: %s", c.name, compare(b, a))
		}
	}
}

func TestTimesHideNothingInALongLog(t *testing.T) {
	for _, record := range []string{"<tick>,<time>,<x>,<hp>\n", `{"ms":<ping>,"tick":<tick>,"x":<x>,"hp":<hp>}` + "\n", "tick=<tick> rtt=<ping> x=<x> hp=<hp>\n",
		`{"tick":<tick>,"id":1,"x":<x>,"hp_duration":<hp>}` + "\n" + `{"tick":<tick>,"id":2,"x":0,"hp_duration":0}` + "\n"} {
		logs := [2]string{"tick,time,x,hp\n", "tick,time,x,hp\n"}
		for tick := range 2 * 400 {
			logs[tick%2] += moment{tick / 2, tick%2 == 1, tick == 2*350+1}.fill(record)
		}
		check(t, record, compare(logs[0], logs[1]), "state 350*hp* is 200")
	}
}

func TestTheOddOneOut(t *testing.T) {
	a, b := play("", true, func(m moment) string { return m.fill(`{"tick":<tick>,"units":[{"id":107,"hp":<hp>,"x":<x>}]}` + "\n") })
	compared, err := open(nil, a, b, a)
	if err != nil {
		t.Fatal(err)
	}
	m := compared.Join(&desync.Result{}).Matches[0]
	if want := "Desync at tick 73: units[id=107].hp is 200 at a and c, and 199 at b."; m.Summary != want || m.Differences[0].OddOneOut != "b" {
		t.Errorf("got %s, with %q the odd one", m.Summary, m.Differences[0].OddOneOut)
	}
}

func TestAPeerThatLogsLessHidesNothing(t *testing.T) {
	a, _ := play("", false, func(m moment) string { return m.fill("tick=<tick> x=<x>\n") })
	b, c := play("", true, func(m moment) string { return m.fill("tick=<tick> x=<x> hp=<hp>\n") })
	check(t, "three peers", compare(a, b, c), "state 73*hp is 200 at b and 199 at c")
}

func TestAStrayLineIsNoDesync(t *testing.T) {
	a, b := play("", true, func(m moment) string {
		return m.fill("Turn <tick>\n  x <x>\n" + pick(m.isB && m.tick == planted, "Loading a texture\n", ""))
	})
	check(t, "chatter", outcome([]string{"--pattern Turn {tick}"}, a, b), "inconclusive*Loading a texture")
}

func TestRowsInAnyOrder(t *testing.T) {
	a, b := play("", true, func(m moment) string { return m.fill("<tick>,<hex>\n") })
	rows := slices.Collect(strings.Lines(b))
	slices.Reverse(rows)
	check(t, "reversed", compare("tick,crc\n"+a, "tick,crc\n"+strings.Join(rows, "")), "state 73")
	slices.SortFunc(rows, func(x, y string) int { return strings.Compare(x[len(x)-9:], y[len(y)-9:]) })
	check(t, "sorted by checksum", compare("tick,crc\n"+a, "tick,crc\n"+strings.Join(rows, "")), "state 73")
}

func TestAPeerThatGoesBackHidesNoDesync(t *testing.T) {
	rows := func(from, until, offFrom int) (text string) {
		for tick := from; tick < until; tick++ {
			text += moment{tick: tick, isOff: tick >= offFrom}.fill("<tick>,<hex>\n")
		}
		return text
	}
	const never = 1 << 30
	predicting := rows(0, 10, 8) + rows(8, 20, 18) + rows(18, 30, 28) + rows(28, 40, never)
	for _, c := range []struct{ name, log, want string }{
		{"a deep rollback", predicting + rows(40, 120, 73) + rows(40, 600, never), "agree 0+600"},
		{"a return in a game that never predicts", rows(0, 120, 73) + rows(40, 600, never), "inconclusive*tick 73 on*goes back"},
		{"a reload beyond any rollback", rows(0, 400, 73) + rows(60, 600, never), "state 73"},
		{"a reload that ends the log", rows(0, 600, 373) + rows(300, 400, never), "state 373"},
		{"the first of two reloads", rows(0, 400, 73) + rows(60, 450, never) + rows(150, 600, never), "state 73"},
		{"the first of two replays", rows(0, 120, 73) + rows(0, 200, never) + rows(0, 600, never), "inconclusive*tick 73 on"},
		{"a line sent again at the end", rows(0, 600, 595) + rows(590, 591, never), "inconclusive*tick 595 on*sent again"},
		{"a last line that reports the desync", rows(0, 600, 590) + rows(590, 591, 590), "state 590"},
		{"a line sent again in a sound log", rows(0, 600, never) + rows(590, 591, never), "agree 0+600"},
		{"a line sent again long after the desync", rows(0, 600, 73) + rows(590, 591, 73), "state 73"},
		{"a log that ends within a rollback", predicting + rows(40, 600, 595) + rows(590, 593, never), "agree 0+593"},
		{"a sound reload", rows(0, 400, never) + rows(60, 600, never), "agree 0+600"},
		{"a replay from the start", rows(0, 120, 73) + rows(0, 600, never), "inconclusive*tick 73 on*goes back"},
		{"a sound replay", rows(0, 120, never) + rows(0, 600, never), "agree 0+600"},
		{"a state that is sent early on", rows(0, 60, 20) + rows(90, 600, never), "inconclusive*tick 20"},
		{"a late join", rows(0, 60, 2) + rows(90, 600, never), "agree*joined"},
	} {
		check(t, c.name, compare("tick,crc\n"+rows(0, 600, never), "tick,crc\n"+c.log), c.want)
	}
	// All load the save of tick 300 and play on otherwise, but one log begins only then.
	again := rows(300, 900, 400)
	check(t, "a save that all load", compare("tick,crc\n"+rows(0, 1000, never)+again, "tick,crc\n"+again), "inconclusive*tick 400 on*goes back")
}

func TestSecretsAreComparedAndNotShown(t *testing.T) {
	for record, flags := range map[string]string{
		`{"tick":<tick>,"x":<x>,"login":{"Password":"hunter<hp>"}}`: "", "tick=<tick> x=<x> passwd=hunter<hp>": "",
		`{"tick":<tick>,"x":<x>,"auth":{"token":"hunter<hp>"}}`: "", "tick=<tick> x=<x> session_token=hunter<hp>": "",
		`tick=<tick> x=<x> said="my password is hunter<hp>"`: "", "step <tick>\nx: <x>\nlobby\n  password: hunter<hp>": "--pattern step {tick}",
		"step <tick>\nx: <x>\njoin with password hunter<hp>": "--pattern step {tick}", "step <tick>\nx: <x>\ncfg: {\n\"password\": \"hunter<hp>\"\n}": "--pattern step {tick}",
		`{"tick":<tick>,"x":<x>,"vars":[{"value":"hunter<hp>","name":"sv_password"}]}`:      "",
		`{"tick":<tick>,"x":<x>,"api_key_prod":"hunter<hp>","auth":{"key":"hunter<hp>"}}`:   "",
		`{"tick":<tick>,"x":<x>,"auth_tokens":{"0123456789hunter1":{"user":"hunter<hp>"}}}`: "",
		`{"tick":<tick>,"x":<x>,"args":["--password","hunter<hp>"]}`:                        "",
		"tick=<tick> key=x value=<x>\ntick=<tick> key=password value=hunter<hp>":            "",
		`{"tick":<tick>,"x":<x>,"token":"hunter<hp>"}`:                                      "", "tick=<tick> x=<x> ticket=hunter<hp>": "",
		"step <tick>\nx: <x>\nCookie: id=hunter<hp>": "--pattern step {tick}", "step <tick> x <x> token hunter<hp>": "--pattern step {tick} x {x} token {word}",
		"tick=<tick> Authorization: Bearer hunter<hp> x=<x>": "", "tick=<tick> x=<x> password=my dog 7 hunter<hp>": "", "tick=<tick> x=<x> auth: Bearer hunter<hp>": "",
		`{"tick":<tick>,"x":<x>,"server":"wss://bob:hunter<hp>@example.com/"}`: "", "step <tick>\nx: <x>\ndials wss://bob:hunter<hp>@example.com/": "--pattern step {tick}",
		"step <tick> x <x> password: hunter<hp>": "--pattern step {tick} x {x} password: {word}",
	} {
		a, b := play("", true, func(m moment) string { return m.fill(record + "\n") })
		if got := outcome(flagsOf(flags), a, b); !strings.HasPrefix(got, "state 73") || strings.Contains(got, "hunter") {
			t.Errorf("%s: %s", record, got)
		}
		check(t, record, outcome(flagsOf(flags+"|--show-secrets"), a, b), "state 73*hunter199")
	}
}

func TestMaskingChangesNoVerdict(t *testing.T) {
	for _, c := range []struct{ header, record, flags, hidden string }{
		{"tick,x,api_key\n", "<tick>,<x>,hunter<hp>", "", "hunter"},
		{"tick,token\n", "<tick>,<hp>", "", "**"},
		{"tick,cookies\n", "<tick>,50000000<hp>.25", "", "**"},
		{"", `{"tick":<tick>,"token":[{"id":7,"kind":"infantry_regiment","hp":<hp>}]}`, "", "**"},
		{"tick,cookies\n", "<tick>,50000000<hp>", "", "**"},
		{"tick,tokens_left\n", "<tick>,hunter<hp>", "", "**"},
		{"tick,sync_token\n", "<tick>,abcdef<hp>", "--role checksum=sync_token", "**"},
		{"tick,token,hp\n", "<tick>,thimble,5\n<tick>,battleship,<hp>", "--role key=token", "**"},
		{"", `{"tick":<tick>,"credentials":{"noise":"hunter<hp>","x":<x>}}`, "--ignore noise", "hunter"},
		{"", "step <tick>\nx: <x>\npassword: hunter<hp>\n  below: 1", "--pattern step {tick}", "hunter"},
	} {
		a, b := play(c.header, true, func(m moment) string { return m.fill(c.record + "\n") })
		masked, shown := outcome(flagsOf(c.flags), a, b), outcome(flagsOf(c.flags+"|--show-secrets"), a, b)
		if !slices.Equal(strings.Fields(masked)[:2], strings.Fields(shown)[:2]) || strings.Contains(masked, c.hidden) {
			t.Errorf("%s: %s, but with --show-secrets %s", c.record, masked, shown)
		}
	}
}

// The flags that an error suggests must read the file.
func TestHintsWork(t *testing.T) {
	flag := regexp.MustCompile(`(--\w+)(?: '([^']*)'| ([^ -]\S*))?`)
	for _, c := range [][2]string{
		{"", "<tick> <hex>\n"}, {"", "<tick>\t<x>\t<hp>\n"}, {"n,sum\n", "<tick>,<hex>\n"}, {"", `{"t":<tick>,"hp":<hp>,"x":<x>}` + "\n"},
		{"", "saving frame <tick>\nworld has checksum <hex>\n"}, {"", "frame: <tick>, seed: 1\n  unit 7\n    x: <x>\n    hp: <hp>\n"},
	} {
		a, b := play(c[0], true, func(m moment) string { return m.fill(c[1]) })
		var flags []string
		for _, found := range flag.FindAllStringSubmatch(suggestion(t, a), -1) {
			flags = append(flags, strings.TrimSpace(found[1]+" "+found[2]+found[3]))
		}
		check(t, fmt.Sprint(c[1], flags), outcome(flags, a, b), "state 73")
	}
}

func TestDockersWrappingIsNamed(t *testing.T) {
	a, b := play("", false, func(m moment) string { return m.fill(`{"log":"{\"tick\": <tick>}\n","stream":"stdout"}` + "\n") })
	check(t, "json-file", compare(a, b), "a: *docker logs")
}

func FuzzForms(f *testing.F) {
	for _, form := range forms {
		a, b := play(form.head, false, func(m moment) string { return pick(m.tick < 3, m.fill(form.record), "") })
		f.Add(a, b, form.flags)
	}
	f.Add("a:\n  - id: 1\n    b: {\n\"c\": 1\n}\n", "a:\n  - id: 2\n", "--snapshot")
	f.Fuzz(func(_ *testing.T, a, b, flags string) {
		compared, err := open(flagsOf(flags), a, b)
		if err != nil {
			return
		}
		for _, m := range compared.Join(&desync.Result{}).Matches {
			for _, node := range m.State.Trees.At(m.State.Tick) {
				if m.State.Trees.History(node.Path, m.State.Tick, 3); node.Children != nil {
					node.Children()
				}
			}
		}
	})
}

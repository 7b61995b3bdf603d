package logs_test

import (
	"fmt"
	"strings"
	"testing"
)

// TestNothingThatDiffersIsPassedOver holds logs whose fault is easily read away, or invented.
func TestNothingThatDiffersIsPassedOver(t *testing.T) {
	// Each record has <hp> or «good/bad» for the fault.
	for _, c := range []struct{ head, record, want string }{
		{"tick,x,vx\n", "<tick>,<x>,«0.0/-0.0»", "state 73*sign of zero"},
		{"", `{"tick":<tick>,"u":[{"id":1,"x":<x>,"vx":«0/-0»}]}`, "state 73*u[id=1].vx"},
		{"", `{"tick":<tick>,"x":<x>,"vx":«0/-0.0»}`, "inconclusive*no way to write"},
		{"", `{"tick":<tick>,"x":<x>,"vx":«null/NaN»}`, "inconclusive*no way to write"},
		{"tick,x,keys\n", "<tick>,<x>,«0010/10»", "state 73*keys is 0010"},
		{"", "World { tick: <tick>, x: <x>, u: Unit { keys: «10/0010» } }", "state 73*u.keys"},
		{"", "tick=<tick> x=<x> ids=«1234/1,234»", "state 73*ids"},
		{"", "tick=<tick> x=<x> cell=«1,5/1,50»", "state 73*cell"},
		{"", "tick=<tick> x=<x> name=«ADA/Ada»", "state 73*name"},
		{"", "tick=<tick> x=<x> cell=«a/?»", "state 73*cell"},
		{"", "tick=<tick> x=<x> moves «</>»", "state 73*moves"},
		{"", "tick=<tick> x=<x> id=1 hp=5 id=2 hp=<hp> id=3 hp=7", "state 73*hp#2"},
		{"tick,x,hp,hp,hp\n", "<tick>,<x>,1,<hp>,2", "state 73*hp#2"},
		{"", "tick=<tick> x=<x> next tick=<hp>", "state 73*tick is 200"},
		{"", `{"tick":<tick>,"player":{"x":<x>,"hp":<hp>}}`, "state 73*player.hp"},
		{"", `{"tick":<tick>,"x":<x>,"match":{"score":<hp>}}`, "state 73*match.score"},
		{"", "{\n\t\"tick\":\t<tick>,\n\t\"x\":\t<x>,\n\t\"hp\":\t<hp>\n}", "state 73*hp"},
		{"", "tick=<tick> x=<x> phase=running units=1\n  hp=<hp>", "inconclusive*left out*tick 74"},
		{"", `[<time>] {"tick":<tick>,"x":<x>}` + "\n" + `[<time>] {"id":1,"hp":<hp>}`, "inconclusive*left out"},
		{"", "«Hit/Miss» { tick: <tick>, x: <x> }", "inconclusive*left out*tick 73"},
		{"", "<time> hp: <hp>, tick: <tick>, x: <x>", "inconclusive*left out"},
		{"", `{"tick":<tick>,"x":<x>} hp: <hp>`, "state 73*hp: 200"},
		{"", `{"tick":<tick>,"x":<x>,"net":{"ping":<hp>}}`, "inconclusive*net.ping"},
		{"", `{"tick":<tick>,"x":<x>,"frame":<hp>}`, "inconclusive*frame"},
		{"tick,x,hp\n", "<tick>,<x>,200«/Loading a texture»", "inconclusive*other output"},
	} {
		write := func(m moment) string {
			before, rest, _ := strings.Cut(c.record, "«")
			choice, after, _ := strings.Cut(rest, "»")
			good, bad, _ := strings.Cut(choice, "/")
			return m.fill(before + pick(m.isOff, bad, good) + after + "\n")
		}
		a, b := play(c.head, true, write)
		check(t, c.record, compare(a, b), c.want)
		a, b = play(c.head, false, write)
		check(t, c.record+", sound", compare(a, b), "agree*")
	}
}

func TestTwoWritersHideNoDifference(t *testing.T) {
	for _, formats := range [][2]string{{"%d", "%04d"}, {"%d", "%d.000"}, {"%x", "%04X"}, {"%d", "0x%x"}, {"%d", "%x"}} {
		for _, hasFault := range []bool{true, false} {
			a, b := play("tick,time,x\n", hasFault, func(m moment) string {
				return m.fill("<tick>,<time>,") + fmt.Sprintf(pick(m.isB, formats[1], formats[0])+"\n", 7*m.tick+pick(m.isOff && m.tick > 99, 1, 0))
			})
			check(t, fmt.Sprint(formats), compare(a, b), pick(hasFault, "state 100*x is", "agree*"))
		}
	}
	// What one column has taught of hex must not excuse another.
	a, b := play("tick,x,hp\n", true, func(m moment) string {
		return fmt.Sprintf(pick(m.isB, "%d,%x,%d\n", "%d,%d,%d\n"), m.tick, 7*m.tick, pick(m.isOff, 10, 16))
	})
	check(t, "16 and 10", compare(a, b), "state 73*hp is 16")
}

func TestAVectorInAnotherOrderIsNotByDesign(t *testing.T) {
	a, b := play("", false, func(m moment) string {
		return m.fill(`{"tick":<tick>,"x":<x>,"pos":` + pick(m.isB, "[1,2]", "[2,1]") + "}\n")
	})
	check(t, "swapped", compare(a, b), "inconclusive*pos")
}

func TestAnotherPlayersTurnIsNoAgreement(t *testing.T) {
	a, b := play("turn,player,score\n", true, func(m moment) string {
		return fmt.Sprintf("%d,%d,%d\n", m.tick, (m.tick+pick(m.isOff, 1, 0))%2, 3*m.tick)
	})
	check(t, "whose turn", compare(a, b), "inconclusive*at tick 73")
}

func TestRowsOfOneTick(t *testing.T) {
	for _, c := range []struct {
		name  string
		write func(moment) string
		want  string
	}{
		{"names in another order", func(m moment) string {
			return m.fill(pick(m.isB, `{"hp":<hp>,"tick":<tick>,"x":1}`+"\n"+`{"hp":5,"tick":<tick>,"x":<x>}`, `{"tick":<tick>,"x":1,"hp":<hp>}`+"\n"+`{"tick":<tick>,"x":<x>,"hp":5}`) + "\n")
		}, "state 73*rows[0].hp"},
		{"a rare second event", func(m moment) string {
			return m.fill(pick(m.tick == planted, "tick=<tick> hit=<hp> x=1\n", "") + "tick=<tick> hit=5 x=<x>\n")
		}, "inconclusive*tick 73 has several rows"},
		{"a rare event at one peer", func(m moment) string {
			return m.fill(pick(m.isOff && m.tick == planted, "tick=<tick> hit=9 x=1\n", "") + "tick=<tick> hit=5 x=<x>\n")
		}, "inconclusive*tick 73 has several rows"},
		{"a rollback over two sorts of rows", func(m moment) string {
			const rows = "tick=<tick> x=<x> hp=<hp>\ntick=<tick> y=<x> hp=1\n"
			ahead := moment{tick: m.tick, isOff: true}.fill(rows) + moment{tick: m.tick + 1, isOff: true}.fill(rows)
			return pick(m.isB && m.tick%6 == 1 && m.tick < 100, ahead, "") + m.fill(rows)
		}, "state 73*hp is 200"},
		{"a stack trace under each", func(m moment) string {
			return m.fill("<time> I Unity: tick=<tick> x=<x> hp=<hp>\n<time> I Unity: UnityEngine.Debug:Log (object)\n<time> I Unity: Sim:Step () (at Assets/Sim.cs:12)\n")
		}, "state 73*hp is 200"},
		{"a render frame in the prefix", func(m moment) string {
			return fmt.Sprintf("[%3d]", m.tick+pick(m.isB && m.tick > 40, 1, 0)) + m.fill("Sim: tick=<tick> x=<x> hp=<hp>\n")
		}, "state 73*hp is 200"},
		{"IDs as floats", func(m moment) string {
			return m.fill(`{"tick":<tick>,"u":[{"id":7` + pick(m.isB, ".0", "") + `,"x":<x>,"hp":<hp>}]}` + "\n")
		}, "state 73*u[id=7].hp"},
	} {
		a, b := play("", true, c.write)
		check(t, c.name, compare(a, b), c.want)
		a, b = play("", false, c.write)
		check(t, c.name+", sound", compare(a, b), "agree*")
	}
	a, b := play("", true, func(m moment) string {
		return m.fill(`{"tick":<tick>,"x":<x>,"hp":<hp>` + pick(m.tick < 70, "}", `,"u":[1,`) + "\n")
	})
	check(t, "lines that a logger cut", compare(a, b), "inconclusive*could not be read")
}

func TestSpellingsThatBeginLate(t *testing.T) {
	for _, texts := range [][2]string{
		{"1003.5", "1,003.5"}, {"1003.5", "1.003,5"}, {"1003,5", "1\u00a0003,5"}, {"-1", "−1"}, {"inf", "1.#INF00"},
		{"0x1.8p+1", "0x1.8000000000000p+1"}, {"1 nan", "1 -nan(ind)"}, {"1e-07", "1e-007"},
	} {
		a, b := play("tick;x;v\n", false, func(m moment) string {
			return m.fill("<tick>;<x>;") + pick(m.tick < 30, "0", pick(m.isB, texts[1], texts[0])) + "\n"
		})
		check(t, texts[1], compare(a, b), "agree*")
	}
}

func TestARowThatLostItsEndIsNoDesync(t *testing.T) {
	a, b := play("tick,x,hp\n", false, func(m moment) string { return m.fill(pick(m.isB && m.tick == 40, "<tick>,1\n", "<tick>,<x>,<hp>\n")) })
	check(t, "cut", compare(a, b), "inconclusive*row 42 of b could not be read")
}

func TestWhatStandsForNoChecksumIsNoDesync(t *testing.T) {
	for odd, sound := range map[string]string{"pending": "agree*", "0xafe3[audio] underrun": "inconclusive*mixed with other output", "%.6s": "inconclusive*cut short"} {
		for _, hasFault := range []bool{true, false} {
			a, b := play("", hasFault, func(m moment) string {
				checksum := m.fill("<hex>")
				if m.isB && m.tick == 33 {
					checksum = strings.Replace(odd, "%.6s", checksum[:6], 1)
				}
				return m.fill("tick=<tick> checksum=" + checksum + "\n")
			})
			check(t, odd, compare(a, b), pick(hasFault, "state 73", sound))
		}
	}
}

func TestTicksThatWereNeverConfirmedAreNoDesync(t *testing.T) {
	for _, hasFault := range []bool{true, false} {
		a, b := play("", hasFault, func(m moment) string {
			return m.fill("frame=<tick> checksum=<hex>\n") + fmt.Sprintf("frame=%d checksum=%08x\n", m.tick+3, m.noise())
		})
		check(t, "interleaved", compare(a, b), pick(hasFault, "state 73", "agree*"))
	}
}

func TestAWordBehindAChecksumThatAlwaysDiffersIsNoDesync(t *testing.T) {
	a, b := play("", false, func(m moment) string {
		return m.fill("frame <tick> checksum <hex> ") + fmt.Sprintf("%08x\n", m.noise())
	})
	check(t, "noise", compare(a, b), "inconclusive*rest of checksum")
}

func TestWhatStandsBesideAValueChangesNoVerdict(t *testing.T) {
	for _, record := range []func(moment) string{
		func(m moment) string {
			return fmt.Sprintf("frame <tick> checksum %010d %d\n", m.hash(), 1790000000+(m.tick+pick(m.isB, 2, 0))/60)
		},
		func(m moment) string {
			return fmt.Sprintf("frame <tick> crc %04x %d us\n", uint16(m.hash()), 1000+m.noise()%2*uint32(m.tick/50))
		},
		func(moment) string { return "frame=<tick> x=<x> session_key=k3Jd9x hp <hp>\n" },
	} {
		for _, hasFault := range []bool{true, false} {
			a, b := play("", hasFault, func(m moment) string { return m.fill(record(m)) })
			check(t, record(moment{}), outcome([]string{"--ignore session_key"}, a, b), pick(hasFault, "state 73", "agree*"))
		}
	}
}

func TestARepeatedLineExcusesNoDesyncAtTheEnd(t *testing.T) {
	a, b := play("", false, func(m moment) string {
		m.isOff = m.isB && m.tick >= 115
		return m.fill("frame=<tick> checksum=<hex>\n") + pick(m.tick%20 == 12, moment{tick: m.tick - 10}.fill("frame=<tick> checksum=<hex>\n"), "")
	})
	check(t, "resent", compare(a, b), "state 115")
}

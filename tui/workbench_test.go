package tui

import (
	"testing"

	"github.com/tickshark/tickshark/fixtures"
)

func TestAnUnknownGameOpensOnItsFlows(t *testing.T) {
	u := explore(t, samples(t, "unknown/game-4/a"))
	u.sees("unknown udp", "== == ++ ++ == == ++").seesNo("1 Timeline").seesNo("3 Board")
	u.keys("]").sees("flow 2 of 2", "00 01 0b")
	u.keys("/data[5] == 10\r").sees("90 of 1,888 packets", "00 01 0a").seesNo("00 01 0b")
	u.keys("\t").sees("14 B: 34 d0").keys("\t").sees("flow 2 of 2")
}

func TestAFieldBecomesAColumnAndAFilter(t *testing.T) {
	u := explore(t, samples(t, "core/lobby-roster/a")).keys("2f").sees("select a field first")
	u.keys("\r").click(`name "north"`).keys("c").sees(`"near"        near v1.0`).keys("f").sees(`Filter: lobby.name == "north"`)
	u.keys("f").seesNo("&&").click("command").keys("f").sees(`lobby.name == "north" && lobby.command == `)
}

func TestAnUnknownPayloadEndsAtAPassword(t *testing.T) {
	u := explore(t, inMemory(t, datagrams(t, []byte("password=hunter2"))))
	u.sees("70 61 73 73").seesNo("68 75 6e")
}

func TestTheDemoOpensOnAPlainScreen(t *testing.T) {
	config := inMemory(t, fixtures.Demo()...)
	config.Welcome = "Two players."
	u := explore(t, config).sees("Two players.", "Desync at tick 5008", "9 lanes without ticks").seesNo("upland")
	u.keys("z").seesNo("Two players.").sees("upland").keys("4").seesNo("…")
}

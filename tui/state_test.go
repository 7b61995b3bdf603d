package tui

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync/logs"
	"github.com/tickshark/tickshark/dissect/ticklog"
)

// dumps gives two peers' logs of ten units. At bob, unit 7 is hurt from tick 20, and unit 2 strays from tick 25.
func dumps(t *testing.T) Config {
	var opened []*ticklog.Log
	for _, peer := range []string{"ann", "bob"} {
		var text strings.Builder
		for tick := range 40 {
			var units []string
			for id := range 10 {
				hp, x := 200, 1000*id+tick
				if peer == "bob" && id == 7 && tick >= 20 {
					hp--
				}
				if peer == "bob" && id == 2 && tick >= 25 {
					x += 100
				}
				units = append(units, fmt.Sprintf(`{"id":%d,"hp":%d,"x":%d}`, id, hp, x))
			}
			fmt.Fprintf(&text, `{"tick":%d,"peer":%q,"units":[%s]}`+"\n", tick, peer, strings.Join(units, ","))
		}
		log, err := ticklog.Open(peer, strings.NewReader(text.String()), int64(text.Len()), &ticklog.Options{})
		if err != nil {
			t.Fatal(err)
		}
		opened = append(opened, log)
	}
	compared, err := logs.Compare(opened...)
	if err != nil {
		t.Fatal(err)
	}
	return Config{OpenDiff: true, Prepare: func(a *analyze.Analysis) error { a.SetLogs(compared); return nil }}
}

func TestLogsOpenOnTheFieldThatDiffers(t *testing.T) {
	u := explore(t, dumps(t))
	u.sees("units[id=7].hp is 200 at ann and 199 at bob", "─ tick 20 ", "7 equal", "~   peer", "units[id=7].hp over time", "·≠").seesNo("Packets").seesNo("packets")
	u.keys("n").sees("─ tick 21 ").keys(",").keys(",").sees("─ tick 19 ", "units[id=7].hp over time").keys("N").sees("No more differences")
	u.keys(":t30\r").sees("─ tick 30 ", "2030", "2130").keys("N").sees("units[id=2].x over time").keys("F").sees("─ tick 25 ", "2125")
	u.keys("k").keys("F").sees("This never differs").keys("z").seesNo("equal").keys("hh").sees("≠   ► [id=2]")
}

func TestStateFitsAnyWindow(t *testing.T) {
	u := explore(t, dumps(t))
	for _, size := range [][2]int{{1, 1}, {12, 5}, {20, 30}, {200, 50}} {
		u.resize(size[0], size[1])
		u.keys("nGl\rgh].z").checkShape()
	}
}

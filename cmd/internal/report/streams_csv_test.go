package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

func TestStreamsCSV(t *testing.T) {
	series := func(player string, kind dissect.SampleKind, text string, frame int, ticks ...int64) desync.Series {
		parts := []dissect.Part{{Name: "left", Text: "0", Flag: true}, {Name: "fire", Text: "1", Flag: true}, {Name: "turn", Text: "-3"}}
		return desync.Series{Player: player, Kind: kind, Values: slices.Values(mapped(ticks, func(tick int64) desync.Value {
			return desync.Value{Tick: tick, Frame: frame, Text: text, Parts: func() []dissect.Part { return parts }}
		}))}
	}
	var out strings.Builder
	err := StreamsCSV(&out, []desync.Match{
		{Series: []desync.Series{series("0", dissect.Input, "0?", 90, 1)}},
		{Series: []desync.Series{
			series("b", dissect.State, "ff", 7, 2, 3),
			series("b", dissect.Input, "-5", 5, 1, 2),
			series("=a", dissect.Input, "01", 6, 2),
		}},
	})
	want := `tick,player,input,state,frame,time,parts,match
1,b,-5,,5,T,"fire, turn=-3",1
2,'=a,01,,6,T,"fire, turn=-3",1
2,b,-5,ff,5,T,"fire, turn=-3",1
3,b,,ff,7,T,,1
1,0,0?,,90,T,"fire, turn=-3",2
`
	if got := strings.ReplaceAll(out.String(), "1970-01-01T00:00:00.000000000Z", "T"); got != want || err != nil {
		t.Errorf("got %v\n%swant\n%s", err, got, want)
	}
}

func TestNoFormulaReachesACell(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "@SUM(A1)": "'@SUM(A1)", "a; +A1": "a;' +A1", "-2+3": "'-2+3", "a;=B1": "a;'=B1",
		"\t=1": `\t=1`, "\r=1": `\r=1`, "-2.5": "-2.5", "a=b": "a=b", "": "",
	} {
		if got := textCell(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

package analyze

import (
	"testing"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

func TestAlertsCiteThePieceThatHoldsAFrame(t *testing.T) {
	pieces := map[string]capture.Pieces{"a": {{Name: "a"}, {Name: "a1", Before: 100}}, "b": {{Name: "b"}, {Name: "b1", Before: 10}}}
	alert := dissect.Alert{
		Place: dissect.Place{Flow: &dissect.Flow{Source: "a", Pieces: pieces["a"]}, Frame: 120},
		Text:  "frame 110, frame 90, frame 15 of b and frame 150 of c",
	}
	(&Analysis{options: Options{Pieces: pieces}}).citeFiles(&alert)
	if want := "frame 10, frame 90 of a, frame 5 of b1 and frame 150 of c"; alert.Text != want {
		t.Error(alert.Text)
	}
}

package desync_test

import (
	"testing"

	"github.com/tickshark/tickshark/dissect/desync"
)

func TestSentencesCiteThePieceThatHoldsAFrame(t *testing.T) {
	rotations := desync.Rotations{"a.pcap": {{Name: "a.pcap"}, {Name: "a.pcap1", Before: 100}}}
	got := rotations.Text("frame 100 of a.pcap, frame 150 of b.pcap, frame 150 of a.pcapng and frame 150 of a.pcap.")
	if want := "frame 100 of a.pcap, frame 150 of b.pcap, frame 150 of a.pcapng and frame 50 of a.pcap1."; got != want {
		t.Error(got)
	}
}

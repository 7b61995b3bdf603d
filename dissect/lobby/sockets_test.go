package lobby_test

import (
	"testing"

	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

func TestAHostMayAnswerFromAnotherSocket(t *testing.T) {
	found := prototest.Run(t, analyze.Options{}, prototest.Sample(t, "faults/lobby-two-sockets.pcap"))
	if bob := hostNamed(found, "bob"); len(found.Summaries[0].Roster) != 2 || bob.State != "left" || bob.RoundTrip == 0 {
		t.Errorf("the roster is %+v", found.Summaries[0].Roster)
	}
}

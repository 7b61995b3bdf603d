package board_test

import (
	"testing"

	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

func TestAServerThatUsesASpareBitIsRecognised(t *testing.T) {
	found := prototest.Run(t, analyze.Options{}, prototest.Sample(t, "faults/board-spare-bit.pcap"))
	if len(found.Messages) != 10 || found.Codes()["board.stray-bits"] == 0 {
		t.Errorf("%d frames, and the alerts %v", len(found.Messages), found.Codes())
	}
}

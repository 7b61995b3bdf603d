package tui

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tickshark/tickshark/capture"
)

func TestSavedEvidenceKeepsItsPeersApart(t *testing.T) {
	packets := slices.Values([]*capture.Packet{{Frame: 1, Data: []byte("x")}, {Frame: 2, Data: []byte("x"), Peer: 1}})
	path := filepath.Join(t.TempDir(), "held.pcapng")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := (&saving{studied: packets, packets: packets}).write(file, path); err != nil {
		t.Fatal(err)
	}
	saved, err := capture.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer saved.Close()
	for want := range packets {
		var got capture.Packet
		if err := saved.Next(&got); err != nil || got.Peer != want.Peer {
			t.Errorf("frame %d is of peer %d: %v", want.Frame, got.Peer, err)
		}
	}
}

package recording

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/tickshark/tickshark/capture"
)

func TestQueueKeepsWhatItAcceptedInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	q := newQueue(4 * batchBytes)
	var accepted []capture.Packet
	refused := 0
	takeOne := func() {
		var p capture.Packet
		if err := q.take(&p); err != nil || p.Frame != accepted[0].Frame || !bytes.Equal(p.Data, accepted[0].Data) {
			t.Fatalf("got frame %d and %v, want frame %d as it was put", p.Frame, err, accepted[0].Frame)
		}
		accepted = accepted[1:]
	}
	for frame := range 3000 {
		p := capture.Packet{Frame: frame, Data: bytes.Repeat([]byte{byte(frame)}, random.IntN(20_000))}
		if q.put(&p) {
			accepted = append(accepted, p)
		} else {
			refused++
		}
		for len(accepted) > 0 && random.IntN(5) < 2 {
			takeOne()
		}
	}
	for q.end(); len(accepted) > 0; {
		takeOne()
	}
	if err := q.take(&capture.Packet{}); !errors.Is(err, io.EOF) || refused == 0 {
		t.Errorf("it ended with %v, and had refused %d", err, refused)
	}
}

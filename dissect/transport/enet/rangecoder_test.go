package enet

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"io"
	"os"
	"strings"
	"testing"
)

// vectors returns the pairs of compressed and expanded bytes that ENet 1.3.17 made.
func vectors(t testing.TB) (pairs [][2][]byte) {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	packed, err := os.ReadFile("../../../fixtures/captures/tug/enet-range-vectors.tsv.gz")
	check(err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	check(err)
	text, err := io.ReadAll(r)
	check(err)
	for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
		var pair [2][]byte
		for i, cell := range strings.Split(line, "\t")[1:] {
			pair[i], err = hex.DecodeString(cell)
			check(err)
		}
		pairs = append(pairs, pair)
	}
	return pairs
}

func TestTheLibrarysOutputExpands(t *testing.T) {
	e := new(expander)
	for i, pair := range vectors(t) {
		if got, ok := e.expand(pair[0], maxBody); !ok || !bytes.Equal(got, pair[1]) {
			t.Errorf("vector %d: got %d bytes and %v, want %d others", i+1, len(got), ok, len(pair[1]))
		}
	}
}

func FuzzExpand(f *testing.F) {
	for _, pair := range vectors(f) {
		f.Add(pair[0])
	}
	e := new(expander)
	f.Fuzz(func(t *testing.T, compressed []byte) {
		got, ok := e.expand(compressed, maxBody)
		if want, wantOK := new(expander).expand(compressed, maxBody); ok != wantOK || !bytes.Equal(got, want) {
			t.Error("an earlier datagram changes the result")
		}
	})
}

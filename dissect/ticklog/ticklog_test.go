package ticklog

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
)

func TestRecordsComeAsTheyArrive(t *testing.T) {
	from, to := io.Pipe()
	lines := []string{"starting\n{\"tick\": 1, \"crc\": 5}\n", "{\"tick\": 2, ", "\"crc\": 6}\n"}
	write := func(texts ...string) {
		go func() {
			for _, text := range texts {
				_, _ = io.WriteString(to, text)
			}
		}()
	}
	write(lines[0])
	r, err := NewReader(from, &Options{})
	if err != nil {
		t.Fatal(err)
	}
	var h Head
	if err := r.Next(&h); err != nil || h.Tick != 1 || h.Row != 2 {
		t.Fatal(h, err)
	}
	write(lines[1:]...)
	if err := r.Next(&h); err != nil || h.Tick != 2 {
		t.Fatal(h, err)
	}
	records, err := r.parse(nil, []byte(strings.Join(lines, "")[h.Offset:h.End]), h.Row, false)
	if err != nil || len(records) != 1 || records[0].Checksums[0].Text != "6" {
		t.Error(records, err)
	}
}

// endless repeats a text.
type endless []byte

func (e endless) Read(buffer []byte) (int, error) {
	if len(buffer) < len(e) {
		return copy(buffer, e), nil
	}
	return copy(buffer, bytes.Repeat(e, len(buffer)/len(e))), nil
}

func TestLimitsHoldWhileReading(t *testing.T) {
	for text, want := range map[string]string{",": "row 3: a line or an object is longer than 64 MB", "\n": "5,000,000 lines in a row"} {
		r, err := NewReader(io.MultiReader(strings.NewReader("tick,crc\n1,aa\n"), endless(text)), &Options{})
		for err == nil {
			err = r.Next(new(Head))
		}
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestColumnsKeepAnyNumber(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var c column
	var want []int64
	for i := range 65*blockSize + 7 {
		want = append(want, int64(random.Uint64()>>(i/blockSize))-5)
		c.add(want[i])
	}
	for i, n := range want {
		if c.at(i) != n {
			t.Fatalf("number %d is %d, want %d", i, c.at(i), n)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, text := range []string{"tick,crc\n1,\"a\nb\"\n2,c", "x {\"f\":{\"tick\":1,'a':[2]}}\n", "S {\n frame: 1,\n}\n", "[1] frame 2 crc: aa {b: 1}\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := NewReader(iotest.HalfReader(strings.NewReader(text)), &Options{})
		for h := new(Head); err == nil; {
			if err = r.Next(h); err == nil {
				_, _ = r.parse(nil, []byte(text[h.Offset:h.End]), h.Row, false)
			}
		}
		if r != nil && errors.Is(err, io.EOF) && r.offset != int64(len(text)) {
			t.Errorf("it read %d bytes of %d", r.offset, len(text))
		}
	})
}

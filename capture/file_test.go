package capture

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

func expectDamage(t *testing.T, err error, reason string) {
	t.Helper()
	if damage, ok := errors.AsType[*DamageError](err); !ok || !strings.Contains(damage.Error(), reason) {
		t.Fatalf("got %v, want damage with %q", err, reason)
	}
}

func TestWhatIsNoCaptureIsNamed(t *testing.T) {
	for name, content := range map[string][]byte{
		"empty":        nil,
		"short":        []byte("1\n"),
		"log":          []byte("tick,player,input\n1,0,4\n"),
		"blank lines":  []byte("\n\r\r\ntick,player,input\n"),
		"half header":  sample(t, "eth.pcap")[:10],
		"zipped log":   compressed(t, "gzip", strings.NewReader("tick,player,input\n")),
		"broken gzip":  []byte("\x1f\x8bnot really gzip"),
		"greedy zstd":  []byte("\x28\xb5\x2f\xfd\x00\xf0\x09\x00\x00x"),
		"pcapng 2.0":   slices.Replace(sample(t, "eth.pcapng"), 12, 13, 2),
		"half section": sample(t, "eth.pcapng")[:20],
	} {
		path := filepath.Join(t.TempDir(), name)
		check(t, os.WriteFile(path, content, 0o600))
		if _, err := Open(path); !errors.Is(err, ErrNotCapture) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent")} {
		if _, err := Open(path); err == nil || errors.Is(err, ErrNotCapture) || strings.Count(err.Error(), path) != 1 {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestEveryCutKeepsWhatCameBefore(t *testing.T) {
	for name, cleanEnds := range map[string]int{"eth.pcap": 24, "eth.pcapng": 25, "eth.pcap.gz": 0} {
		file := sample(t, name)
		whole := must(readBytes(file))(t)
		clean, most := 0, 0
		for size := range len(file) {
			packets, err := readBytes(file[:size])
			switch {
			case err == nil:
				clean++
			case !errors.Is(err, ErrNotCapture):
				expectDamage(t, err, "cut short")
			}
			if n := len(packets); n < most || n > 0 && !bytes.Equal(packets[n-1].Data, whole[n-1].Data) {
				t.Fatalf("%s cut at %d gives %d packets, after %d", name, size, n, most)
			}
			most = len(packets)
		}
		if clean != cleanEnds || most < len(whole)-1 {
			t.Errorf("%s: %d cuts read as a clean end, want %d; the last gave %d packets", name, clean, cleanEnds, most)
		}
	}
}

func words(values ...uint32) (b []byte) {
	for _, v := range values {
		b = le.AppendUint32(b, v)
	}
	return b
}

func TestBadRecordsEndTheFileCheaply(t *testing.T) {
	const huge = math.MaxUint32 - 15
	for _, c := range []struct {
		file   string
		tail   []byte
		reason string
	}{
		{"eth.pcap", words(1, 1, huge, huge), "claims 4294967280 bytes"},
		{"eth.pcap", make([]byte, 4096), "zeros"},
		{"eth.pcapng", make([]byte, 4096), "claims 0 bytes"},
		{"eth.pcapng", words(packetBlock, huge, 0), "claims 4294967280 bytes"},
		{"eth.pcapng", words(packetBlock, 32, 0, 0, 0, huge, huge, 32), "claims 4294967280 bytes"},
		{"eth.pcapng", words(packetBlock, 32, 7, 0, 0, 0, 0, 32), "interface 7"},
		{"eth.pcapng", words(packetBlock, 32, 0, 0, 0, 0, 0, 36), "36 at its end"},
		{"eth.pcapng", words(packetBlock, 12, 12), "too short"},
		{"eth.pcapng", bytes.Repeat(words(interfaceBlock, 20, 1, huge, 20), maxInterfaces), "more than 4096 interfaces"},
	} {
		file, before := append(sample(t, c.file), c.tail...), memory().TotalAlloc
		packets, err := readBytes(file)
		expectDamage(t, err, c.reason)
		if used := memory().TotalAlloc - before; len(packets) != 24 || used > 2<<20 {
			t.Errorf("%s: %d packets, %d bytes allocated", c.reason, len(packets), used)
		}
	}
}

func TestRarePcapngBlocks(t *testing.T) {
	packets := must(readBytes(slices.Concat(sample(t, "eth.pcapng"),
		words(customBlock, 16, 1, 16),
		words(0x7777, 12, 12),
		words(simplePacketBlock, 20, 3, 0x636261, 20),
		words(obsoletePacketBlock, 36, 5<<16, 0, 7, 1, 9, 'x', 36),
	)))(t)
	want := []Packet{
		{Frame: 26, Time: packets[23].Time, Link: linkEthernet, Length: 3, Data: []byte("abc")},
		{Frame: 27, Time: 7000, Link: linkEthernet, Length: 9, Data: []byte("x")},
	}
	if diff := cmp.Diff(want, packets[24:]); diff != "" {
		t.Error(diff)
	}
}

func compressed(t testing.TB, method string, r io.Reader) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	switch method {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "zstd":
		w = must(zstd.NewWriter(&out))(t)
	default:
		w = lz4.NewWriter(&out)
	}
	must(io.Copy(struct{ io.Writer }{w}, r))(t)
	check(t, w.Close())
	return out.Bytes()
}

func TestDecompressionBombsTakeLittleMemory(t *testing.T) {
	const records = 1024
	record := append(words(1, 1, 1<<16, 1<<16), make([]byte, 1<<16)...)
	for _, method := range []string{"gzip", "zstd", "lz4"} {
		parts := []io.Reader{bytes.NewReader(sample(t, "eth.pcap")[:pcapFileHeader])}
		for range records {
			parts = append(parts, bytes.NewReader(record))
		}
		file := compressed(t, method, io.MultiReader(parts...))
		before := memory().TotalAlloc
		source := must(NewReader(bytes.NewReader(file)))(t)
		var p Packet
		count := 0
		for source.Next(&p) == nil {
			count++
		}
		if used := memory().TotalAlloc - before; count != records || used > 32<<20 {
			t.Errorf("%s: %d packets, %d bytes allocated", method, count, used)
		}
	}
}

func TestJoinedCompressedFiles(t *testing.T) {
	for _, name := range []string{"eth.pcapng.gz", "eth.pcapng.zst", "eth.pcapng.lz4"} {
		if packets, err := readBytes(bytes.Repeat(sample(t, name), 2)); err != nil || len(packets) != 48 {
			t.Errorf("%s twice: %d packets, %v", name, len(packets), err)
		}
	}
}

func TestDamagedCompressionIsToldFromAFailingDisk(t *testing.T) {
	file := sample(t, "eth.pcap.gz")
	file[len(file)-6]++ // in the checksum
	_, err := readBytes(file)
	expectDamage(t, err, "compressed data is damaged")

	failure := errors.New("input/output error")
	source := must(NewReader(io.MultiReader(bytes.NewReader(sample(t, "eth.pcap")), iotest.ErrReader(failure))))(t)
	if packets, err := readAll(source); !errors.Is(err, failure) || len(packets) != 24 {
		t.Errorf("%d packets, %v", len(packets), err)
	}
}

func TestReadsOfOneByte(t *testing.T) {
	file := sample(t, "sections-mixed.pcapng")
	source := must(NewReader(iotest.DataErrReader(iotest.OneByteReader(bytes.NewReader(file)))))(t)
	if diff := cmp.Diff(must(readBytes(file))(t), must(readAll(source))(t)); diff != "" {
		t.Error(diff)
	}
}

func TestPipeThatIsStillBeingWritten(t *testing.T) {
	for _, name := range []string{"eth.pcap", "eth.pcapng"} {
		file := sample(t, name)
		want := must(readBytes(file))(t)
		r, w, err := os.Pipe()
		check(t, err)
		must(w.Write(file[:len(file)-5]))(t)
		source := must(NewReader(r))(t)
		var p Packet
		readUpTo := func(frame int) {
			for p.Frame < frame {
				if err := source.Next(&p); !errors.Is(err, ErrIdle) {
					check(t, err)
				}
			}
		}
		readUpTo(23)
		if err := source.Next(&p); !errors.Is(err, ErrIdle) || p.Time != want[22].Time {
			t.Errorf("inside a record: %v at %v; time should stand still", err, p.Time)
		}
		must(w.Write(file[len(file)-5:]))(t)
		readUpTo(24)
		if diff := cmp.Diff(want[23], p); diff != "" {
			t.Error(diff)
		}
		if err := source.Next(&p); !errors.Is(err, ErrIdle) || p.Time != want[23].Time.Add(idleAfter) {
			t.Errorf("between records: %v at %v; time should pass", err, p.Time)
		}
		check(t, source.Close())
		if err := source.Next(&p); !errors.Is(err, io.EOF) {
			t.Errorf("after Close: %v", err)
		}
		check(t, errors.Join(w.Close(), r.Close()))
	}
}

func FuzzReader(f *testing.F) {
	for _, path := range samplePaths(f) {
		file := must(os.ReadFile(path))(f)
		f.Add(file[:min(len(file), 1600)])
	}
	f.Add([]byte("\x02\x00\x04\x00\x00\x00\x00\x00\x00\x00\x00\x000")) // a pcap that has lost its magic
	f.Fuzz(func(t *testing.T, file []byte) {
		source, err := NewReader(bytes.NewReader(file))
		if err != nil {
			if !errors.Is(err, ErrNotCapture) && !errors.Is(err, errForeign) {
				t.Fatalf("unexpected error %v", err)
			}
			return
		}
		var p Packet
		for last := 0; err == nil && last < 10_000; last = p.Frame {
			if err = source.Next(&p); err == nil && (p.Frame <= last || p.Time < 0 || p.Length < len(p.Data)) {
				t.Fatalf("after frame %d: %+v", last, p)
			}
		}
		if _, isDamage := errors.AsType[*DamageError](err); err != nil && !isDamage && !errors.Is(err, io.EOF) {
			t.Fatalf("unexpected error %v", err)
		}
	})
}

package transport_test

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

// BenchmarkCheck is for profiles. The targets are in cmd/internal/bench.
func BenchmarkCheck(b *testing.B) {
	for _, name := range []string{"enet-crc-range-fragment-altered/B", "kcp-message-sound/A", "ws-json-deflate-sound/A", "wss13-json-altered/B"} {
		folder, host, _ := strings.Cut(name, "/")
		r := load(b, tug(b)+"/"+folder, host)
		b.Run(folder, func(b *testing.B) {
			analysis := must(analyze.New(r.options))
			for b.Loop() {
				run := must(analysis.Capture(host))
				for i, p := range r.Packets {
					p.Frame = i + 1
					run.Packet(&p)
				}
				run.Close()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(r.Packets)), "ns/packet")
		})
	}
}

func TestOneLongFlowHoldsNoMoreThanAShortOne(t *testing.T) {
	const short = 2000
	for name, next := range map[string]func(i int) []step{
		"enet": func(i int) []step {
			n := uint16(1 + 3*i)
			return []step{reliable(n+2, "c"), half(n, 1, "b"), half(n, 0, "a"), acked(0, n).reply()}
		},
		"kcp": func(i int) []step {
			n := uint32(2 * i)
			return []step{push(n+1, 0, "b"), push(n, 1, "a"), due(n + 2)}
		},
	} {
		run := must(must(analyze.New(analyze.Options{})).Capture(name))
		var heaps []uint64
		for i, frame := 0, 0; i <= 10*short; i++ {
			for _, p := range play(next(i)...).Packets {
				frame++
				p.Frame, p.Time = frame, prototest.Epoch.Add(time.Duration(frame)*5*time.Millisecond)
				run.Packet(&p)
			}
			if i == short || i == 10*short {
				var stats runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&stats)
				heaps = append(heaps, stats.HeapAlloc)
			}
		}
		if messages := run.Summary().Messages[name]; heaps[1] > heaps[0]+128<<10 || messages < 10*short {
			t.Errorf("%s: the heap went from %d to %d bytes, over %d messages", name, heaps[0], heaps[1], messages)
		}
	}
}

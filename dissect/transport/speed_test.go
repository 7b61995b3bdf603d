package transport_test

import (
	"strings"
	"testing"

	"github.com/tickshark/tickshark/dissect/analyze"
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

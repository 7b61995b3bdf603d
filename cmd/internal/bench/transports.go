//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"
)

// recordings are captures in fixtures/captures/tug.
var recordings = []struct {
	title, file string
	hasKeys     bool
}{
	{title: "ENet", file: "enet-plain-bad-duplicate/B"},
	{title: "ENet, CRC and range coder", file: "enet-crc-range-fragment-altered/B"},
	{title: "KCP", file: "kcp-message-sound/A"},
	{title: "WebSocket", file: "ws-json-sound/A"},
	{title: "WebSocket, deflate", file: "ws-json-deflate-sound/A"},
	{title: "TLS 1.2, WebSocket, deflate", file: "wss12-msgpack-deflate-sound/A", hasKeys: true},
	{title: "TLS 1.3, WebSocket", file: "wss13-json-altered/B", hasKeys: true},
}

// transports measures check beside tshark on each transport, and on ten times the length.
func (b *bench) transports(ctx context.Context) error {
	const size, maxShare, maxGrowth = 30e6, 0.1, 1.25
	printHeadings("Transport", "Packets", "`check`", "`tshark -nr`", "Share", "Peak memory", "At ten times the length", "")
	short, long := filepath.Join(b.dir, "transport.pcap"), filepath.Join(b.dir, "transport-long.pcap")
	defer os.Remove(long)
	for _, r := range recordings {
		file := filepath.Join(b.checkout, "fixtures", "captures", "tug", r.file)
		packets, err := repeat(file+".pcap.gz", short, size)
		if err != nil {
			return err
		}
		if _, err := repeat(file+".pcap.gz", long, 10*size); err != nil {
			return err
		}
		check, tshark := []string{b.tickshark, "check"}, []string{"tshark", "-nr", short}
		if r.hasKeys {
			check, tshark = append(check, "--keylog", file+".keylog"), append(tshark, "-o", "tls.keylog_file:"+file+".keylog")
		}
		costs, err := b.measure(ctx, b.runs, slices.Concat(check, []string{short}), slices.Concat(check, []string{long}))
		if err != nil {
			return err
		}
		theirs, share, isMet := "", "", costs[1].peak <= maxGrowth*costs[0].peak
		if c, err := b.runOnce(ctx, tshark); err == nil {
			theirs, share, isMet = c.cpuText(), fmt.Sprintf("%.1f%%", 100*costs[0].times(c)), isMet && costs[0].times(c) <= maxShare
		} else if !errors.Is(err, exec.ErrNotFound) {
			return err
		}
		printRow(r.title, humanize.Comma(int64(packets)), costs[0].cpuText(), theirs, share, costs[0].peakText(), costs[1].peakText(), outcome(isMet))
	}
	return nil
}

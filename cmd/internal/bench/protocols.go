//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/cmd/internal/outfile"
)

const (
	describedLockstep = "docs/examples/lockstep.yaml"
	// repeatedSize is about how many bytes of packets each sample is repeated to.
	repeatedSize = 50e6
)

// samples are captures in fixtures/captures, all over IPv4.
var samples = []struct{ title, file, description string }{
	{title: "lockstep", file: "core/lockstep-clean/a"},
	{title: "lobby", file: "core/lobby-roster/a"},
	{title: "board, raw over UDP", file: "core/board-udp-raw/a"},
	{title: "board, run-length over TCP", file: "core/board-tcp-rle/a"},
	{title: "atlas, planar", file: "core/atlas-planar-base10/a"},
	{title: "atlas, Packed", file: "atlas/packed/capture"},
	{title: "atlas, XML", file: "atlas/xml/capture"},
	{title: "atlas, Bach", file: "atlas/bach/capture"},
	{title: "metaserver", file: "atlas/metaserver/capture"},
	{title: "doom", file: "doom/clean/alice"},
	{title: "ggpo", file: "ggpo/clean/A"},
	{title: "ggrs", file: "ggrs/two-local/B"},
	{title: "retroarch", file: "retroarch/host-watches/alice"},
	{title: "frozenbubble", file: "frozen-bubble/f-attacks/gina"},
	{title: "a described protocol", file: "own-protocol/skirmish-clean/a", description: "own-protocol/skirmish.yaml"},
}

// protocols measures each protocol on a sample capture that is played many times.
func (b *bench) protocols(ctx context.Context) error {
	printHeadings("Protocol", "Packets", "Messages", "`check`", "For each packet", "Peak memory", "`replay --format text`", "`tcpdump -nr`")
	fixtures := filepath.Join(b.checkout, "fixtures", "captures")
	for i, sample := range samples {
		file := filepath.Join(b.dir, fmt.Sprintf("sample-%d.pcap", i))
		packets, err := repeat(filepath.Join(fixtures, sample.file+".pcap.gz"), file, repeatedSize)
		if err != nil {
			return err
		}
		inputs := []string{file}
		if sample.description != "" {
			inputs = append(inputs, "--describe", filepath.Join(fixtures, sample.description))
		}
		check := slices.Concat([]string{b.tickshark, "check"}, inputs)
		costs, err := b.measure(ctx, b.runs, check, slices.Concat([]string{b.tickshark, "replay", "--format", "text"}, inputs))
		if err != nil {
			return err
		}
		dump, err := b.runOnce(ctx, []string{"tcpdump", "-nr", file})
		if err != nil {
			return err
		}
		messages, err := countMessages(ctx, check)
		if err != nil {
			return err
		}
		printRow(sample.title, humanize.Comma(int64(packets)), humanize.Comma(messages),
			costs[0].cpuText(), fmt.Sprintf("%.2f µs", costs[0].cpu.Seconds()*1e6/float64(packets)), costs[0].peakText(),
			costs[1].cpuText(), dump.cpuText())
	}
	return nil
}

func countMessages(ctx context.Context, check []string) (total int64, err error) {
	text, runErr := output(ctx, append(slices.Clip(check), "--format", "json")...) // status 1 is no failure
	var summary struct{ Messages map[string]int64 }
	if err := json.Unmarshal([]byte(text), &summary); err != nil {
		return 0, errors.Join(runErr, err)
	}
	for _, count := range summary.Messages {
		total += count
	}
	return total, nil
}

// repeat writes a capture again and again, each time later and between other
// hosts, until it holds about the total of bytes.
func repeat(from, to string, total int) (count int, err error) {
	var packets []capture.Packet
	_, err = forEach(from, func(n int, p *capture.Packet) error {
		packets = append(packets, *p)
		packets[n].Data = bytes.Clone(p.Data)
		return nil
	})
	if err != nil {
		return 0, err
	}
	period := packets[len(packets)-1].Time.Sub(packets[0].Time) + time.Second
	err = outfile.Output{Path: to, Force: true}.Write(context.Background(), func(file io.Writer) error {
		w := capture.NewPcapWriter(file)
		for round, size := 0, 0; size < total; round++ {
			for i := range packets {
				p := &packets[i]
				p.Time = p.Time.Add(period)
				moveHosts(p, uint16(round))
				if err := w.Write(p); err != nil {
					return err
				}
				count, size = count+1, size+len(p.Data)
			}
		}
		return w.Close()
	})
	return count, err
}

// moveHosts sets the middle two bytes of both IPv4 addresses, and leaves out the
// checksum that this makes wrong.
func moveHosts(p *capture.Packet, network uint16) {
	const source, destination, udpSum, tcpSum = 12, 16, 6, 16
	for _, header := range capture.Headers(p).Headers {
		switch header.Name {
		case "UDP":
			binary.BigEndian.PutUint16(p.Data[header.Start+udpSum:], 0)
		case "TCP":
			binary.BigEndian.PutUint16(p.Data[header.Start+tcpSum:], 0)
		case "IPv4":
			binary.BigEndian.PutUint16(p.Data[header.Start+source+1:], network)
			binary.BigEndian.PutUint16(p.Data[header.Start+destination+1:], network)
		}
	}
}

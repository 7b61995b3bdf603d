//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/cmd/internal/outfile"
	"github.com/tickshark/tickshark/fixtures/invented"
)

// infer measures it beside diff, on a short and a long match of an invented game.
func (b *bench) infer(ctx context.Context) error {
	const rate, short, long = 60, 10, 40 // ticks a second, and minutes
	game := invented.NewGame(1)
	game.Players, game.IsStream, game.Rate, game.SendEvery = 2, false, rate, 1
	description := filepath.Join(b.dir, "invented.yaml")
	printHeadings("Match", "`infer`", "`diff --describe`", "`diff`, with a guess")
	var ratio float64
	for _, minutes := range []int{short, long} {
		files, err := b.writeMatch(ctx, game.Play(minutes*60*rate, invented.Altered))
		if err != nil {
			return err
		}
		costs, err := b.measure(ctx, b.runs,
			slices.Concat([]string{b.tickshark, "infer", "--force", "-o", description}, files),
			slices.Concat([]string{b.tickshark, "diff", "--describe", description}, files),
			slices.Concat([]string{b.tickshark, "diff"}, files))
		if err != nil {
			return err
		}
		printRow(fmt.Sprint(minutes, " minutes"), costs[0].cpuText(), costs[1].cpuText(), costs[2].cpuText())
		if minutes == short {
			ratio = costs[0].times(costs[1])
		}
	}
	printHeadings("Target", "Measured", "")
	printRow("`infer` on ten minutes: under 5 times the CPU of `diff`", fmt.Sprintf("%.2f times", ratio), outcome(ratio < 5))
	return nil
}

func (b *bench) writeMatch(ctx context.Context, match invented.Match) (files []string, err error) {
	for i, packets := range match.Captures {
		files = append(files, filepath.Join(b.dir, fmt.Sprintf("invented-%d.pcap", i)))
		err := outfile.Output{Path: files[i], Force: true}.Write(ctx, func(file io.Writer) error {
			w := capture.NewPcapWriter(file)
			for i := range packets {
				if err := w.Write(&packets[i]); err != nil {
					return err
				}
			}
			return w.Close()
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

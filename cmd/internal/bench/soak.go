//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/dustin/go-humanize"
)

// soak measures diff on few and on many folders. They are links to ten
// simulated matches, of which one desyncs.
func (b *bench) soak(ctx context.Context) error {
	const matches, few, many = 10, 100, 1000
	root := filepath.Join(b.dir, "soak")
	if err := os.RemoveAll(root); err != nil {
		return err
	}
	args := []string{b.tickshark, "diff", "--format", "junit"}
	fixed := len(args)
	for i := range many {
		folder, cause := filepath.Join(root, strconv.Itoa(i)), "none"
		if i == 0 {
			cause = "state"
		}
		var err error
		if i < matches {
			_, err = output(ctx, b.tickshark, "simulate", "-o", folder, "--protocols", "lockstep", "--seed", strconv.Itoa(i+1), "--desync", cause)
		} else {
			err = os.Symlink(strconv.Itoa(i%matches), folder)
		}
		if err != nil {
			return err
		}
		args = append(args, folder)
	}
	costs, err := b.measure(ctx, b.runs, args[:fixed+few], args)
	if err != nil {
		return err
	}
	printHeadings("Job", "CPU", "Peak memory")
	for i, folders := range []int64{few, many} {
		printRow("`diff --format junit`, "+humanize.Comma(folders)+" folders", costs[i].cpuText(), costs[i].peakText())
	}
	cpu, peak := costs[1].times(costs[0]), costs[1].peak/costs[0].peak
	printHeadings("Target", "Measured", "")
	printRow("Ten times the folders: at most 11 times the CPU", fmt.Sprintf("%.2f times", cpu), outcome(cpu <= 11))
	printRow("Ten times the folders: at most 1.2 times the memory", fmt.Sprintf("%.2f times", peak), outcome(peak <= 1.2))
	return nil
}

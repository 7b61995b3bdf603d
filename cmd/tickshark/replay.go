package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickshark/tickshark/cmd/internal/console"
	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/report"
)

func newReplayCommand() *cobra.Command {
	var flags viewFlags
	var follows bool
	cmd := &cobra.Command{
		Use:   "replay FILE...",
		Short: "Decode captures, message by message",
		Long: `Replay decodes pcap or pcapng captures, plain or compressed; - is standard
input. It opens the TUI on a terminal, and otherwise prints a line for each
message and alert.

Several files are several peers' views of one match. They are merged in order
of time, allowing for the peers' clocks. NAME=PATH names one.`,
		Example: `  tickshark replay match.pcapng
  tickshark replay --format text -Y 'lockstep.word & 4' a.pcap b.pcap
  tickshark replay --format json match.pcapng | jq .fields
  tcpdump -U -w - udp | tickshark replay -`,
		Args: needs("a capture file, or - for standard input", 0),
		RunE: func(cmd *cobra.Command, files []string) error {
			j, err := flags.openLive(files, follows)
			if err != nil {
				return err
			}
			defer j.Close()
			if err := j.JoinPieces(); err != nil {
				return err
			}
			return flags.show(cmd.Context(), j)
		},
	}
	cmd.Flags().BoolVar(&follows, "follow", false, "go on reading files as they grow or rotate")
	flags.registerSpeed(cmd)
	flags.register(cmd)
	return cmd
}

// viewFlags are the flags of the commands that show messages as they come.
type viewFlags struct {
	analysisFlags
	format formatFlag
	filter filterFlag
	speed  speedFlag
	// unknown prints the payloads that no protocol claims, too.
	unknown bool
	welcome string // for the TUI
}

func (f *viewFlags) register(cmd *cobra.Command) {
	f.format.register(cmd, "(default: tui on a terminal, else text)", formatTUI, formatText, formatJSON)
	f.filter.register(cmd)
	cmd.Flags().BoolVar(&f.unknown, "unknown", false, "also print what no protocol claims, in hex")
	f.analysisFlags.register(cmd)
}

func (f *viewFlags) registerSpeed(cmd *cobra.Command) {
	cmd.Flags().Var(&f.speed, "speed", "play at `N` times real time (default: no waiting)")
}

func (f *viewFlags) wantsTUI() bool {
	return f.format.chosen == formatTUI || f.format.chosen == "" && console.IsTerminal(os.Stdout)
}

func (f *viewFlags) exploration() exploration {
	return exploration{Filter: string(f.filter), Speed: float64(f.speed), Welcome: f.welcome}
}

// sink returns what prints the job's messages to w.
func (f *viewFlags) sink(w io.Writer, palette report.Palette, j *job.Job) (job.Sink, error) {
	selected, err := f.filter.compile(j)
	if err != nil {
		return nil, err
	}
	j.Options.ShowUnknown = !f.wantsTUI() && (f.unknown || selected.ReachesUnknown())
	if f.format.chosen == formatJSON {
		paceCollector(j)
		return job.Filtered(report.NewJSONStream(w), selected), nil
	}
	var names []string
	for _, c := range j.Captures {
		names = append(names, c.Files()...)
	}
	return job.Filtered(report.NewTextStream(w, palette, names), selected), nil
}

// show explores or prints captures that were recorded earlier.
func (f *viewFlags) show(ctx context.Context, j *job.Job) error {
	sink, err := f.sink(os.Stdout, paletteOf(os.Stdout), j)
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	if f.wantsTUI() {
		return explore(ctx, j, f.exploration())
	}
	stopProgress := func() {}
	if console.IsFile(os.Stdout) { // a terminal or a pager shows the lines themselves
		stopProgress = stderr.Progress(j.Progress)
	}
	outcome, err := j.Play(ctx, sink, float64(f.speed))
	stopProgress()
	if err != nil {
		return err
	}
	if !j.Options.ShowUnknown {
		hintIfUnrecognised(outcome.Summaries)
	}
	return nil
}

// speedFlag is the value of --speed.
type speedFlag float64

func (f *speedFlag) String() string { return strconv.FormatFloat(float64(*f), 'g', -1, 64) }
func (f *speedFlag) Type() string   { return "float" }

func (f *speedFlag) Set(text string) error {
	const slowest, fastest = 1e-3, 1e9
	speed, err := strconv.ParseFloat(strings.TrimSuffix(text, "x"), 64)
	if inRange := speed == 0 || slowest <= speed && speed <= fastest; err != nil || !inRange {
		return errors.New("want a number from 0.001 up, such as 1 for real time, or 0 for no waiting")
	}
	*f = speedFlag(speed)
	return nil
}

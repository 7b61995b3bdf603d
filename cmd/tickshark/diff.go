package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/report"
	"github.com/tickshark/tickshark/cmd/internal/soak"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
)

type diffFlags struct {
	analysisFlags
	format      formatFlag
	filter      filterFlag
	takenAt     []string
	exhibits    exhibits
	minCoverage coverageFlag
	logs        logFlags
	follows     bool
}

func newDiffCommand() *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "diff FILE... | FOLDER...",
		Short: "Find the tick at which the peers of a match stopped agreeing",
		Long: `Diff compares what each peer sent, received and computed. Give it a capture
taken at each peer, their logs or state dumps, or both. The order of the files
does not matter, and neither do the peers' clocks or addresses.

Given folders, it takes each for one match, and groups their desyncs. With
--follow it compares while the match is played. NAME=PATH names a source.

Exit status: 0 the peers agree, 1 desync, 2 could not compare, 3 inconclusive.`,
		Example: `  tickshark diff a.pcap b.pcap
  tickshark diff --format tui a.pcap b.pcap
  tickshark diff --format html -w evidence.pcapng a.pcap b.pcap > report.html
  tickshark diff --describe mygame.yaml a.pcap b.pcap
  tickshark diff a.pcap b.pcap a-checksums.csv b-checksums.csv
  tickshark diff --pattern 'frame {tick}: crc {checksum}' a.log b.log
  tickshark diff --snapshot a-dump.txt b-dump.txt
  tickshark diff --follow ann=<(ssh ann tcpdump -U -w - udp) bob=bob.pcap
  tickshark diff --format junit soak/* > report.xml`,
		Args: needs("a capture or a log from each peer", 0),
		RunE: func(cmd *cobra.Command, files []string) error {
			if f.filter != "" && f.format.chosen != formatTUI {
				return usageError(cmd, errors.New("a verdict needs every packet, so diff takes -Y only with --format tui"))
			}
			j, err := f.newJob()
			if err != nil {
				return err
			}
			defer j.Close()
			if j.LogOptions, err = f.logs.options(f.showSecrets); err != nil {
				return usageError(cmd, err)
			}
			if f.follows {
				return f.follow(cmd.Context(), j, files)
			}
			if f.isSoak(files) {
				return f.soak(cmd.Context(), j, files)
			}
			if err := f.openSources(j, files); err != nil {
				return err
			}
			if err := f.exhibits.check(j, f.format.chosen); err != nil {
				return err
			}
			if f.format.chosen == formatTUI {
				return f.explore(cmd.Context(), j)
			}
			return f.diff(cmd.Context(), j, f.minCoverage.least(f.takesFolders(files)))
		},
	}
	f.format.register(cmd, "(default: text)", formatText, formatJSON, formatHTML, formatTUI, formatJUnit)
	cmd.Flags().BoolVar(&f.follows, "follow", false, "read pipes and growing files as they come, and end at the first desync")
	f.minCoverage.register(cmd)
	f.logs.register(cmd)
	f.exhibits.register(cmd)
	cmd.Flags().StringArrayVar(&f.takenAt, "taken-at", nil, "say at which `host` a capture was taken: a.pcap=192.0.2.10")
	f.filter.register(cmd)
	f.register(cmd)
	return cmd
}

func (f *diffFlags) openPeers(j *job.Job, files []string) error {
	j.Options.KeepSamples = analyze.AllSamples
	if err := j.KeepPipes(files); err != nil {
		return err
	}
	if err := openEach(j, files); err != nil {
		return err
	}
	if err := j.JoinPieces(); err != nil {
		return err
	}
	for _, rule := range f.takenAt {
		if err := j.TakenAt(rule); err != nil {
			return fmt.Errorf("--taken-at: %w", err)
		}
	}
	return nil
}

func (f *diffFlags) explore(ctx context.Context, j *job.Job) error {
	if _, err := f.filter.compile(j); err != nil {
		return err
	}
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	complete := func(ctx context.Context, result *desync.Result) error {
		unknown := j.NewUnknown()
		if err := unknown.Gather(ctx); err != nil {
			return err
		}
		return f.addUnknown(ctx, j, unknown, result)
	}
	return explore(ctx, j, exploration{Filter: string(f.filter), Diff: true, Complete: complete})
}

func (f *diffFlags) diff(ctx context.Context, j *job.Job, minCoverage float64) error {
	result, summaries, err := f.compareAll(ctx, j)
	if err != nil {
		return err
	}
	return f.conclude(ctx, j, result, summaries, minCoverage)
}

// conclude writes the report and the evidence, and returns the exit status.
func (f *diffFlags) conclude(ctx context.Context, j *job.Job, result *desync.Result, summaries []analyze.Summary, minCoverage float64) error {
	result = soak.RequireCoverage(result, minCoverage)
	if err := unlessPipeClosed(f.write(os.Stdout, result, summaries)); err != nil {
		return err
	}
	if err := f.exhibits.write(ctx, j, result, summaries); err != nil {
		return err
	}
	return exitFor(result.Verdict)
}

func exitFor(verdict desync.Verdict) error {
	switch verdict {
	case desync.Desync:
		return exitFound
	case desync.Inconclusive:
		return exitInconclusive
	default:
		return nil
	}
}

func (f *diffFlags) write(w io.Writer, result *desync.Result, summaries []analyze.Summary) error {
	switch f.format.chosen {
	case formatJSON:
		return report.DiffJSON(w, result, summaries)
	case formatHTML:
		return report.DiffHTML(w, result, summaries, &f.exhibits.album)
	default:
		return report.DiffText(w, paletteOf(w), result, summaries)
	}
}

// compare runs a job that keeps its samples, behind a progress bar.
func compare(ctx context.Context, j *job.Job, observer analyze.Observer) (*desync.Result, []analyze.Summary, error) {
	result, summaries, err := compareQuietly(ctx, j, observer)
	hintIfUnrecognised(summaries)
	return result, summaries, err
}

func compareQuietly(ctx context.Context, j *job.Job, observer analyze.Observer) (*desync.Result, []analyze.Summary, error) {
	paceCollector(j)
	stopProgress := stderr.Progress(j.Progress)
	defer stopProgress()
	outcome, err := j.Run(ctx, observer)
	if err != nil {
		return nil, nil, err
	}
	return outcome.Analysis.Result(), outcome.Summaries, nil
}

func hintIfUnrecognised(summaries []analyze.Summary) {
	_ = report.Unrecognised(os.Stderr, paletteOf(os.Stderr), summaries) // there is nowhere to report a failure
}

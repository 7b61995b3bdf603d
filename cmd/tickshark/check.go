package main

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/tickshark/tickshark/cmd/internal/report"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
)

type checkFlags struct {
	analysisFlags
	format formatFlag
	filter filterFlag
}

func newCheckCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Sum up captures: flows, roster, latency and alerts",
		Long: `Check reads each capture and says what it holds: the flows and their protocols,
message counts, the roster, latency and alerts. With -Y it counts only the
messages and alerts that match.

Exit status: 0 no alert of severity error, 1 at least one, 2 an unreadable file.`,
		Example: `  tickshark check match.pcapng
  tickshark check --format json *.pcap | jq .alerts`,
		Args: needs("a capture file, or - for standard input", 0),
		RunE: func(cmd *cobra.Command, files []string) error { return f.check(cmd.Context(), files) },
	}
	f.format.register(cmd, "(default: text)", formatText, formatJSON)
	f.filter.register(cmd)
	f.register(cmd)
	return cmd
}

func (f *checkFlags) check(ctx context.Context, files []string) error {
	j, err := f.newJob()
	if err != nil {
		return err
	}
	defer j.Close()
	selected, err := f.filter.compile(j)
	if err != nil {
		return err
	}
	var status error
	for _, file := range files {
		if err := j.OpenCapture(file); err != nil {
			stderr.Say(err.Error()) // and go on, so that one bad file does not hide the others
			status = exitFailed
		}
	}
	if err := j.JoinPieces(); err != nil {
		return err
	}
	stopProgress := stderr.Progress(j.Progress)
	summaries, err := j.Summarise(ctx, selected)
	stopProgress()
	if err != nil {
		return err
	}
	if f.format.chosen == formatJSON {
		hintIfUnrecognised(summaries)
		err = report.CheckJSON(os.Stdout, summaries)
	} else {
		err = report.CheckText(os.Stdout, paletteOf(os.Stdout), summaries)
	}
	return cmp.Or(unlessPipeClosed(err), status, alertStatus(summaries))
}

func alertStatus(summaries []analyze.Summary) error {
	for _, s := range summaries {
		for _, group := range s.Alerts {
			if group.Severity == dissect.Error {
				return exitFound
			}
		}
	}
	return nil
}

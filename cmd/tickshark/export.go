package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/outfile"
	"github.com/tickshark/tickshark/cmd/internal/report"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
)

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write a capture's ticks as CSV, or its boards or terrain as pictures",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, errors.New("export needs to know what: streams, boards or terrain"))
		},
	}
	cmd.AddCommand(newExportStreamsCommand(), newExportBoardsCommand(), newExportTerrainCommand())
	return cmd
}

func newExportStreamsCommand() *cobra.Command {
	var flags analysisFlags
	var path string
	var force forceFlag
	cmd := &cobra.Command{
		Use:   "streams FILE...",
		Short: "Write each player's inputs and checksums as CSV",
		Long: `Streams writes a row for each tick of each player, as one capture shows it. The
columns are tick, player, input and state, then the frame and time at which the
value was seen, and the input's named parts. A ? stands for bits that the
capture cannot tell. diff reads the result as a log.`,
		Example: "  tickshark export streams a.pcap -o a.csv",
		Args:    needs("a capture, or its rotated pieces", 0),
		RunE: func(cmd *cobra.Command, files []string) error {
			j, err := flags.openOne(files)
			if err != nil {
				return err
			}
			defer j.Close()
			output := outfile.Output{
				Path: path, Inputs: j.Paths(), Force: bool(force), IsPrivate: flags.showSecrets,
				IsOwn: outfile.StartsWith(report.StreamsHeaders()...),
			}
			return exportStreams(cmd.Context(), j, output)
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", outfile.Stdout, "the `file` to write")
	force.register(cmd)
	flags.register(cmd)
	return cmd
}

func exportStreams(ctx context.Context, j *job.Job, output outfile.Output) error {
	if err := output.Check(); err != nil {
		return err
	}
	j.Options.KeepSamples = analyze.AllSamples
	result, _, err := compare(ctx, j, analyze.Observer{})
	if err != nil {
		return err
	}
	matches := slices.DeleteFunc(slices.Clone(result.Matches), func(m desync.Match) bool { return len(m.Series) == 0 })
	if len(matches) == 0 {
		return fmt.Errorf("%s holds no inputs or checksums to export; 'tickshark check' says what it holds", j.Captures[0].Name)
	}
	return writeOutput(ctx, output, func(w io.Writer) error { return report.StreamsCSV(w, matches) })
}

package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/tickshark/tickshark/cmd/internal/outfile"
)

// forceFlag is the value of --force.
type forceFlag bool

func (f *forceFlag) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar((*bool)(f), "force", false, "overwrite even what may be the only copy")
}

// writeOutput writes a file so that a signal leaves no part of it behind.
func writeOutput(ctx context.Context, output outfile.Output, fill func(io.Writer) error) error {
	if output.Path != outfile.Stdout { // there a signal must end a write that blocks
		var stop context.CancelFunc
		ctx, stop = untilInterrupted(ctx)
		defer stop()
	}
	return output.Write(ctx, fill)
}

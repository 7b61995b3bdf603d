package main

import (
	"errors"

	"github.com/spf13/cobra"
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
	cmd.AddCommand(newExportBoardsCommand(), newExportTerrainCommand())
	return cmd
}

package main

import (
	"bytes"

	"github.com/spf13/cobra"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/fixtures"
)

const demoWelcome = "Two players, north and south, each captured their side of this made-up match. " +
	"One of north's inputs was changed on its way, and tickshark has found which. Press e for the two packets that prove it."

func newDemoCommand() *cobra.Command {
	flags := viewFlags{welcome: demoWelcome}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Explore a built-in match that desyncs",
		Long: `Demo replays both peers' captures of a simulated match, with a lobby, lockstep
inputs, boards, terrain and one desync. It needs no files and no privileges.`,
		Example: `  tickshark demo
  tickshark demo --format text -Y alert`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			j, err := flags.newJob()
			if err != nil {
				return err
			}
			defer j.Close()
			for _, file := range fixtures.Demo() {
				c := job.Capture{Name: file.Name, Reopen: func() (capture.Source, error) { return capture.NewReader(bytes.NewReader(file.Data)) }}
				if c.Source, err = c.Reopen(); err != nil {
					return err
				}
				j.Add(c)
			}
			if flags.wantsTUI() && !cmd.Flags().Changed("speed") {
				flags.speed = 1 // the match plays by itself
			}
			return flags.show(cmd.Context(), j)
		},
	}
	flags.registerSpeed(cmd)
	flags.register(cmd)
	return cmd
}

package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/dissect/ticklog"
)

// logFlags say how to read logs.
type logFlags struct {
	roles, patterns, ignore []string
	snapshot                bool
}

func (f *logFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.roles, "role", nil, "give a log's `field` the role of tick, checksum, key, player or input: tick=sim_tick")
	flags.StringArrayVar(&f.patterns, "pattern", nil, "read the lines of a log that hold this `text`: 'frame {tick}: crc {checksum}'")
	flags.StringArrayVar(&f.ignore, "ignore", nil, "leave out a log's field of this `name`, or lines that contain it")
	flags.BoolVar(&f.snapshot, "snapshot", false, "take each file for one state, or each folder for a peer with a file a tick")
}

func (f *logFlags) options(showSecrets bool) (ticklog.Options, error) {
	options := ticklog.Options{Ignore: f.ignore, Snapshot: f.snapshot, ShowSecrets: showSecrets}
	for _, rule := range f.roles {
		if err := options.AddRole(rule); err != nil {
			return options, fmt.Errorf("--role: %w", err)
		}
	}
	for _, pattern := range f.patterns {
		if err := options.AddPattern(pattern); err != nil {
			return options, fmt.Errorf("--pattern %w", err)
		}
	}
	return options, nil
}

// openEach adds the files. One that is no source is passed over with a warning,
// as long as two others are left to compare.
func openEach(j *job.Job, files []string) error {
	var failures []error
	for _, file := range files {
		switch err := j.OpenPeer(file); {
		case errors.Is(err, ticklog.ErrNotLog):
			failures, j.Unread = append(failures, err), append(j.Unread, file)
		case err != nil:
			return err
		}
	}
	if len(failures) > 0 && len(j.Captures)+len(j.Logs) < 2 {
		return withCommand(failures[0], files)
	}
	if len(failures) > 0 {
		j.Warn(failures[0].Error() + "\nGiven alone, it gets a command that would read it.")
	}
	return nil
}

// withCommand adds a command that would work to the error of a log that needs flags.
func withCommand(err error, files []string) error {
	const mostFiles = 4
	var hint *ticklog.HintError
	if !errors.As(err, &hint) {
		return err
	}
	words := []string{"tickshark diff", hint.Flags}
	for _, file := range files[:min(len(files), mostFiles)] {
		words = append(words, ticklog.ShellWord(file))
	}
	if len(files) > mostFiles {
		words = append(words, "...")
	}
	return fmt.Errorf("%w\nTry: %s", err, strings.Join(words, " "))
}

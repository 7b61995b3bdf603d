package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickshark/tickshark/cmd/internal/console"
	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/report"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/filter"
	"github.com/tickshark/tickshark/dissect/transport/keylog"
)

// analysisFlags are the flags of every command that decodes packets.
type analysisFlags struct {
	decodeAs     []string
	settings     []string
	descriptions []string
	keyLogs      []string
	showSecrets  bool
}

func (f *analysisFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVarP(&f.decodeAs, "decode-as", "d", nil, "decode a port by a `rule`: udp:7471=lockstep")
	flags.StringArrayVar(&f.settings, "set", nil, "change a `setting`: board.encoding=raw")
	f.registerDescribe(cmd)
	f.registerKeyLog(cmd)
	flags.BoolVar(&f.showSecrets, "show-secrets", false, "do not mask passwords, tokens and other secrets")
	complete(cmd, "set", settingCompletions()...)
}

func (f *analysisFlags) registerDescribe(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.descriptions, "describe", nil, "add the protocol that a YAML `file` describes")
}

func (f *analysisFlags) registerKeyLog(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.keyLogs, "keylog", nil, "open TLS with the keys in an SSLKEYLOGFILE `file`")
}

func settingCompletions() []string {
	var completions []string
	for _, protocol := range analyze.Builtin() {
		for _, s := range protocol.Info().Settings {
			values := s.Choices
			if len(values) == 0 {
				values = []string{s.Default}
			}
			for _, value := range values {
				completions = append(completions, cobra.CompletionWithDesc(s.Name+"="+value, s.Help))
			}
		}
	}
	return completions
}

// newJob returns a job with no inputs yet.
func (f *analysisFlags) newJob() (*job.Job, error) {
	options := analyze.Options{DecodeAs: f.decodeAs, ShowSecrets: f.showSecrets, Settings: map[string]string{}}
	for _, setting := range f.settings {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, fmt.Errorf("--set %q: want NAME=VALUE; 'tickshark protocols' lists the settings", setting)
		}
		options.Settings[name] = value
	}
	var err error
	if options.Protocols, err = loadDescriptions(f.descriptions); err != nil {
		return nil, err
	}
	options.Keys = new(keylog.Log)
	for _, file := range f.keyLogs {
		if err := options.Keys.AddFile(file); err != nil {
			return nil, fmt.Errorf("--keylog: %w", err)
		}
	}
	j, err := job.New(options, stderr.Warn)
	if err != nil {
		return nil, err
	}
	for _, file := range f.keyLogs {
		j.Protect(file)
	}
	j.Descriptions = f.descriptions
	return j, nil
}

// open returns a job on capture files, with rotated ones joined. The caller closes it.
func (f *analysisFlags) open(files []string) (*job.Job, error) {
	j, err := f.newJob()
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if err := j.OpenCapture(file); err != nil {
			j.Close()
			return nil, err
		}
	}
	if err := j.JoinPieces(); err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

// openOne is open for the pieces of one capture.
func (f *analysisFlags) openOne(files []string) (*job.Job, error) {
	j, err := f.open(files)
	if err != nil || len(j.Captures) == 1 {
		return j, err
	}
	j.Close()
	return nil, fmt.Errorf("this takes one capture, and %s and %s are not rotated pieces of one, with none missing", j.Captures[0].Name, j.Captures[1].Name)
}

// filterFlag is the text of -Y.
type filterFlag string

func (f *filterFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP((*string)(f), "filter", "Y", "", "keep what matches, such as 'lockstep.word & 4'")
}

// compile returns nil if no filter was given.
func (f filterFlag) compile(j *job.Job) (*filter.Filter, error) {
	if f == "" {
		return nil, nil
	}
	compiled, err := filter.Compile(string(f), j.Protocols())
	if mistake, ok := errors.AsType[*filter.Error](err); ok {
		return nil, fmt.Errorf("filter: %w\n  %s\n  %*s", err, f, mistake.Column, "^")
	}
	return compiled, err
}

// format is a way to show results.
type format string

const (
	formatText  format = "text"
	formatJSON  format = "json"
	formatHTML  format = "html"
	formatJUnit format = "junit"
	formatTUI   format = "tui"
)

// formatFlag is the value of --format.
type formatFlag struct {
	chosen  format // empty unless given
	choices []string
}

func (f *formatFlag) register(cmd *cobra.Command, help string, choices ...format) {
	for _, choice := range choices {
		f.choices = append(f.choices, string(choice))
	}
	cmd.Flags().Var(f, "format", strings.Join(f.choices, ", ")+" "+help)
	complete(cmd, "format", f.choices...)
}

func (f *formatFlag) String() string { return string(f.chosen) }
func (f *formatFlag) Type() string   { return "string" }

func (f *formatFlag) Set(text string) error {
	text = strings.ToLower(text)
	if !slices.Contains(f.choices, text) {
		return fmt.Errorf("want one of %s", strings.Join(f.choices, ", "))
	}
	f.chosen = format(text)
	return nil
}

// complete offers fixed values for a flag in the shell.
func complete(cmd *cobra.Command, flag string, values ...string) {
	// It fails only for a flag that does not exist.
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

func paletteOf(w io.Writer) report.Palette { return report.Palette(console.HasColour(w)) }

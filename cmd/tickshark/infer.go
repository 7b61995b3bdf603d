package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/outfile"
	"github.com/tickshark/tickshark/cmd/internal/report"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/describe"
	"github.com/tickshark/tickshark/dissect/infer"
)

type inferFlags struct {
	analysisFlags
	output string
	ports  []uint
	force  forceFlag
}

func newInferCommand() *cobra.Command {
	var f inferFlags
	cmd := &cobra.Command{
		Use:   "infer FILE...",
		Short: "Write a first description of a game's protocol, from captures",
		Long: `Infer finds the flows that look most like a game, and writes a description of
their layout for --describe. A comment on each field gives the evidence. A field
gets a role (tick, input, checksum) only where the captures support it.

One capture will do. It should hold half a minute of play in which the players
press keys. The built-in games are left out, so that it works on them too.`,
		Example: `  tickshark infer a.pcap b.pcap -o game.yaml
  tickshark diff --describe game.yaml a.pcap b.pcap`,
		Args: needs("a capture of the game", 0),
		RunE: func(cmd *cobra.Command, files []string) error { return f.infer(cmd.Context(), files) },
	}
	cmd.Flags().StringVarP(&f.output, "output", "o", outfile.Stdout, "the YAML `file` to write; its name is the protocol's")
	cmd.Flags().UintSliceVar(&f.ports, "port", nil, "look only at the flows on this `port`")
	f.registerKeyLog(cmd)
	f.force.register(cmd)
	return cmd
}

func (f *inferFlags) infer(ctx context.Context, files []string) error {
	j, err := f.open(files)
	if err != nil {
		return err
	}
	defer j.Close()
	output := outfile.Output{Path: f.output, Inputs: j.Paths(), Force: bool(f.force)}
	if err := output.Check(); err != nil {
		return err
	}
	layout, err := f.inferLayout(ctx, j)
	if err != nil {
		return err
	}
	err = writeOutput(ctx, output, func(w io.Writer) error {
		_, err := w.Write(layout.Description)
		return err
	})
	if err != nil || f.output == outfile.Stdout {
		return unlessPipeClosed(err)
	}
	return report.Layout(os.Stderr, paletteOf(os.Stderr), layout, f.output, f.sourceArguments(files))
}

func (f *inferFlags) inferLayout(ctx context.Context, j *job.Job) (*infer.Layout, error) {
	var sample infer.Sample
	j.Options.OnlyLayers = true
	stopProgress := stderr.Progress(j.Progress)
	outcome, err := j.Run(ctx, analyze.Observer{Unclaimed: func(p *dissect.Packet) {
		if len(f.ports) == 0 || slices.Contains(f.ports, uint(p.Src().Port())) || slices.Contains(f.ports, uint(p.Dst().Port())) {
			sample.Add(p)
		}
	}})
	stopProgress()
	if err != nil {
		return nil, err
	}
	layout, err := sample.Infer(protocolName(f.output))
	if errors.Is(err, infer.ErrTooLittle) {
		return nil, fmt.Errorf("%w%s", err, whyTooLittle(f.ports, outcome.Summaries))
	}
	return layout, err
}

func whyTooLittle(ports []uint, summaries []analyze.Summary) string {
	for _, s := range summaries {
		if len(s.Busiest) > 0 && len(s.Busiest[0].Facts) > 0 {
			return "; the busiest is " + strings.Join(s.Busiest[0].Facts, ", ")
		}
	}
	if len(ports) > 0 {
		return " on that port; 'tickshark check' lists the flows"
	}
	return ""
}

// protocolName names a protocol after its file, if that name can be used and
// would not replace the transport under it.
func protocolName(path string) string {
	name, _, _ := strings.Cut(strings.ToLower(filepath.Base(path)), ".")
	name = strings.ReplaceAll(name, "-", "_")
	_, err := describe.Parse(path, fmt.Appendf(nil, "{protocol: %s, fields: {x: u8}}", name))
	isLayer := slices.ContainsFunc(analyze.Builtin(), func(p dissect.Protocol) bool { return p.Info().Name == name && p.Info().Carries })
	if err != nil || isLayer || !plainName.MatchString(name) {
		return "game"
	}
	return name
}

var plainName = regexp.MustCompile(`^[a-z]\w*$`)

// sourceArguments returns what a later command needs to read the same captures.
func (f *analysisFlags) sourceArguments(files []string) (args []string) {
	for _, path := range f.keyLogs {
		args = append(args, "--keylog", path)
	}
	return append(args, files...)
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/cmd/internal/console"
	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/outfile"
	"github.com/tickshark/tickshark/cmd/internal/report"
)

type sniffFlags struct {
	viewFlags
	iface    string
	file     string
	ports    []uint
	hosts    []string
	count    int
	duration time.Duration
}

func newSniffCommand() *cobra.Command {
	var f sniffFlags
	cmd := &cobra.Command{
		Use:   "sniff -i IFACE",
		Short: "Decode live traffic, and save it",
		Long: `Sniff decodes the packets of an interface as they pass, and sends nothing. It
opens the TUI on a terminal, and otherwise prints a line for each message and
alert. Ctrl-C ends it with a complete file and the kernel's drop count.

--port and --host choose what is captured and saved; -Y only what is shown.`,
		Example: `  tickshark sniff -i eth0 -w match.pcapng
  tickshark sniff -i any --port 7471 --duration 5m --format text -Y alert`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := f.listenOptions()
			if err != nil {
				return usageError(cmd, err)
			}
			return f.sniff(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.iface, "interface", "i", "", "the `name` that 'tickshark interfaces' lists")
	flags.StringVarP(&f.file, "write", "w", "", "also save to a `file`: pcapng, or pcap if named *.pcap")
	flags.UintSliceVar(&f.ports, "port", nil, "capture only these `ports`")
	flags.Lookup("port").DefValue = ""
	flags.StringSliceVar(&f.hosts, "host", nil, "capture only these IP `addresses`")
	flags.IntVarP(&f.count, "count", "c", 0, "stop after `N` packets")
	flags.DurationVar(&f.duration, "duration", 0, "stop after this `time`, such as 30s")
	f.register(cmd)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("interface", completeInterface))
	return cmd
}

func (f *sniffFlags) listenOptions() (options capture.ListenOptions, err error) {
	switch {
	case f.iface == "":
		return options, errors.New("sniff needs -i IFACE; 'tickshark interfaces' lists them")
	case f.count < 0 || f.duration < 0:
		return options, errors.New("--count and --duration cannot be negative")
	case f.file == outfile.Stdout && (f.format.chosen != "" || console.IsTerminal(os.Stdout)):
		return options, errors.New("-w - needs standard output for the capture alone: redirect it, and give no --format")
	}
	for _, port := range f.ports {
		if port == 0 || port > math.MaxUint16 {
			return options, fmt.Errorf("--port %d: want a number from 1 to 65535", port)
		}
		options.Ports = append(options.Ports, uint16(port))
	}
	for _, host := range f.hosts {
		address, err := netip.ParseAddr(host)
		if err != nil {
			return options, fmt.Errorf("--host %q: want an IP address", host)
		}
		options.Hosts = append(options.Hosts, address)
	}
	return options, nil
}

func (f *sniffFlags) sniff(ctx context.Context, options capture.ListenOptions) error {
	j, err := f.newJob()
	if err != nil {
		return err
	}
	var lines io.Writer = os.Stdout
	if f.file == outfile.Stdout {
		lines = io.Discard
	}
	sink, err := f.sink(lines, j)
	if err != nil {
		return err
	}
	interrupted, stop := untilInterrupted(ctx)
	defer stop()
	live, err := capture.Listen(f.iface, options)
	if err != nil {
		return err
	}
	defer live.Close()
	limited := job.Limit(live, f.count)
	if f.duration > 0 {
		limited.StopAt(time.Now().Add(f.duration))
	}
	source, finish, err := f.record(limited, j)
	if err != nil {
		return err
	}
	j.Add(job.Capture{Name: f.iface, Source: source})

	if f.wantsTUI() {
		err = explore(interrupted, j, f.exploration())
		err = cmp.Or(finish(), err)
		stderr.Say(report.Captured(f.iface, limited.Packets(), live.Status().Dropped))
		return err
	}
	stderr.Say("listening on " + f.iface + "; Ctrl-C ends it")
	context.AfterFunc(interrupted, func() { limited.StopAt(time.Now()) })
	outcome, err := j.Play(ctx, sink, 0)
	err = cmp.Or(finish(), err)
	if outcome != nil {
		_ = report.Totals(os.Stderr, paletteOf(os.Stderr), outcome.Summaries[0]) // there is nowhere to report a failure
	}
	return err
}

// record saves the source's packets if -w asks for that, until finish is called.
func (f *sniffFlags) record(source capture.Source, j *job.Job) (_ capture.Source, finish func() error, err error) {
	if f.file == "" {
		return source, func() error { return nil }, nil
	}
	file, err := outfile.Create(f.file, j.Paths()...)
	if err != nil {
		return nil, nil, err
	}
	newWriter := capture.NewWriter
	if strings.EqualFold(filepath.Ext(f.file), ".pcap") {
		newWriter = capture.NewPcapWriter
	}
	recorded, err := job.Record(source, f.iface, newWriter(file), file)
	if err != nil {
		return nil, nil, err
	}
	j.Protect(f.file)
	return recorded, recorded.Finish, nil
}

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
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/cmd/internal/console"
	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/outfile"
	"github.com/tickshark/tickshark/cmd/internal/recording"
	"github.com/tickshark/tickshark/cmd/internal/report"
)

type sniffFlags struct {
	viewFlags
	ifaces   []string
	file     string
	force    forceFlag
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
		Long: `Sniff decodes the packets of interfaces as they pass, and sends nothing. It
opens the TUI on a terminal, and otherwise prints a line for each message and
alert. Ctrl-C ends it with a complete file and the kernel's drop count.

--port and --host choose what is captured and saved; -Y only what is shown.
Saving goes on if the display is slow or closed, as under less or head, and
Ctrl-Z does not stop it.`,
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
	flags.StringSliceVarP(&f.ifaces, "interface", "i", nil, "listen on these `names` of 'tickshark interfaces'")
	flags.StringVarP(&f.file, "write", "w", "", "also save to a `file`: pcapng, or pcap if named *.pcap")
	f.force.register(cmd)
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
	case len(f.ifaces) == 0:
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

const notSuspended = "Still saving: a suspended sniff would lose packets. Ctrl-C ends it."

// sniffing is a live capture that is under way.
type sniffing struct {
	name      string
	limited   *job.Limited
	recording *recording.Recording // nil without -w
	// Neither of these can keep an interrupted sniff from ending.
	stderr  io.Writer
	notices *console.Console
}

func (f *sniffFlags) sniff(ctx context.Context, options capture.ListenOptions) error {
	j, err := f.newJob()
	if err != nil {
		return err
	}
	if f.file != "" && f.wantsTUI() && console.IsBackground(os.Stdout) {
		f.format.chosen = formatText // the TUI would have to wait for the terminal
	}
	interrupted, stop := untilInterrupted(ctx)
	defer stop()
	lines := console.Impatient(interrupted, os.Stdout)
	if f.file == outfile.Stdout {
		lines = io.Discard
	}
	sink, err := f.sink(lines, paletteOf(os.Stdout), j)
	if err != nil {
		return err
	}
	if err := f.check(j); err != nil {
		return err
	}
	live, err := capture.ListenOn(f.ifaces, options)
	if err != nil {
		return err
	}
	defer live.Close()
	s := &sniffing{name: strings.Join(live.Names(), "+"), limited: job.Limit(live, f.count)}
	s.stderr = console.Impatient(interrupted, os.Stderr)
	s.notices = console.New(s.stderr)
	j.Warn = s.notices.Warn
	if f.duration > 0 {
		s.limited.StopAt(time.Now().Add(f.duration))
	}
	context.AfterFunc(interrupted, s.stop)
	source := capture.Source(s.limited)
	how := f.exploration()
	if f.file != "" {
		how.NoSuspend = notSuspended
		console.NeverSuspend(func() {
			if !f.wantsTUI() {
				s.notices.Say(notSuspended)
			}
		})
		if s.recording, err = f.record(s.limited, live, j); err != nil {
			return err
		}
		source = s.recording
	}
	j.Add(job.Capture{Name: s.name, Source: source})
	if f.wantsTUI() {
		return s.finish(s.show(func() error { return explore(interrupted, j, how) }), nil)
	}
	s.notices.Say("listening on " + s.name + "; Ctrl-C ends it")
	var outcome *job.Outcome
	err = s.show(func() (err error) {
		outcome, err = j.Play(ctx, sink, 0)
		return err
	})
	return s.finish(err, outcome)
}

// check fails on what would end the run after its file has been created.
func (f *sniffFlags) check(j *job.Job) error {
	if f.wantsTUI() {
		if err := checkTerminal(); err != nil {
			return err
		}
	}
	if f.file == "" {
		return nil
	}
	return f.output(j).Check()
}

func (f *sniffFlags) output(j *job.Job) outfile.Output {
	return outfile.Output{Path: f.file, Inputs: j.Paths(), Force: bool(f.force), IsPrivate: true}
}

func (f *sniffFlags) record(source capture.Source, live *capture.Listener, j *job.Job) (*recording.Recording, error) {
	newWriter := capture.NewWriter
	if strings.EqualFold(filepath.Ext(f.file), ".pcap") {
		if !live.HasOneLinkType() {
			return nil, errors.New("these interfaces have different link types, which pcap cannot mix; end the name in .pcapng")
		}
		newWriter = capture.NewPcapWriter
	}
	file, err := f.output(j).Create()
	if err != nil {
		return nil, err
	}
	writer := newWriter(file)
	if err := cmp.Or(writer.Flush(), file.Publish()); err != nil {
		file.Discard()
		return nil, err
	}
	j.Protect(f.file)
	return recording.Start(source, live.Interface, writer, file), nil
}

func (s *sniffing) stop() { s.limited.StopAt(time.Now()) }

// show runs a display, and returns when the capture is over. A display that
// its user ends takes the recording with it. One that fails does not.
func (s *sniffing) show(display func() error) (err error) {
	defer func() {
		if crash := recover(); crash != nil {
			err = fmt.Errorf("the display crashed: %v\n\n%s", crash, debug.Stack())
		}
		if s.recording == nil {
			return
		}
		if err == nil {
			s.stop()
		} else if !s.limited.IsOver() && !s.recording.IsDone() {
			s.notices.Say("still saving, though nothing more can be shown (" + err.Error() + "); Ctrl-C ends it")
		}
		if saveErr := s.recording.Wait(); saveErr != nil {
			err = saveErr
		}
	}()
	return display()
}

// finish says what was captured. The outcome is nil if there is none to tell.
func (s *sniffing) finish(err error, outcome *job.Outcome) error {
	packets, dropped := s.limited.Packets(), s.limited.Status().Dropped
	if err == nil && s.recording != nil && s.recording.Skipped() > 0 {
		s.notices.Warn(fmt.Sprintf("the display fell behind and passed over %d packets; the file has them all", s.recording.Skipped()))
	}
	if err == nil && outcome != nil {
		summary := outcome.Summaries[0]
		summary.Packets = packets
		_ = report.Totals(s.stderr, paletteOf(os.Stderr), summary) // there is nowhere to report a failure
	} else {
		s.notices.Say(report.Captured(s.name, packets, dropped))
	}
	if errors.Is(err, console.ErrNotRead) {
		return nil
	}
	return err
}

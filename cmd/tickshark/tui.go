package main

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"runtime/debug"

	"golang.org/x/term"

	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/outfile"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/describe"
	"github.com/tickshark/tickshark/tui"
)

// gcPercent is low because nearly all of the TUI's heap is packets that stay,
// which the default would match with as much garbage.
const gcPercent = 10

// spareThreads let a key be read and answered while a filter and the collector
// keep every core busy. The system runs a thread that wakes sooner than Go would.
const spareThreads = 2

// exploration says how the TUI starts.
type exploration struct {
	Filter             string
	Speed              float64 // 0 for no pacing
	Diff               bool    // on the verdict
	Welcome, NoSuspend string
	// Follow, if set, reads the job's live sources, of which Inputs may be captures.
	Follow   tui.Follow
	Inputs   []tui.Input
	Complete tui.Complete
}

func checkTerminal() error {
	if !term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("--format tui needs a terminal on standard output; use --format text or json")
	}
	return nil
}

// explore opens the TUI on a job, until the user quits or ctx is done.
func explore(ctx context.Context, j *job.Job, how exploration) error {
	if err := checkTerminal(); err != nil {
		return err
	}
	config := tui.Config{
		Analysis: j.Options, Filter: how.Filter, Speed: how.Speed, OpenDiff: how.Diff, Complete: how.Complete,
		Welcome: how.Welcome, NoSuspend: how.NoSuspend,
		Prepare: func(analysis *analyze.Analysis) error {
			defer func() { j.Warn = func(string) {} }() // a reload would write them over the screen
			return j.ReadLogs(analysis)
		},
		Watch:  j.Descriptions,
		Reload: func() ([]dissect.Protocol, error) { return loadDescriptions(j.Descriptions) },
		Create: func(path string) (io.WriteCloser, error) {
			if path == outfile.Stdout {
				return nil, errors.New("standard output is this screen; name a file")
			}
			return outfile.Output{Path: path, Inputs: j.Paths(), IsPrivate: true}.Create()
		},
	}
	if how.Follow != nil {
		config.Follow, config.Inputs, config.IsStream, config.OpenDiff = how.Follow, how.Inputs, true, len(how.Inputs) == 0
	}
	for _, c := range j.Captures {
		config.Inputs = append(config.Inputs, tui.Input{Name: c.Name, Source: c.Source})
		config.IsStream = config.IsStream || c.Reopen == nil && c.Source.Status().Size == 0 && !how.Diff
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + spareThreads)
	verdict, err := tui.Run(ctx, config)
	if err != nil || !how.Diff {
		return err
	}
	return exitFor(verdict)
}

func loadDescriptions(paths []string) (protocols []dissect.Protocol, err error) {
	for _, path := range paths {
		protocol, err := describe.Load(path)
		if err != nil {
			return nil, err
		}
		protocols = append(protocols, protocol)
	}
	return protocols, nil
}

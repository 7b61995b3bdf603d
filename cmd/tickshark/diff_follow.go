package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/tickshark/tickshark/cmd/internal/console"
	"github.com/tickshark/tickshark/cmd/internal/follow"
	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/live"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/tui"
)

// followGCPercent is low because the heap is mostly the window of samples, which stays.
const followGCPercent = 20

// follow compares sources while they are being written. The job has no inputs.
func (f *diffFlags) follow(ctx context.Context, j *job.Job, args []string) error {
	switch {
	case f.format.chosen == formatJUnit:
		return errors.New("--follow watches one match, and has no --format junit")
	case j.LogOptions.Snapshot:
		return errors.New("--follow needs logs with ticks; a snapshot is one finished state")
	}
	if err := f.placeSources(j, args); err != nil {
		return err
	}
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	follower, err := follow.Open(j, args)
	if err != nil {
		return err
	}
	defer follower.Close()
	if err := f.exhibits.prepare(j); err != nil {
		return err
	}
	if notes := f.exhibits.notes; notes != nil {
		follower.KeepsPackets, follower.Forget = true, notes.Forget
	}
	if f.format.chosen == formatTUI {
		return f.watch(ctx, j, follower)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(followGCPercent)
	}
	if console.IsTerminal(os.Stderr) {
		stderr.Say("following until a desync is proven; Ctrl-C gives the verdict so far")
	}
	result, summaries, err := follower.Run(ctx, f.exhibits.observer(f.format.chosen), nil)
	if err != nil {
		return err
	}
	hintIfUnrecognised(summaries)
	return f.conclude(context.WithoutCancel(ctx), j, result, summaries, f.minCoverage.least(false))
}

// watch follows in the TUI, which stays open when following has ended.
func (f *diffFlags) watch(ctx context.Context, j *job.Job, follower *follow.Follower) error {
	if _, err := f.filter.compile(j); err != nil {
		return err
	}
	how := exploration{Filter: string(f.filter), Diff: true}
	for _, input := range follower.Inputs() {
		if input.Kind() != live.Log {
			how.Inputs = append(how.Inputs, tui.Input{Name: input.Name, Source: input.Source()}) // only for its status
		}
	}
	var warnings []string // which would be written over the screen
	how.Follow = func(ctx context.Context, shown analyze.Observer, show func(*desync.Result, desync.Progress)) error {
		j.Warn = func(text string) { warnings = append(warnings, text) }
		j.Options.ShowUnknown = true
		result, summaries, err := follower.Run(ctx, shown.And(f.exhibits.observer(formatTUI)), show)
		if err != nil {
			return err
		}
		return f.exhibits.write(context.WithoutCancel(ctx), j, result, summaries)
	}
	err := explore(ctx, j, how)
	for _, warning := range warnings {
		stderr.Warn(warning)
	}
	return err
}

// placeSources applies --taken-at before it is known which sources are captures.
func (f *diffFlags) placeSources(j *job.Job, args []string) error {
	named := j.Fresh(j.Warn)
	for _, arg := range args {
		name, _ := job.Named(arg)
		named.Captures = append(named.Captures, job.Capture{Name: name})
	}
	for _, rule := range f.takenAt {
		if err := named.TakenAt(rule); err != nil {
			return fmt.Errorf("--taken-at: %w", err)
		}
	}
	j.Options.TakenAt = named.Options.TakenAt
	return nil
}

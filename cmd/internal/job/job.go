// Package job opens what a command was given and runs the analysis over it.
package job

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync/logs"
	"github.com/tickshark/tickshark/dissect/ticklog"
)

// Job is an analysis that is ready to run, once.
type Job struct {
	Options      analyze.Options
	Descriptions []string // the files that Options.Protocols came from
	Captures     []Capture
	Logs         []*ticklog.Log
	LogOptions   ticklog.Options
	// Unread names the files that were given, and are neither a capture nor a log.
	Unread []string
	// Warn is told of whatever makes the result less than it seems.
	Warn func(text string)

	infos    []dissect.Info
	paths    []string
	pipes    []*keptPipe
	closers  []io.Closer
	compared *logs.Comparison
}

// Capture is an open capture.
type Capture struct {
	Name   string // as typed
	Source capture.Source
	// Reopen reads it again from the start. It is nil for an interface, and
	// for a pipe that is read as it comes.
	Reopen func() (capture.Source, error)
	Pieces capture.Pieces // of a rotated capture
}

// Outcome is a finished analysis.
type Outcome struct {
	Analysis  *analyze.Analysis
	Summaries []analyze.Summary // one for each capture
}

// New returns a Job with no inputs. It fails on any mistake in the options, so
// that none comes to light after a file has been created or a screen opened.
func New(options analyze.Options, warn func(string)) (*Job, error) {
	trial, err := analyze.New(options)
	if err != nil {
		return nil, err
	}
	if _, err := trial.Capture(""); err != nil {
		return nil, err
	}
	return &Job{Options: options, Warn: warn, infos: trial.Protocols()}, nil
}

// Protocols describes the protocols in use.
func (j *Job) Protocols() []dissect.Info { return j.infos }

// Add adds a capture, which the Job will close.
func (j *Job) Add(c Capture) {
	j.Captures = append(j.Captures, c)
	j.closers = append(j.closers, c.Source)
	j.Options.Sources = len(j.Captures)
}

// Paths lists the files that the Job reads, which no output may overwrite.
func (j *Job) Paths() []string {
	paths := slices.Concat(j.paths, j.Descriptions)
	for _, protocol := range j.Options.Protocols {
		if described, ok := protocol.(interface{ Files() []string }); ok {
			paths = append(paths, described.Files()...)
		}
	}
	for _, value := range j.Options.Settings { // such as atlas.definitions
		if value != "-" {
			paths = append(paths, value)
		}
	}
	return paths
}

// Protect adds a file to Paths.
func (j *Job) Protect(path string) { j.paths = append(j.paths, path) }

// Close closes the inputs.
func (j *Job) Close() {
	for _, c := range j.closers {
		c.Close()
	}
	for _, kept := range j.pipes {
		kept.Close()
	}
}

// Progress returns how many bytes of the captures have been read, of how many.
// The size is 0 if it is not known. It may be called from any goroutine.
func (j *Job) Progress() (read, size int64) {
	known := true
	for _, c := range j.Captures {
		status := c.Source.Status()
		read, size = read+status.Read, size+status.Size
		known = known && status.Size > 0
	}
	if !known {
		return read, 0
	}
	return read, size
}

// Run analyses the captures one after the other, and then the logs.
func (j *Job) Run(ctx context.Context, observer analyze.Observer) (*Outcome, error) {
	analysis, captures, err := j.start(observer)
	if err != nil {
		return nil, err
	}
	for i, c := range captures {
		if err := c.Read(ctx, j.Captures[i].Source); err != nil {
			return nil, err
		}
	}
	if err := j.ReadLogs(analysis); err != nil {
		return nil, err
	}
	return j.finish(analysis, captures), nil
}

func (j *Job) start(observer analyze.Observer) (*analyze.Analysis, []*analyze.Capture, error) {
	options := j.Options
	options.Observer = observer
	analysis, err := analyze.New(options)
	if err != nil {
		return nil, nil, err
	}
	captures := make([]*analyze.Capture, len(j.Captures))
	for i, c := range j.Captures {
		if captures[i], err = analysis.Capture(c.Name); err != nil {
			return nil, nil, err
		}
	}
	return analysis, captures, nil
}

func (j *Job) finish(analysis *analyze.Analysis, captures []*analyze.Capture) *Outcome {
	outcome := &Outcome{Analysis: analysis}
	for _, c := range captures {
		summary := c.Summary()
		outcome.Summaries = append(outcome.Summaries, summary)
		for _, group := range summary.Alerts {
			for _, alert := range group.Examples {
				if alert.Flow.Protocol == "capture" {
					file, _ := alert.InFile()
					j.Warn(fmt.Sprintf("%s: %s", file, alert.Text))
				}
			}
		}
	}
	return outcome
}

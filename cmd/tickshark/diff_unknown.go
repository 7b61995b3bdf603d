package main

import (
	"context"
	"slices"

	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/report"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
)

// compareAll is compare, with the flows that no protocol claims and a guess at them.
func (f *diffFlags) compareAll(ctx context.Context, j *job.Job) (*desync.Result, []analyze.Summary, error) {
	unknown, observer := j.NewUnknown(), f.exhibits.observer(f.format.chosen)
	observer.Unclaimed = unknown.Add
	result, summaries, err := compareQuietly(ctx, j, observer)
	if err != nil {
		return nil, nil, err
	}
	if err := f.addUnknown(ctx, j, unknown, result); err != nil {
		return nil, nil, err
	}
	// A description that fits nothing needs its hint more than a guess.
	if result.Guess == nil || len(j.Descriptions) > 0 {
		hintIfUnrecognised(summaries)
	}
	return result, summaries, nil
}

// addUnknown adds the flows to a result, and a guess with its commands.
func (f *diffFlags) addUnknown(ctx context.Context, j *job.Job, unknown *job.Unknown, result *desync.Result) error {
	const saved = "game.yaml"
	if err := unknown.Complete(ctx, result); err != nil || result.Guess == nil {
		return err
	}
	var files []string
	for _, c := range j.Captures {
		files = append(files, c.Files()...)
	}
	sources := f.sourceArguments(files)
	result.Guess.Commands = []string{
		report.CommandLine(slices.Concat([]string{"infer", "-o", saved}, sources)...),
		report.CommandLine(slices.Concat([]string{"diff", "--describe", saved}, sources)...),
	}
	return nil
}

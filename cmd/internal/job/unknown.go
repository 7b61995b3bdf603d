package job

import (
	"context"
	"errors"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/describe"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/infer"
	"github.com/tickshark/tickshark/dissect/unknown/flows"
)

// guessName is the protocol of a layout that was inferred for a guess.
const guessName = "guessed"

// Unknown gathers, while a job runs, the traffic that no protocol claims.
type Unknown struct {
	job    *Job
	flows  *flows.Recorder
	sample infer.Sample
}

// NewUnknown takes a job that has its captures and is not running.
func (j *Job) NewUnknown() *Unknown {
	return &Unknown{job: j, flows: flows.NewRecorder(j.Options.TakenAt)}
}

// Add is what the job's observer must do with unclaimed packets.
func (u *Unknown) Add(p *dissect.Packet) {
	u.sample.Add(p)
	if len(u.job.Captures) > 1 {
		u.flows.Add(p)
	}
}

// Gather reads the captures again, for a job whose observer did not call Add.
func (u *Unknown) Gather(ctx context.Context) error {
	_, err := u.job.rerun(ctx, u.job.Options, analyze.Observer{Unclaimed: u.Add})
	return err
}

// Complete adds the shared flows to the job's result and, if no game was
// compared, a guess. It may read the captures again for either.
func (u *Unknown) Complete(ctx context.Context, result *desync.Result) error {
	hasGame := slices.ContainsFunc(result.Matches, func(m desync.Match) bool { return m.HeldTicks+m.Inputs+m.States > 0 })
	comparison := u.flows.Compare()
	if comparison.NeedsPackets() {
		if _, err := u.job.rerun(ctx, u.job.Options, analyze.Observer{Unclaimed: comparison.Add}); err != nil {
			return err
		}
	}
	switch {
	case u.job.Options.ShowSecrets:
		result.Flows = comparison.Flows(flows.AllBytes)
	case hasGame: // so the rest is other traffic
		result.Flows = comparison.Flows(flows.NoBytes)
	default:
		result.Flows = comparison.Flows(flows.GameBytes)
	}
	if hasGame {
		return nil
	}
	var err error
	result.Guess, err = u.guess(ctx)
	return err
}

// guess returns nil if nothing in the unknown flows has a role.
func (u *Unknown) guess(ctx context.Context) (*desync.Guess, error) {
	u.sample.Keep(func(f *dissect.Flow) bool { return f.Protocol == "" })
	layout, err := u.sample.Infer(guessName)
	if errors.Is(err, infer.ErrTooLittle) || err == nil && !layout.HasRoles() {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	protocol, err := describe.Parse("the inferred layout", layout.Description)
	if err != nil {
		u.job.Warn("there is no guess, since " + err.Error())
		return nil, nil
	}
	options := u.job.Options
	options.Protocols, options.Settings, options.DecodeAs, options.OnlyLayers = []dissect.Protocol{protocol}, nil, nil, true
	outcome, err := u.job.rerun(ctx, options, analyze.Observer{})
	if err != nil {
		return nil, err
	}
	result := outcome.Analysis.Result()
	guess := &desync.Guess{Found: layout.Found, Summary: result.Summary}
	if result.Verdict == desync.Desync {
		guess.First = &result.Matches[0].Differences[0]
	}
	return guess, nil
}

// rerun analyses the captures once more from their start, and warns of nothing.
func (j *Job) rerun(ctx context.Context, options analyze.Options, observer analyze.Observer) (*Outcome, error) {
	again := &Job{Options: options, Warn: func(string) {}}
	defer again.Close()
	for _, c := range j.Captures {
		source, err := c.Reopen()
		if err != nil {
			return nil, err
		}
		c.Source = source
		again.Add(c)
	}
	return again.Run(ctx, observer)
}

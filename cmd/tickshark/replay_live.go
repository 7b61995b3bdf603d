package main

import (
	"slices"

	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/live"
)

// openLive returns a job on captures, of which some may still be being written.
// Among several, no pipe is waited for; with follows, files are read as they grow.
func (f *analysisFlags) openLive(args []string, follows bool) (*job.Job, error) {
	j, err := f.newJob()
	if err != nil {
		return nil, err
	}
	if follows {
		args = live.FirstPieces(args)
	}
	for i, arg := range args {
		if name, path := job.Named(arg); !slices.Contains(args[:i], arg) && (follows || len(args) > 1 && live.IsPipe(path)) {
			err = addLive(j, name, path)
		} else {
			err = j.OpenCapture(arg)
		}
		if err != nil {
			j.Close()
			return nil, err
		}
	}
	return j, nil
}

func addLive(j *job.Job, name, path string) error {
	if err := j.CheckName(name); err != nil {
		return err
	}
	input, err := live.Open(name, path, nil, nil)
	if err != nil {
		return err
	}
	j.Protect(path)
	j.Add(job.Capture{Name: name, Source: input.Source()})
	return nil
}

package main

import (
	"context"
	"errors"

	"github.com/tickshark/tickshark/cmd/internal/job"
)

// exploration says how the TUI starts.
type exploration struct {
	Filter string
	Speed  float64 // 0 for no pacing
	Diff   bool    // on the verdict
}

// explore opens the TUI on a job, until the user quits or ctx is done.
func explore(context.Context, *job.Job, exploration) error {
	return errors.New("this build has no TUI; use --format text")
}

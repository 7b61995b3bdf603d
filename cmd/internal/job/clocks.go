package job

import (
	"context"
	"time"

	"github.com/tickshark/tickshark/dissect/analyze"
)

// clockSample is how many packets of each capture are compared to align their clocks.
const clockSample = 50_000

// clockOffsets returns how far each capture's clock is ahead of the first
// one's, or 0 where that cannot be told.
func (j *Job) clockOffsets() []time.Duration {
	offsets := make([]time.Duration, len(j.Captures))
	if len(j.Captures) < 2 {
		return offsets
	}
	sample := &Job{Options: j.Options, Warn: func(string) {}}
	sample.Options.KeepSamples = analyze.AllSamples
	defer sample.Close()
	for _, c := range j.Captures {
		if c.Reopen == nil {
			return offsets
		}
		source, err := c.Reopen()
		if err != nil {
			return offsets
		}
		sample.Add(Capture{Name: c.Name, Source: Limit(source, clockSample)})
	}
	outcome, err := sample.Run(context.Background(), analyze.Observer{})
	if err != nil {
		return offsets // the real run will meet the error too
	}
	for i, source := range outcome.Analysis.Result().Sources {
		offsets[i] = source.ClockOffset
	}
	return offsets
}

// Package follow compares sources while they are being written, in flat memory.
//
// The comparison is the usual one, run again and again on the latest ticks.
// Time is cut into strides of half that window, and no source leaves a stride
// behind before it has been compared.
package follow

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/live"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
)

const (
	// strideTicks of each player are 17 s of play at 60 a second.
	strideTicks = 1024
	windowTicks = 2 * strideTicks

	// lookEvery is the least time between two comparisons. After a slow one the
	// pause is longer, up to longestPause or as long as that one took.
	lookEvery    = 100 * time.Millisecond
	longestPause = 400 * time.Millisecond
	// greetFor is how long the sources have to show their kind, and so to be
	// listed in the order given.
	greetFor = 300 * time.Millisecond
	// drainFor is how long what has come already is read after an interruption.
	drainFor = 5 * time.Second
)

// Follower is a comparison of live sources.
type Follower struct {
	// KeepsPackets lets the job's captures be read again afterwards, for their last minutes.
	KeepsPackets bool
	// Forget, if set, is told when a capture's frames before one are no longer kept.
	Forget func(source string, frame int)

	job      *job.Job
	sources  []*source
	wake     chan struct{}
	analysis *analyze.Analysis
	show     func(*desync.Result, desync.Progress)

	result     *desync.Result
	hasNews    bool
	compareAt  time.Time
	suspicion  suspicion
	together   together
	totals     totals
	logProblem string // the last that was warned of
}

// Open begins to read sources, each a path or NAME=PATH, for a job that has no inputs.
func Open(j *job.Job, arguments []string) (_ *Follower, err error) {
	f := &Follower{job: j, wake: make(chan struct{}, 1)}
	defer func() {
		if err != nil {
			f.Close()
		}
	}()
	for _, argument := range live.FirstPieces(arguments) {
		name, path := job.Named(argument)
		for _, s := range f.sources {
			if s.Name == name || isSameFile(s.Path, path) {
				return nil, fmt.Errorf("%s is given twice, and cannot stand for two peers", name)
			}
		}
		input, err := live.Open(name, path, &j.LogOptions, f.wake)
		if err != nil {
			return nil, err
		}
		j.Protect(path)
		f.sources = append(f.sources, &source{Input: input, newsAt: time.Now()})
	}
	isUnknown := func(s *source) bool { return s.Kind() == live.Unknown }
	for began := time.Now(); slices.ContainsFunc(f.sources, isUnknown) && time.Since(began) < greetFor; {
		time.Sleep(greetFor / 30)
	}
	return f, nil
}

func isSameFile(a, b string) bool {
	one, oneErr := os.Stat(a)
	other, otherErr := os.Stat(b)
	return a == b || oneErr == nil && otherErr == nil && os.SameFile(one, other)
}

// Inputs lists the sources.
func (f *Follower) Inputs() (inputs []*live.Input) {
	for _, s := range f.sources {
		inputs = append(inputs, s.Input)
	}
	return inputs
}

// Close stops reading, and gives up the packets that were kept.
func (f *Follower) Close() {
	for _, s := range f.sources {
		s.Close()
		if s.ring != nil {
			s.ring.close()
		}
	}
}

// Run compares until a desync is proven, every source has ended or ctx is done.
// show, which may be nil, is given each result on the way. The summaries are
// those of the captures, which the job has by then.
func (f *Follower) Run(ctx context.Context, observer analyze.Observer, show func(*desync.Result, desync.Progress)) (*desync.Result, []analyze.Summary, error) {
	options := f.job.Options
	options.Sources, options.KeepSamples = len(f.sources), windowTicks
	options.Observer = observer
	options.Observer.Stream = func(name string) func(int64) {
		return f.sources[slices.IndexFunc(f.sources, func(s *source) bool { return s.Name == name })].countTicks()
	}
	var err error
	if f.analysis, err = analyze.New(options); err != nil {
		return nil, nil, err
	}
	f.show, f.hasNews = show, true
	for _, s := range f.sources {
		defer s.Close()
	}
	if err := f.follow(ctx); err != nil {
		return nil, nil, err
	}
	for _, s := range f.sources {
		if s.capture != nil {
			s.capture.Dropped(s.Dropped())
			s.capture.Close()
		}
	}
	if !f.suspicion.isProven {
		if err := f.compare(true); err != nil {
			return nil, nil, err
		}
	}
	result := f.conclude()
	if show != nil {
		show(result, f.progress())
	}
	return result, f.summaries(), nil
}

func (f *Follower) follow(ctx context.Context) error {
	ticker := time.NewTicker(lookEvery / 4)
	defer ticker.Stop()
	var endAt time.Time
	for !f.suspicion.isProven {
		if ctx.Err() != nil && endAt.IsZero() {
			endAt = time.Now().Add(drainFor)
			for _, s := range f.sources {
				s.Drain()
			}
		}
		isBusy, err := f.step(!endAt.IsZero())
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(f.sources, func(s *source) bool { return !s.hasEnded }) || !endAt.IsZero() && time.Now().After(endAt) {
			return nil
		}
		f.tellReservation()
		switch {
		case f.hasNews && time.Now().After(f.compareAt):
			if err := f.compare(false); err != nil {
				return err
			}
		case !f.hasNews && f.isRipe():
			f.suspicion.isProven = true
		case !isBusy:
			select {
			case <-f.wake:
			case <-ticker.C:
			}
		}
	}
	return nil
}

// step reads on in the source of each kind that is furthest behind, and reports
// whether there was anything to do.
func (f *Follower) step(isDraining bool) (isBusy bool, err error) {
	for _, s := range f.sources {
		if err := f.receive(s, isDraining); err != nil {
			return false, err
		}
	}
	for _, kind := range []live.Kind{live.Capture, live.Log} {
		switch s := f.next(kind); {
		case s == nil || f.suspicion.isProven:
			continue
		case !s.isFull():
			err, f.hasNews = f.read(s), true
		case f.awaitsAnother(s):
			continue
		default:
			err = f.endStride(kind)
		}
		isBusy = true
		if err != nil {
			return false, err
		}
	}
	return isBusy, nil
}

// receive takes a source's next batch if it needs one, and notes its end.
func (f *Follower) receive(s *source, isDraining bool) (err error) {
	if s.batch == nil && !s.hasEnded {
		select {
		case batch, isOpen := <-s.Batches:
			s.batch, s.at, s.hasEnded = batch, 0, !isOpen
			if isOpen {
				s.heardAt = time.Now()
			} else {
				defer func() { err = errors.Join(err, f.ended(s, isDraining)) }()
			}
		default:
			s.dryAt = time.Now()
		}
	}
	switch kind := s.Kind(); {
	case kind == live.Capture && s.capture == nil:
		s.capture, err = f.analysis.Capture(s.Name)
		if f.KeepsPackets {
			s.ring = &ring{}
		}
	case kind == live.Log && s.log == nil:
		s.log = &logWindow{}
	}
	return err
}

func (f *Follower) ended(s *source, isDraining bool) error {
	f.hasNews = true
	switch {
	case s.capture != nil && s.Err != nil:
		return s.capture.Ended(s.Err)
	case s.log != nil:
		s.log.hasEnded = !isDraining
	case s.Err == nil && s.Kind() == live.Unknown && !isDraining:
		f.job.Warn(s.Name + " ended before anything came from it")
	}
	return s.Err
}

func (f *Follower) read(s *source) error {
	if s.capture != nil {
		return s.readPackets(f.Forget)
	}
	if s.batch.Hint != nil {
		f.job.Warn(fmt.Sprintf("%s, so far: %v", s.Name, s.batch.Hint))
	}
	s.readLog()
	return nil
}

// compare brings the result up to date. A final one takes the sources as ended.
func (f *Follower) compare(isFinal bool) error {
	began := time.Now()
	if err := f.compareLogs(isFinal); err != nil && isFinal {
		return err
	} else if err != nil && err.Error() != f.logProblem { // more records may mend it
		f.logProblem = err.Error()
		f.job.Warn("so far, " + f.logProblem)
	}
	f.result = nil // it holds the last window, which would double the memory
	f.result, f.hasNews = f.inRows(f.analysis.Result()), false
	for _, s := range f.sources {
		if at := slices.IndexFunc(f.result.Sources, func(r desync.Source) bool { return r.Name == s.printable() && r.ClockKnown }); at >= 0 {
			s.offset, s.isAligned = f.result.Sources[at].ClockOffset, true
		}
	}
	f.together.note(f.sources)
	f.suspect(isFinal)
	if f.show != nil && f.result.Verdict != desync.Desync {
		f.show(f.totals.apply(f.result, f.sources), f.progress())
	}
	took := time.Since(began)
	f.compareAt = time.Now().Add(max(lookEvery, min(4*took, longestPause), took))
	return nil
}

// summaries also adds the captures to the job.
func (f *Follower) summaries() (summaries []analyze.Summary) {
	for _, s := range f.sources {
		if s.capture == nil {
			continue
		}
		summary := s.capture.Summary()
		summaries = append(summaries, summary)
		kept := job.Capture{Name: s.Name, Pieces: summary.Pieces}
		if s.ring != nil {
			kept.Reopen = s.ring.open
		}
		f.job.Captures = append(f.job.Captures, kept)
	}
	return summaries
}

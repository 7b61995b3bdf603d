// Package session runs an analysis in the background and keeps its history,
// so that a slow terminal never holds up a capture.
package session

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"sync"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/tui/internal/history"
)

// What is kept of captures that have no end in sight, and of files.
const (
	streamBytes = 256 << 20
	streamTicks = 20_000 // of each player, for the comparison
	fileBytes   = 1536 << 20
)

const (
	packetsInTurn = 256
	// A stream is compared again after comparePause, or after compareShare
	// times what the last comparison took if that is longer.
	comparePause = time.Second
	compareShare = 20
)

// Input is an open capture.
type Input struct {
	Name   string
	Source capture.Source
}

// Complete adds to a result that has no match.
type Complete func(context.Context, *desync.Result) error

// Config says what to analyse.
type Config struct {
	Inputs  []Input
	Options analyze.Options
	Prepare func(*analyze.Analysis) error
	Watch   []string
	Reload  func() ([]dissect.Protocol, error)
	// IsStream bounds the comparison, repeats it as packets come, and keeps less.
	IsStream bool
	Follow   Follow
	Complete Complete
}

// State is how far a Session has come.
type State struct {
	History   *history.History // replaced by a reload
	Protocols []dissect.Info
	Added     []dissect.Protocol // those that the options, or the last reload, gave
	Result    *desync.Result     // nil before the first comparison
	Progress  *desync.Progress   // nil unless following
	// IsReplaying means that held packets are being analysed again.
	IsReplaying bool
	IsDone      bool  // every capture has ended
	Err         error // why a capture could not be read to its end
	ReloadErr   error // why the last reload was refused
}

// Session is a running analysis.
type Session struct {
	config  Config
	changed chan struct{}
	reloads chan struct{}

	mutex sync.Mutex
	state State

	// The rest belongs to the goroutine of Run.
	analysis   *analyze.Analysis
	feeds      []feed
	compareAt  time.Time
	uncompared bool
}

type feed struct {
	Input
	capture *analyze.Capture
	end     error // what the source ended with
	dropped int
}

// New fails if the options are wrong.
func New(config Config) (*Session, error) {
	s := &Session{config: config, changed: make(chan struct{}, 1), reloads: make(chan struct{}, 1)}
	var names []string
	for _, input := range config.Inputs {
		names, s.feeds = append(names, input.Name), append(s.feeds, feed{Input: input})
	}
	limit := fileBytes
	s.config.Options.KeepSamples = analyze.AllSamples
	if config.IsStream {
		limit = streamBytes
	}
	// One capture raises its own desyncs. Between several, only the comparison finds them.
	if config.IsStream && len(config.Inputs) == 1 {
		s.config.Options.KeepSamples = streamTicks
	}
	return s, s.begin(history.New(names, limit), config.Options.Protocols)
}

// begin changes nothing if it fails.
func (s *Session) begin(h *history.History, protocols []dissect.Protocol) error {
	options := s.config.Options
	options.Protocols, options.Observer, options.ShowUnknown = protocols, h.Observer(), true
	options.Sources = max(options.Sources, len(s.feeds))
	analysis, err := analyze.New(options)
	if err != nil {
		return err
	}
	captures := make([]*analyze.Capture, len(s.feeds))
	for i, f := range s.feeds {
		if captures[i], err = analysis.Capture(f.Name); err != nil {
			return err
		}
	}
	if s.config.Prepare != nil {
		if err := s.config.Prepare(analysis); err != nil {
			return err
		}
	}
	s.analysis = analysis
	for i := range s.feeds {
		s.feeds[i].capture = captures[i]
	}
	s.publish(func(state *State) {
		*state = State{History: h, Protocols: analysis.Protocols(), Added: protocols, IsReplaying: state.History != nil, Err: state.Err}
	})
	return nil
}

// State may be called from any goroutine.
func (s *Session) State() State {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.state
}

// Changed receives after the state or the history has changed.
func (s *Session) Changed() <-chan struct{} { return s.changed }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *Session) publish(change func(*State)) {
	s.mutex.Lock()
	change(&s.state)
	s.mutex.Unlock()
	signal(s.changed)
}

// Run analyses until ctx is done.
func (s *Session) Run(ctx context.Context) {
	if s.config.Follow != nil {
		s.follow(ctx)
		return
	}
	watch(ctx, s.watched, func() { signal(s.reloads) })
	for ctx.Err() == nil {
		if s.State().IsDone {
			select {
			case <-ctx.Done():
			case <-s.reloads:
				s.reload(ctx)
			}
			continue
		}
		select {
		case <-s.reloads:
			s.reload(ctx)
		default:
			s.takeTurns(ctx)
			runtime.Gosched() // or a key may wait out this goroutine's time slice
		}
	}
}

func (s *Session) takeTurns(ctx context.Context) {
	isOpen := false
	for i := range s.feeds {
		if f := &s.feeds[i]; f.end == nil {
			s.read(f)
			isOpen = isOpen || f.end == nil
		}
	}
	if !isOpen {
		s.compare()
		s.complete(ctx)
		s.publish(func(state *State) { state.IsDone = true })
	} else if s.config.IsStream && s.uncompared && time.Now().After(s.compareAt) {
		s.compare()
	}
}

func (s *Session) read(f *feed) {
	var p capture.Packet
	for n := range packetsInTurn {
		switch err := f.Source.Next(&p); {
		case err == nil:
			if p.Secrets != nil && s.config.Options.Keys != nil {
				s.config.Options.Keys.Add(p.Secrets) // for a reload or a save, since the history holds none
			}
			f.capture.Packet(&p)
			s.uncompared = true
		case errors.Is(err, capture.ErrIdle):
			f.capture.Advance(p.Time)
			s.wentIdle(f, n > 0)
			return
		default:
			f.end = err
			s.close(f)
			return
		}
	}
	signal(s.changed)
}

// wentIdle reports a change only if there is one, so that a silent network
// costs no drawing. Timers can release messages and raise alerts.
func (s *Session) wentIdle(f *feed, hadPackets bool) {
	dropped := f.Source.Status().Dropped
	if s.State().History.TakeNews() || hadPackets || dropped != f.dropped {
		f.dropped, s.uncompared = dropped, true
		signal(s.changed)
	}
}

func (s *Session) close(f *feed) {
	if err := f.capture.Ended(f.end); err != nil {
		s.publish(func(state *State) { state.Err = fmt.Errorf("%s: %w", f.Name, err) })
	}
	f.capture.Dropped(f.Source.Status().Dropped)
	f.capture.Close()
}

func (s *Session) alignClocks(result *desync.Result) {
	h := s.State().History
	h.Lock()
	defer h.Unlock()
	for _, source := range result.Sources {
		if held := h.Source(source.Name); held != nil && source.ClockKnown {
			held.Offset = source.ClockOffset
		}
	}
}

func (s *Session) compare() {
	began := time.Now()
	result := s.analysis.Result()
	s.compareAt, s.uncompared = time.Now().Add(max(comparePause, compareShare*time.Since(began))), false

	s.alignClocks(result)
	state := s.State()
	h := state.History
	h.Lock()
	isProved := len(h.Alerts) > 0 && h.Alerts[0].Gravity == history.Desync
	h.Unlock()
	// A proved desync does not heal when its ticks leave the comparison.
	if isProved && state.Result != nil && state.Result.Verdict == desync.Desync && result.Verdict != desync.Desync {
		return
	}
	s.publish(func(state *State) { state.Result = result })
}

// complete works on a copy, since the result is on the screen meanwhile.
func (s *Session) complete(ctx context.Context) {
	state := s.State()
	if s.config.Complete == nil || len(state.Result.Matches) > 0 || state.Err != nil {
		return
	}
	result := *state.Result
	if err := s.config.Complete(ctx, &result); ctx.Err() == nil {
		s.publish(func(state *State) { state.Result, state.Err = &result, err })
	}
}

// reload analyses the held packets again with fresh protocols.
func (s *Session) reload(ctx context.Context) {
	old := s.State().History
	old.Lock()
	next := old.Successor()
	var held []iter.Seq[*capture.Packet]
	for _, source := range old.Sources {
		held = append(held, source.Snapshot())
	}
	old.Unlock()

	protocols, err := s.config.Reload()
	if err == nil {
		err = s.begin(next, protocols)
	}
	if err != nil {
		s.publish(func(state *State) { state.ReloadErr = err })
		return
	}
	old.Release()
	for i := range s.feeds {
		f := &s.feeds[i]
		for p := range held[i] {
			f.capture.Packet(p)
			if p.Frame%packetsInTurn == 0 {
				signal(s.changed)
				if ctx.Err() != nil {
					return
				}
			}
		}
		if f.end != nil {
			s.close(f)
		}
	}
	s.uncompared = true
	s.publish(func(state *State) { state.IsReplaying = false })
}

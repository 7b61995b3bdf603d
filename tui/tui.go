// Package tui is tickshark's terminal interface: eight views of one or more
// captures, which share a cursor in time.
//
// It knows no protocol and analyses nothing. It draws the messages, alerts and
// neutral shapes of package dissect, and the results of package desync. Each
// view has a file of its name, and keys.go lists every key.
package tui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"sync"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/tui/internal/quiet"
	"github.com/tickshark/tickshark/tui/internal/session"
)

// This makes the README's picture.
//go:generate go run ./internal/screenshot -size 132x42 await:DESYNC sleep:2s type:e1 save:../docs/demo.png type:q -- go run ../cmd/tickshark demo

// framesPerSecond weighs the wait for a key's answer against the cost of an
// idle screen, since bubbletea wakes for every frame.
const framesPerSecond = 30

func init() { quiet.Restore() }

// Input is an open capture. Run does not close it.
type Input struct {
	Name   string
	Source capture.Source
}

// Follow reads and compares live sources.
type Follow = session.Follow

// Complete adds the unknown flows and a guess to a result that has no match.
type Complete = session.Complete

// Config says what Run shows.
type Config struct {
	Inputs []Input // with different names
	// Analysis configures the analysis, except that Run chooses its Observer
	// and KeepSamples.
	Analysis analyze.Options
	// Prepare, if set, adds logs to each new analysis.
	Prepare func(*analyze.Analysis) error

	// IsStream marks captures whose end is not in sight, such as an interface
	// or a pipe. The cursor follows their newest packet, and less is kept.
	IsStream  bool
	Speed     float64 // if above 0, the cursor plays at this speed from the start
	Filter    string
	OpenDiff  bool   // begin in the Diff view
	Welcome   string // stands over the timeline until the first key
	NoSuspend string // if set, Ctrl-Z only says this

	// When a file of Watch, or one that it names, is saved, the held packets are
	// analysed again with what Reload returns in the place of Analysis.Protocols.
	Watch  []string
	Reload func() ([]dissect.Protocol, error)

	// Complete, if set, is called once the Inputs have been read.
	Complete Complete

	// Follow, if set, reads and compares the sources. Inputs then only name those
	// that may be captures, and descriptions are not watched.
	Follow Follow

	// Create opens a file to which the user saves packets. If it is nil,
	// nothing can be saved.
	Create func(path string) (io.WriteCloser, error)
}

// Run takes over the terminal until the user quits or ctx is done, and then
// restores it. If standard input is no terminal, keys come from the
// controlling one. A wrong filter or option fails before anything is drawn.
//
// It returns the last verdict, which is inconclusive if the user left before any.
func Run(ctx context.Context, config Config) (desync.Verdict, error) {
	m, err := newModel(config, termenv.NewOutput(os.Stdout).EnvColorProfile())
	if err != nil {
		return desync.Inconclusive, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	program := tea.NewProgram(m, tea.WithAltScreen(), tea.WithMouseCellMotion(), tea.WithoutSignalHandler(), tea.WithFPS(framesPerSecond))
	context.AfterFunc(ctx, program.Quit)

	var background sync.WaitGroup
	var crash any
	background.Go(func() {
		defer func() { // a panic here would leave the terminal raw
			crash = recover()
			if crash != nil {
				crash = fmt.Sprintf("%v\n\n%s", crash, debug.Stack())
				stop()
			}
		}()
		m.session.Run(ctx)
	})
	_, err = program.Run()
	stop()
	background.Wait()
	m.saves.Wait()
	if crash != nil {
		panic(crash)
	}
	state, verdict := m.session.State(), desync.Inconclusive
	if state.Result != nil {
		verdict = state.Result.Verdict
	}
	return verdict, errors.Join(err, state.Err, m.saveErr)
}

func newSession(config Config) (*session.Session, error) {
	inputs := make([]session.Input, len(config.Inputs))
	for i, input := range config.Inputs {
		inputs[i] = session.Input(input)
	}
	return session.New(session.Config{
		Inputs: inputs, Options: config.Analysis, Prepare: config.Prepare,
		Watch: config.Watch, Reload: config.Reload, IsStream: config.IsStream, Follow: config.Follow, Complete: config.Complete,
	})
}

// Tickshark is a protocol analyser and desync debugger for networked games.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/tickshark/tickshark/cmd/internal/console"
)

// exitStatus is the error of a command that has said all there is to say.
type exitStatus int

const (
	exitFound        exitStatus = 1 // a desync, or an alert of severity error
	exitFailed       exitStatus = 2
	exitInconclusive exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// stderr takes the warnings, errors and progress of every command.
var stderr = console.New(os.Stderr)

func main() {
	// A closed pipe becomes a failed write, so that files are still completed
	// and the exit status still tells the verdict.
	signal.Ignore(syscall.SIGPIPE)
	os.Exit(int(run()))
}

func run() exitStatus {
	err := unlessPipeClosed(newRootCommand().Execute())
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return status
	}
	stderr.Say(err.Error())
	return exitFailed
}

// unlessPipeClosed drops the error of writing to a reader that has seen
// enough, such as head.
func unlessPipeClosed(err error) error {
	for _, closed := range closedPipeErrors {
		if errors.Is(err, closed) {
			return nil
		}
	}
	return err
}

// repeatAfter is how long a signal may be repeated without effect. A terminal
// that closes, and the timeout command, each send theirs twice.
const repeatAfter = time.Second

// untilInterrupted returns a context that Ctrl-C, SIGTERM or SIGHUP ends. A
// later signal ends the program at once.
func untilInterrupted(parent context.Context) (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(parent, signals...)
	context.AfterFunc(ctx, func() { time.AfterFunc(repeatAfter, stop) })
	return ctx, func() {
		if ctx.Err() == nil {
			stop()
		}
	}
}

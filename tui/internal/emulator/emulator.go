//go:build unix

// Package emulator runs a program on a pseudo-terminal and shows its screen.
// The tests and the screenshot command use it.
package emulator

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"
)

// patience is long enough for a machine that is very busy.
const patience = 60 * time.Second

// Terminal is a running program's terminal. It answers no queries.
type Terminal struct {
	vt10x.Terminal
	Command *exec.Cmd
	Pty     *os.File
	closed  chan struct{}

	mutex  sync.Mutex
	output bytes.Buffer
}

// Start runs the command. Its standard output becomes the controlling
// terminal, so its standard input may be something else.
func Start(command *exec.Cmd, columns, rows int) (*Terminal, error) {
	file, err := pty.StartWithAttrs(command, size(columns, rows), &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1})
	if err != nil {
		return nil, err
	}
	t := &Terminal{Terminal: vt10x.New(vt10x.WithSize(columns, rows)), Command: command, Pty: file, closed: make(chan struct{})}
	go func() {
		defer close(t.closed)
		reader := bufio.NewReader(io.TeeReader(file, recorder{t}))
		for err := error(nil); err == nil; { // until the program closes the terminal
			err = t.Parse(reader)
		}
	}()
	return t, nil
}

func size(columns, rows int) *pty.Winsize {
	return &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)}
}

type recorder struct{ *Terminal }

func (r recorder) Write(p []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.output.Write(p)
}

// Written returns every byte that the program has written.
func (t *Terminal) Written() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.output.String()
}

// Type sends keys.
func (t *Terminal) Type(keys string) error {
	_, err := t.Pty.WriteString(keys)
	return err
}

// SetSize resizes the window.
func (t *Terminal) SetSize(columns, rows int) error {
	t.Resize(columns, rows)
	return pty.Setsize(t.Pty, size(columns, rows))
}

// Await waits until the screen holds the text.
func (t *Terminal) Await(text string) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Millisecond) {
		var hasEnded bool
		select {
		case <-t.closed:
			hasEnded = true
		default:
		}
		if strings.Contains(t.String(), text) {
			return nil
		}
		if hasEnded || time.Now().After(deadline) {
			return fmt.Errorf("%q did not appear on this screen:\n%s", text, t.String())
		}
	}
}

// Wait waits for the program to end, and kills it if it does not.
func (t *Terminal) Wait() error {
	defer time.AfterFunc(patience, func() { _ = t.Command.Process.Kill() }).Stop()
	<-t.closed
	return t.Command.Wait()
}

// Close ends the program if it still runs.
func (t *Terminal) Close() {
	if t.Command.ProcessState == nil {
		_ = t.Command.Process.Kill()
		_ = t.Command.Wait()
	}
	_ = t.Pty.Close()
}

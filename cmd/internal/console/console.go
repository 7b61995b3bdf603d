// Package console talks to the person at the terminal: warnings, errors and
// progress. All of it goes to standard error.
package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/muesli/termenv"
	"golang.org/x/term"

	"github.com/tickshark/tickshark/dissect"
)

const (
	// progressDelay keeps the bar from flashing by in a short run.
	progressDelay = 400 * time.Millisecond
	progressStep  = 100 * time.Millisecond
	barWidth      = 24
	eraseLine     = "\r\x1b[K"
)

// IsTerminal reports whether w is a terminal that can move its cursor.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// IsFile reports whether output goes to an ordinary file.
func IsFile(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

// HasColour reports whether w should get colour. It honours NO_COLOR.
func HasColour(w io.Writer) bool {
	return IsTerminal(w) && !termenv.EnvNoColor() && takesEscapes(w)
}

// takesEscapes turns escape sequences on in a Windows console.
func takesEscapes(w io.Writer) bool {
	_, err := termenv.EnableVirtualTerminalProcessing(termenv.NewOutput(w))
	return err == nil
}

// Console writes notices without garbling the progress bar. It is safe for
// concurrent use.
type Console struct {
	mutex  sync.Mutex
	w      io.Writer
	hasBar bool
}

// New returns a Console that writes to w.
func New(w io.Writer) *Console { return &Console{w: w} }

// Warn writes a warning.
func (c *Console) Warn(text string) { c.Say("warning: " + text) }

// Say writes a notice, which may have several lines and hold any characters.
func (c *Console) Say(text string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.eraseBar()
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = dissect.Printable(strings.ReplaceAll(line, "\t", "  "))
	}
	fmt.Fprintln(c.w, "tickshark: "+strings.Join(lines, "\n"))
}

func (c *Console) eraseBar() {
	if c.hasBar {
		fmt.Fprint(c.w, eraseLine)
		c.hasBar = false
	}
}

// Progress shows on a terminal how many bytes have been read, until stop is
// called. A size of 0 is unknown.
func (c *Console) Progress(measure func() (read, size int64)) (stop func()) {
	if !IsTerminal(c.w) || !takesEscapes(c.w) {
		return func() {}
	}
	stopped := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for wait := progressDelay; ; wait = progressStep {
			select {
			case <-stopped:
				c.draw("")
				return
			case <-time.After(wait):
				c.draw(bar(measure()))
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		drawing.Wait()
	})
}

func (c *Console) draw(bar string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if bar == "" {
		c.eraseBar()
		return
	}
	fmt.Fprint(c.w, eraseLine+bar)
	c.hasBar = true
}

func bar(read, size int64) string {
	if size == 0 {
		return "read " + humanize.Bytes(uint64(read))
	}
	read = min(read, size) // a file may grow meanwhile
	filled := int(read * barWidth / size)
	return fmt.Sprintf("[%s%s] %3d%% of %s", strings.Repeat("#", filled), strings.Repeat(".", barWidth-filled),
		read*100/size, humanize.Bytes(uint64(size)))
}

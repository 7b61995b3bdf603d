//go:build unix

package tui

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/term"

	"github.com/tickshark/tickshark/fixtures"
	"github.com/tickshark/tickshark/tui/internal/emulator"
)

// The tests in this file drive the real program on a pseudo-terminal.

var buildFolder string

func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	if buildFolder, err = os.MkdirTemp("", "tickshark-tui"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildFolder)
	m.Run()
}

var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(buildFolder, "tickshark")
	if output, err := exec.Command("go", "build", "-o", path, "../cmd/tickshark").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

// tickshark returns a command for a terminal that bubbletea would question.
func tickshark(t testing.TB, args ...string) *exec.Cmd {
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(path, args...)
	command.Env = []string{"TERM=xterm-256color"}
	return command
}

type console struct {
	testing.TB
	*emulator.Terminal
}

func onTerminal(t testing.TB, command *exec.Cmd) console {
	terminal, err := emulator.Start(command, 80, 24)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(terminal.Close)
	return console{t, terminal}
}

func (c console) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// after types keys and waits for some text.
func (c console) after(keys, text string) console {
	c.Helper()
	c.must(c.Type(keys))
	c.must(c.Await(text))
	return c
}

// endsRestored waits for an exit that leaves the terminal as it was.
func (c console) endsRestored(status int, before *term.State) {
	c.Helper()
	if err := c.Wait(); c.Command.ProcessState.ExitCode() != status {
		c.Fatalf("want exit status %d, got %v", status, err)
	}
	output := c.Written()
	for _, mode := range []string{"1049", "1002", "1006", "2004"} {
		if strings.LastIndex(output, "\x1b[?"+mode+"l") <= strings.LastIndex(output, "\x1b[?"+mode+"h") {
			c.Errorf("mode %s is left on", mode)
		}
	}
	if !c.CursorVisible() {
		c.Error("the cursor is left hidden")
	}
	if after, err := term.GetState(int(c.Pty.Fd())); err == nil && before != nil && *after != *before {
		c.Error("the terminal is left raw")
	}
}

func TestNoCommandQuestionsTheTerminal(t *testing.T) {
	c := onTerminal(t, tickshark(t, "--help"))
	c.must(c.Wait())
	if output := c.Written(); strings.Contains(output, "\x1b]11;?") || strings.Contains(output, "\x1b[6n") || !strings.Contains(output, "demo") {
		t.Errorf("--help wrote %q", output)
	}
}

func TestDemoOnATerminal(t *testing.T) {
	c := onTerminal(t, tickshark(t, "demo"))
	c.after("", "DESYNC").after("", "► 1×").after("3", "seen by north").after("4", "too-far").after("6", "lockstep.desync").after("\r", "received")
	c.after("\x1b[<0;16;1M\x1b[<0;16;1m", "Frame").after("/lobby\r", "Filter: lobby")
	c.must(c.SetSize(3, 2))
	c.must(c.Type("135"))
	c.must(c.SetSize(200, 50))
	c.after("1", "a column is").after("q", "").endsRestored(0, nil)
	if !strings.Contains(c.Written(), "38;5;") {
		t.Error("no colours were sent: TERM was not restored")
	}
}

func TestEveryExitRestoresTheTerminal(t *testing.T) {
	idle := onTerminal(t, exec.Command("true"))
	cooked, _ := term.GetState(int(idle.Pty.Fd())) // nil where the far end cannot tell
	for name, end := range map[string]func(console){
		"q":       func(c console) { c.must(c.Type("q")) },
		"ctrl+c":  func(c console) { c.must(c.Type("/x\x03")) },
		"SIGINT":  func(c console) { c.must(c.Command.Process.Signal(syscall.SIGINT)) },
		"SIGTERM": func(c console) { c.must(c.Command.Process.Signal(syscall.SIGTERM)) },
		"SIGHUP":  func(c console) { c.must(c.Command.Process.Signal(syscall.SIGHUP)) },
	} {
		t.Run(name, func(t *testing.T) {
			c := onTerminal(t, tickshark(t, "diff", "--format", "tui", sample(altered[0]), sample(altered[1])))
			end(c.after("", "0x040c"))
			c.endsRestored(1, cooked) // a desync
		})
	}
}

func TestKeysWorkWhileTheCaptureComesOnStdin(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	defer writer.Close()
	data := fixtures.Demo()[0].Data
	command := tickshark(t, "replay", "-")
	command.Stdin = reader
	c := onTerminal(t, command)
	_, err = writer.Write(data[:len(data)/2])
	c.must(err)
	c.after("", "● live").after(" ", "■ frozen").after("4", "too-far").after("q", "").endsRestored(0, nil)
}

package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

// writers are commands that print, with their status for lockstep-altered.
var writers = []struct {
	args   string
	status int
}{
	{"replay a.pcap", 0},
	{"replay --format json a.pcap b.pcap", 0},
	{"diff a.pcap b.pcap", 1},
	{"diff --format json a.pcap b.pcap", 1},
	{"check -Y lobby a.pcap", 0},
	{"check -Y lobby --format json a.pcap", 0},
	{"export streams a.pcap", 0},
	{"protocols", 0},
	{"interfaces", 0},
}

func TestFullDiskIsReported(t *testing.T) {
	dir := unpacked(t, "core/lockstep-altered")
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	must(t, err)
	defer full.Close()
	for _, w := range writers {
		cmd := command(t, dir, strings.Fields(w.args)...)
		cmd.Stdout = full
		if got := runToEnd(t, cmd); got.status != 2 || !strings.Contains(got.stderr, "no space left") {
			t.Errorf("%s: status %d: %s", w.args, got.status, got.stderr)
		}
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	dir := unpacked(t, "core/lockstep-altered")
	reader, writer, err := os.Pipe()
	must(t, err)
	defer writer.Close()
	must(t, reader.Close())
	for _, w := range writers {
		cmd := command(t, dir, strings.Fields(w.args)...)
		cmd.Stdout = writer
		if got := runToEnd(t, cmd); got.status != w.status || got.stderr != "" {
			t.Errorf("%s: status %d: %s", w.args, got.status, got.stderr)
		}
	}
}

func TestOpenPipeIsDecodedAsItComes(t *testing.T) {
	dir := unpacked(t, "core/lockstep-clean")
	data, err := os.ReadFile(filepath.Join(dir, "a.pcap"))
	must(t, err)
	cmd := command(t, dir, "replay", "-Y", "frame == 40", "-")
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	_, err = stdin.Write(data[:len(data)/2])
	must(t, err)
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); !strings.Contains(line, "lockstep") {
		t.Errorf("the first line is %q", line)
	}
	must(t, cmd.Process.Signal(os.Interrupt))
	must(t, cmd.Wait())
}

func TestSpeedPaces(t *testing.T) {
	dir := unpacked(t, "core/lobby-roster")
	packets := readPackets(t, filepath.Join(dir, "a.pcap"))
	least := packets[len(packets)-1].Time.Sub(packets[0].Time) / 10
	began := time.Now()
	paced := runToEnd(t, command(t, dir, "replay", "--speed", "10", "a.pcap"))
	if took := time.Since(began); took < least {
		t.Errorf("it took %v, want at least %v", took, least)
	}
	if unpaced := runToEnd(t, command(t, dir, "replay", "a.pcap")); paced != unpaced {
		t.Errorf("paced: %v\nunpaced: %v", paced, unpaced)
	}
}

func TestColourOnlyRepeatsTheText(t *testing.T) {
	dir := unpacked(t, "core/lockstep-altered")
	onTerminal := func(noColor string) string {
		cmd := command(t, dir, "diff", "a.pcap", "b.pcap")
		cmd.Env = append(cmd.Environ(), "TERM=xterm", "NO_COLOR="+noColor)
		terminal, err := pty.Start(cmd)
		must(t, err)
		defer terminal.Close()
		screen, _ := io.ReadAll(terminal) // it ends with EIO
		_, err = statusOf(cmd.Wait())
		must(t, err)
		text := string(screen)
		return strings.ReplaceAll(text[strings.LastIndex(text, "\r\x1b[K")+1:], "\r\n", "\n") // after any progress bar
	}
	piped := runToEnd(t, command(t, dir, "diff", "a.pcap", "b.pcap")).stdout
	escapes := regexp.MustCompile("\x1b\\[[0-9;]*[mK]")
	if coloured := onTerminal(""); !strings.Contains(coloured, "31mDesync") || escapes.ReplaceAllString(coloured, "") != piped {
		t.Errorf("on a terminal:\n%q\nin a pipe:\n%q", coloured, piped)
	}
	if plain := onTerminal("1"); strings.TrimPrefix(plain, "\x1b[K") != piped {
		t.Errorf("with NO_COLOR:\n%q", plain)
	}
}

func TestLongWorkShowsProgress(t *testing.T) {
	dir := unpacked(t, "core/lockstep-clean")
	terminal, device, err := pty.Open()
	must(t, err)
	defer terminal.Close()
	out, err := os.Create(filepath.Join(dir, "out.txt"))
	must(t, err)
	defer out.Close()
	cmd := command(t, dir, "replay", "--speed", "0.01", "a.pcap")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Environ(), "TERM=xterm"), out, device
	must(t, cmd.Start())
	must(t, device.Close())
	screen := bufio.NewReader(terminal)
	if bar, _ := screen.ReadString('%'); !regexp.MustCompile(`\[[#.]+\] +\d+%`).MatchString(bar) {
		t.Errorf("the terminal shows %q", bar)
	}
	must(t, cmd.Process.Signal(os.Interrupt))
	if rest, _ := io.ReadAll(screen); !strings.HasSuffix(string(rest), "\r\x1b[K") {
		t.Errorf("the bar is not erased: %q", rest)
	}
	must(t, cmd.Wait())
}

// withPipes prepares a command that reads /dev/fd/3 and /dev/fd/4, and returns their other ends.
func withPipes(t *testing.T, args ...string) (cmd *exec.Cmd, ends [2]*os.File) {
	cmd = command(t, t.TempDir(), append(args, "/dev/fd/3", "/dev/fd/4")...)
	for i := range ends {
		reader, writer, err := os.Pipe()
		must(t, err)
		t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
		must(t, writer.SetWriteDeadline(time.Now().Add(time.Minute)))
		cmd.ExtraFiles, ends[i] = append(cmd.ExtraFiles, reader), writer
	}
	return cmd, ends
}

func TestDiffDrainsAllItsPipesAtOnce(t *testing.T) {
	dir := unpacked(t, "ggpo/altered") // each is more than a pipe holds
	cmd, ends := withPipes(t, "diff")
	must(t, cmd.Start())
	for i, name := range []string{"A.pcap", "B.pcap"} {
		_, err := ends[i].Write(contentOf(t, dir, name))
		must(t, err)
	}
	must(t, errors.Join(ends[0].Close(), ends[1].Close()))
	if status, err := statusOf(cmd.Wait()); status != 1 {
		t.Errorf("status %d: %v", status, err)
	}
}

func TestASilentPipeHoldsBackNoOther(t *testing.T) {
	const headerSize = 24
	data := contentOf(t, unpacked(t, "core/lockstep-clean"), "a.pcap")
	cmd, ends := withPipes(t, "replay")
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	for i, size := range []int{8 << 10, headerSize} {
		_, err := ends[i].Write(data[:size])
		must(t, err)
	}
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); !strings.HasPrefix(line, "/dev/fd/3") {
		t.Errorf("the first line is %q", line)
	}
	must(t, cmd.Process.Signal(os.Interrupt))
	must(t, cmd.Wait())
}

package tui

import (
	"bytes"
	"context"
	"math"
	"net/netip"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/fixtures"
)

// user drives a model as bubbletea would, but waits for its background work.
type user struct {
	testing.TB
	*model
}

func sample(name string) string { return filepath.Join("..", "fixtures", "captures", name+".pcap.gz") }

func samples(t testing.TB, names ...string) Config {
	var config Config
	for _, name := range names {
		source, err := capture.Open(sample(name))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { source.Close() })
		config.Inputs = append(config.Inputs, Input{name + ".pcap", source})
	}
	return config
}

func inMemory(t testing.TB, files ...fixtures.File) Config {
	var config Config
	for _, file := range files {
		source, err := capture.NewReader(bytes.NewReader(file.Data))
		if err != nil {
			t.Fatal(err)
		}
		config.Inputs = append(config.Inputs, Input{file.Name, source})
	}
	return config
}

// datagrams makes a capture in which two hosts take turns to send, ten times a second.
func datagrams(t testing.TB, payloads ...[]byte) fixtures.File {
	const rawIPv4, start = 228, 1e18
	ends := []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")}
	var file bytes.Buffer
	w := capture.NewWriter(&file)
	for i, payload := range payloads {
		n := len(payload)
		data := []byte{0x45, 0, byte((n + 28) >> 8), byte(n + 28), 0, 0, 0, 0, 64, 17, 0, 0}
		data = append(append(data, ends[i%2].AsSlice()...), ends[1-i%2].AsSlice()...)
		data = append(append(data, 0x1d, 0x2e, 0x1d, 0x2e, byte((n+8)>>8), byte(n+8), 0, 0), payload...)
		if err := w.Write(&capture.Packet{Time: start + capture.Time(i)*1e8, Link: rawIPv4, Length: len(data), Data: data}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return fixtures.File{Name: "made.pcapng", Data: file.Bytes()}
}

// wildClock stamps packets with times from the whole range.
type wildClock struct{ capture.Source }

func (s wildClock) Next(p *capture.Packet) error {
	err := s.Source.Next(p)
	switch {
	case p.Frame < 20:
		p.Time = math.MinInt64 / capture.Time(p.Frame+1)
	case p.Frame%100 == 0:
		p.Time = 0
	case p.Frame > 600:
		p.Time = math.MaxInt64
	}
	return err
}

// start opens an 80x24 window, and returns without waiting for the analysis.
func start(t testing.TB, config Config, profile termenv.Profile) user {
	m, err := newModel(config, profile)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan struct{})
	t.Cleanup(func() { stop(); <-done })
	u := user{t, m}
	u.resize(80, 24)
	go func() { m.session.Run(ctx); close(done) }()
	return u
}

// explore is start, once everything has been read.
func explore(t testing.TB, config Config) user {
	return start(t, config, termenv.TrueColor).awaitsEnd()
}

func (u user) awaitsEnd() user {
	for !u.session.State().IsDone {
		<-u.session.Changed()
	}
	u.send(nil)
	return u
}

func (u user) send(msg tea.Msg) {
	_, command := u.Update(msg)
	u.finish(command)
}

func (u user) finish(command tea.Cmd) {
	if command == nil {
		return
	}
	switch msg := command().(type) {
	case tea.BatchMsg:
		for _, command := range msg {
			u.finish(command)
		}
	case doneMsg:
		if u.player.mode == playing { // take one step, not all to the end
			u.History.Lock()
			msg()
			u.player.mode = paused
			u.History.Unlock()
			msg = func() {}
		}
		u.send(msg)
	}
}

func (u user) resize(width, height int) { u.send(tea.WindowSizeMsg{Width: width, Height: height}) }

var controlKeys = map[rune]tea.KeyType{
	'\r': tea.KeyEnter, '\t': tea.KeyTab, '\x1b': tea.KeyEsc, '\x15': tea.KeyCtrlU, '\x04': tea.KeyCtrlD, ' ': tea.KeySpace,
}

func keyOf(r rune) tea.KeyMsg {
	if kind, ok := controlKeys[r]; ok {
		return tea.KeyMsg{Type: kind, Runes: []rune{r}[:strings.Count(" ", string(r))]}
	}
	return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}}
}

func (u user) keys(keys string) user {
	for _, r := range keys {
		u.send(keyOf(r))
	}
	return u
}

// click clicks on the first place where the screen has some text.
func (u user) click(text string) user {
	u.Helper()
	u.sees(text)
	for y, line := range strings.Split(u.text(), "\n") {
		if before, _, ok := strings.Cut(line, text); ok {
			u.send(tea.MouseMsg{X: ansi.StringWidth(before), Y: y, Button: tea.MouseButtonLeft})
			break
		}
	}
	return u
}

func (u user) text() string {
	lines := strings.Split(ansi.Strip(u.View()), "\n")
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return strings.Join(lines, "\n") + "\n"
}

func (u user) sees(texts ...string) user {
	u.Helper()
	for _, text := range texts {
		if !strings.Contains(u.text(), text) {
			u.Fatalf("%q is not on the screen:\n%s", text, u.text())
		}
	}
	return u
}

func (u user) seesNo(text string) user {
	u.Helper()
	if strings.Contains(u.text(), text) {
		u.Fatalf("%q is on the screen:\n%s", text, u.text())
	}
	return u
}

// awaits keeps taking in the session's news until the screen has some text.
func (u user) awaits(text string) user {
	u.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if u.send(nil); strings.Contains(u.text(), text) {
			break
		}
	}
	return u.sees(text)
}

// checkShape fails unless the frame fills the window exactly, with nothing but
// text and styles.
func (u user) checkShape() {
	u.Helper()
	lines := strings.Split(styles.ReplaceAllString(u.View(), ""), "\n")
	if len(lines) != max(u.height, 1) {
		u.Fatalf("%d lines in a window of %d", len(lines), u.height)
	}
	for _, line := range lines {
		if u.height > 0 && ansi.StringWidth(line) != u.width || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			u.Fatalf("in a window %d wide, a line is %q", u.width, line)
		}
	}
}

var styles = regexp.MustCompile("\x1b\\[0[0-9;]*m")

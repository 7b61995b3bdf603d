package tui

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/describe"
	"github.com/tickshark/tickshark/fixtures"
	"github.com/tickshark/tickshark/tui/internal/history"
)

func TestTwoKeysFromAlertToThePacketsThatDisagree(t *testing.T) {
	for _, keys := range []string{"6\r", "5\r", "e", "3e"} {
		explore(t, samples(t, altered...)).keys(keys).sees("sent 0x0008", "received 0x040c", "word 8", "≠ echo 1036")
	}
	explore(t, samples(t, relayed...)).keys("e").sees("server.pcap frame", "bob.pcap frame", "≠ forwardmove 41")
	explore(t, samples(t, "ggpo/altered/A", "ggpo/altered/B")).keys("e").sees("A.pcap frame", "B.pcap frame", "≠ index 4")
}

func TestDesyncShowsInEveryView(t *testing.T) {
	u := explore(t, samples(t, altered...))
	for _, key := range "123456?" {
		u.keys(string(key)).sees("≠ DESYNC at tick 53636452")
	}
	explore(t, samples(t, "core/lockstep-rough-network/a", "core/lockstep-rough-network/b")).seesNo("DESYNC").keys("5").sees("= AGREE")
}

func TestViewsShareTheCursor(t *testing.T) {
	u := explore(t, samples(t, "ggpo/altered/A", "ggpo/altered/B"))
	u.keys("5:tick 700\r")
	at := u.cursor.Pos
	if row, _ := u.History.Row(at); row.Message.Tick != 700 {
		t.Fatalf("the cursor is at tick %d", row.Message.Tick)
	}
	u.keys("1").sees("tick 700")
	u.keys("2").sees(fmt.Sprintf("─ frame %d of A.pcap", at.Frame))
	u.keys(":t 100\r5")
	if diff := u.panes[diffView].(*diffPane); diff.lines[diff.selected].First.Tick != 100 {
		t.Errorf("the Diff view is at tick %d", diff.lines[diff.selected].First.Tick)
	}
}

func TestNextAndPreviousMark(t *testing.T) {
	u := explore(t, samples(t, stalled...)).keys("2g")
	u.keys("n").sees("82619016").keys("nnnnnnnn").sees("No further alert").keys("N").sees("lockstep.stall")
	u.keys("5g").keys("n\r").sees("sent 0x0002", "received 0x0406")
}

func TestGoTo(t *testing.T) {
	u := explore(t, samples(t, "core/lockstep-clean/a"))
	u.keys(":212\r").sees("frame 212").keys(":Frame 1,000\r").sees("frame 1000").keys(":2.5s\r").sees("2.500 s")
	u.keys(":99999\r").sees("holds frames 1 to").keys("\x15soon\r").sees("want a frame").keys("\x15t99999999999\r").sees("no message reaches")
}

func TestPlayingKeepsToItsSpeed(t *testing.T) {
	u := explore(t, samples(t, "core/lockstep-clean/a")).keys(">>")
	u.player.mode = playing
	u.play(500 * time.Millisecond)
	if since := u.now().Sub(u.extent.First); since != 2*time.Second {
		t.Errorf("half a second at 4x played %s", since)
	}
	if u.play(time.Hour); u.now() != u.extent.Last || u.player.mode != paused {
		t.Error("playing did not stop at the end")
	}
}

func TestFilter(t *testing.T) {
	u := explore(t, samples(t, "core/lockstep-rough-network/a"))
	parity := u.History.Alerts[slices.IndexFunc(u.History.Alerts, func(g *history.AlertGroup) bool { return g.Code == "lockstep.parity" })].Count
	u.keys("/lockstep && !lockstep.parity_o").sees("lockstep.parity_ok").keys("\t\r").sees(fmt.Sprintf(" %d of ", parity), "lockstep.parity:")
	u.keys("/\x15lockstep.wrod == 1\r").sees("column 1", `"lockstep.word"`).keys("\t\r").sees("Filter: lockstep.word == 1")
	u.keys("/\x15ip.src == 203.0.113.9\r").sees("Nothing passes").keys("\x1b").seesNo("Filter:")

	if _, err := newModel(Config{Filter: "lobby.nmae"}, termenv.Ascii); err == nil {
		t.Error("a wrong filter opened the interface")
	}
}

func TestFilterReachesPacketsOfNoProtocol(t *testing.T) {
	u := explore(t, inMemory(t, datagrams(t, []byte("one"), []byte("two"), []byte("three"))))
	u.keys("2/udp && ip.src == 192.0.2.2\r").sees("1 of 3 packets", "74 77 6f")
}

func TestSelectedFieldLightsItsBytes(t *testing.T) {
	u := start(t, samples(t, stalled...), termenv.Ascii).awaitsEnd().keys("2\rhj")
	if lit := "\x1b[0;7m04 06\x1b[0m"; !strings.Contains(u.View(), lit) {
		t.Errorf("the echo's bytes are not lit:\n%q", u.View())
	}
	u.sees(".... .... .... .1.. fire true")
}

func TestMouse(t *testing.T) {
	u := explore(t, samples(t, stalled...))
	u.click("Packets").sees("Frame").click("193").sees("─ frame 193").click("DESYNC").sees("received 0x0406")
	u.click("Timeline").click("┬5").sees("■ paused  5.0")
	for range 6 {
		u.send(tea.MouseMsg{Button: tea.MouseButtonWheelUp})
	}
	u.sees("zoom out")
}

func TestKeysThatArriveTogether(t *testing.T) {
	u := explore(t, samples(t, "core/lockstep-clean/a"))
	u.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("2jjj")})
	u.sees("─ frame 4:")
}

func TestManyWarningsDoNotBuryADesync(t *testing.T) {
	u := explore(t, samples(t, altered...))
	observe, flow := u.History.Observer(), &dissect.Flow{Source: "elsewhere"}
	for range history.MaxAlerts + 500 {
		observe.Alert(dissect.Alert{Place: dissect.Place{Flow: flow}, Code: "game.noise", Severity: dissect.Warning, Text: "noise"})
	}
	u.keys("6").sees("lockstep.desync", "game.noise  10,500 warnings").keys("\r").sees("received 0x040c")
	u.keys("\x1bGl").sees("the first 10,000 are listed")
}

func TestBoardVersionsDifferOnlyInADesync(t *testing.T) {
	differences := func(u user) (n int) {
		board := u.panes[boardView].(*boardPane)
		for at := u.extent.First; at < u.extent.Last; at = at.Add(137 * time.Millisecond) {
			u.seek(at)
			for i := 0; board.gather() && i < board.countBoards(); i++ {
				_, d := board.drawing(i, image.Pt(2, 1))
				n += len(d.differences())
			}
		}
		return n
	}
	for name, config := range map[string]Config{
		"demo":    inMemory(t, fixtures.Demo()...),
		"clean":   samples(t, "frozen-bubble/a-clean-lan/alice", "frozen-bubble/a-clean-lan/bob", "frozen-bubble/a-clean-lan/server"),
		"attacks": samples(t, "frozen-bubble/f-attacks/gina", "frozen-bubble/f-attacks/hugo"),
	} {
		if n := differences(explore(t, config)); n != 0 {
			t.Errorf("%s: %d cells are marked as different", name, n)
		}
	}
	if differences(explore(t, samples(t, bubbles...))) == 0 {
		t.Error("the altered shot marks no cell")
	}
}

func TestEmptyViewsSayWhy(t *testing.T) {
	u := explore(t, inMemory(t, datagrams(t, []byte("hello"))))
	u.keys("1").sees("--describe").keys("3").sees("No boards").keys("4").sees("No roster").keys("5").sees("INCONCLUSIVE").keys("6").sees("No alerts")
	explore(t, inMemory(t, datagrams(t))).sees("The capture holds none")
}

func TestDamagedFileSaysSo(t *testing.T) {
	file := datagrams(t, []byte("one"), []byte("two"))
	file.Data = file.Data[:len(file.Data)-9]
	explore(t, inMemory(t, file)).sees("! damaged file").keys("6").sees("capture.damaged")
}

func TestEvidenceMarksNoFieldByChance(t *testing.T) {
	u := explore(t, samples(t, "core/lockstep-missing/a", "core/lockstep-missing/b"))
	u.keys("e").sees("word 0 (0x0000)", "echo 0 (0x0000)", "does not hold this value").seesNo("≠ echo")
}

func TestServerListIsARoster(t *testing.T) {
	explore(t, samples(t, "atlas/metaserver/capture")).keys("4").sees("not seen yet").keys("G").sees("3 hosts at", "saltmarsh", "198.51.100.20:6767")
}

func TestTextFromTheWireStaysText(t *testing.T) {
	var pings [][]byte
	for i := range 12 {
		name := []string{"北の王🙂\x1b[2J\x1b]0;x\a", "e\u0301\u202e\r\n\x9b\xff界"}[i%2]
		pings = append(pings, append([]byte{1, 1, 0, 0, 0, 1, byte(i / 2), byte(len(name))}, name...))
	}
	file := datagrams(t, pings...)
	file.Name = "bad\x1b[2Jname"
	config := inMemory(t, file)
	config.Analysis.DecodeAs = []string{"udp:7470=lobby"}
	u := explore(t, config).keys("G")
	for _, keys := range []string{"1", "2", "6", "4"} {
		for width := 20; width < 140; width++ {
			u.resize(width, 24)
			u.keys(keys).checkShape()
		}
	}
	u.sees(`北の王🙂\x1b[2J`)
}

func TestPasswordsAreMaskedInEveryPane(t *testing.T) {
	// shown visits every field of every row, with room for all its bytes.
	shown := func(config Config) (all string) {
		u := explore(t, config).keys("2g")
		for previous := (history.Pos{}); u.cursor.Pos != previous; u.keys(".") {
			previous = u.cursor.Pos
			for _, root := range u.panes[packetsView].(*packetsPane).detail.roots {
				all += string(root.data)
			}
			all += u.text()
		}
		return all
	}
	const capture, password = "atlas/xml/capture", "made-up-heron-42"
	if strings.Contains(shown(samples(t, capture)), password) {
		t.Error("the password is shown")
	}
	config := samples(t, capture)
	config.Analysis.ShowSecrets = true
	if !strings.Contains(shown(config), password) {
		t.Error("--show-secrets does not show the password")
	}
}

// trickle is a live source that yields as many packets as it is told to.
type trickle struct {
	capture.Source
	allowed, dropped atomic.Int64
	now              capture.Time
}

func (s *trickle) Next(p *capture.Packet) error {
	if s.allowed.Load() > 0 {
		s.allowed.Add(-1)
		if s.Source.Next(p) == nil {
			s.now = p.Time
			return nil
		}
	}
	time.Sleep(time.Millisecond)
	p.Time = s.now
	return capture.ErrIdle
}

func (s *trickle) Status() capture.Status {
	return capture.Status{Live: true, Dropped: int(s.dropped.Load())}
}

func live(t *testing.T, config Config) (user, *trickle) {
	source := &trickle{Source: config.Inputs[0].Source}
	config.Inputs[0].Source, config.IsStream = source, true
	return start(t, config, termenv.TrueColor), source
}

func TestLiveFollowsAndFreezes(t *testing.T) {
	u, source := live(t, samples(t, "core/lockstep-altered-stall/a"))
	u.sees("Waiting for packets", "0 dropped")
	source.allowed.Add(100)
	u.awaits("frame 100").sees("● live").keys(" ").sees("■ frozen")
	source.allowed.Add(50)
	source.dropped.Add(7)
	u.awaits("150 packets").awaits("7 dropped").sees("frame 100").keys(" ").sees("frame 150")
}

func TestLiveDesyncLeadsToItsPackets(t *testing.T) {
	u, source := live(t, samples(t, "core/lockstep-altered-stall/b"))
	source.allowed.Add(1000)
	u.awaits("DESYNC").keys("e").sees("word 2 (0x0002)", "echo 1030 (0x0406)")
}

func TestUndecidedPayloadsWait(t *testing.T) {
	payloads := slices.Repeat([][]byte{[]byte("hunter2")}, 400)
	u, source := live(t, inMemory(t, datagrams(t, payloads...)))
	source.allowed.Add(1)
	u.keys("2").awaits("frame 1").sees("--show-secrets").seesNo("hunt")
	source.allowed.Add(399)
	u.awaits("frame 400").keys("g").sees("hunt")
}

func TestSave(t *testing.T) {
	config := samples(t, "core/lockstep-clean/a")
	config.Create = func(path string) (io.WriteCloser, error) { return os.Create(path) }
	path := filepath.Join(t.TempDir(), "held.pcapng")
	u := explore(t, config)
	u.resize(200, 24)
	u.keys("s\x15" + path + "\r").sees("Saved").keys("s\x15" + path + "\r").sees("exists already")

	saved, err := capture.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer saved.Close()
	original := samples(t, "core/lockstep-clean/a").Inputs[0].Source
	for {
		var got, want capture.Packet
		gotErr, wantErr := saved.Next(&got), original.Next(&want)
		if errors.Is(gotErr, io.EOF) && errors.Is(wantErr, io.EOF) {
			return
		}
		if gotErr != nil || wantErr != nil || got.Time != want.Time || !bytes.Equal(got.Data, want.Data) {
			t.Fatalf("frame %d was saved wrongly: %v, %v", want.Frame, gotErr, wantErr)
		}
	}
}

func TestSaveLeavesOutPasswords(t *testing.T) {
	for _, showSecrets := range []bool{false, true} {
		config := samples(t, "atlas/bach/capture")
		config.Analysis.ShowSecrets = showSecrets
		config.Create = func(path string) (io.WriteCloser, error) { return os.Create(path) }
		path := filepath.Join(t.TempDir(), "held.pcapng")
		u := explore(t, config)
		u.resize(200, 24)
		u.keys("s\x15" + path + "\r").sees("Saved")
		saved, err := os.ReadFile(path)
		if hasPassword := bytes.Contains(saved, []byte("made-up-heron-42")); err != nil || hasPassword != showSecrets {
			t.Errorf("with ShowSecrets %v, the password is saved: %v, %v", showSecrets, hasPassword, err)
		}
	}
}

func TestDescriptionIsReloaded(t *testing.T) {
	original, err := os.ReadFile("../fixtures/captures/own-protocol/skirmish.yaml")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "game.yaml")
	save := func(text string) { // as editors do
		if err := errors.Join(os.WriteFile(path+"~", []byte(text), 0o666), os.Rename(path+"~", path)); err != nil {
			t.Fatal(err)
		}
	}
	save(string(original))
	config := samples(t, "own-protocol/skirmish-altered/a", "own-protocol/skirmish-altered/b")
	config.Watch = []string{path}
	config.Reload = func() ([]dissect.Protocol, error) {
		protocol, err := describe.Load(path)
		return []dissect.Protocol{protocol}, err
	}
	if config.Analysis.Protocols, err = config.Reload(); err != nil {
		t.Fatal(err)
	}
	u := explore(t, config).keys("2:100\r").sees("skirmish", "DESYNC at tick 246")

	save("fields: [")
	u.awaits("Not reloaded").sees("skirmish")
	save(strings.ReplaceAll(string(original), "skirmish", "melee"))
	u.awaits("melee").awaits("DESYNC at tick 246").sees("─ frame 100 ").seesNo("Not reloaded")

	// As when another branch is checked out.
	if err := os.RemoveAll(filepath.Dir(path)); err != nil {
		t.Fatal(err)
	}
	u.awaits("Not reloaded")
	if err := os.Mkdir(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	save(string(original))
	u.awaits("skirmish").seesNo("Not reloaded")
}

func TestAProtoFileIsReloaded(t *testing.T) {
	dir := t.TempDir()
	save := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	save("game.yaml", "protocol: game\nproto: game.proto\nencoding: Move")
	save("game.proto", `syntax = "proto3"; message Move { uint32 speed = 1; }`)
	config := inMemory(t, datagrams(t, []byte{8, 1}, []byte{8, 2}))
	config.Watch, config.Analysis.DecodeAs = []string{filepath.Join(dir, "game.yaml")}, []string{"udp:7470=game"}
	config.Reload = func() ([]dissect.Protocol, error) {
		protocol, err := describe.Load(config.Watch[0])
		return []dissect.Protocol{protocol}, err
	}
	var err error
	if config.Analysis.Protocols, err = config.Reload(); err != nil {
		t.Fatal(err)
	}
	u := explore(t, config).keys("2").sees("speed=2")
	save("game.proto", `syntax = "proto3"; message Move { uint32 heading = 1; }`)
	u.awaits("heading=2")
}

func TestCtrlZCanBeRefused(t *testing.T) {
	config := inMemory(t, datagrams(t, []byte("hello")))
	config.NoSuspend = "Still saving"
	u := explore(t, config)
	u.send(tea.KeyMsg{Type: tea.KeyCtrlZ})
	u.sees("Still saving")
}

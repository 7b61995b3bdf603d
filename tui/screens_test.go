package tui

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/google/go-cmp/cmp"
	"github.com/muesli/termenv"

	"github.com/tickshark/tickshark/fixtures"
)

var update = flag.Bool("update", false, "rewrite the golden screens and the manual's table of keys")

var (
	stalled = []string{"core/lockstep-altered-stall/a", "core/lockstep-altered-stall/b"}
	altered = []string{"core/lockstep-altered/a", "core/lockstep-altered/b"}
	bubbles = []string{"frozen-bubble/c-altered-fire/carol", "frozen-bubble/c-altered-fire/dave"}
	relayed = []string{"doom/altered/alice", "doom/altered/server", "doom/altered/bob"}
)

func TestGoldenScreens(t *testing.T) {
	for _, screen := range []struct {
		name     string
		captures []string
		keys     string
	}{
		{"timeline", stalled, ""},
		{"ladder", stalled, "+++++"},
		{"packets", stalled, "2"},
		{"evidence", stalled, "e"},
		{"diff", stalled, "5"},
		{"alerts", stalled, "6"},
		{"help", stalled, "?"},
		{"lobby", []string{"core/lobby-roster/a"}, "4G"},
		{"flows", []string{"unknown/game-4/a"}, "LL"},
		{"board", []string{"core/board-udp-rle/a"}, "3...."},
		{"terrain", []string{"core/atlas-planar-base10/a"}, "3"},
		{"bubbles", bubbles, "3n"},
	} {
		t.Run(screen.name, func(t *testing.T) {
			u := start(t, samples(t, screen.captures...), termenv.Ascii) // so that nothing rests on colour
			u.awaitsEnd().keys(screen.keys).checkShape()
			path := filepath.Join("testdata", screen.name+".txt")
			if *update {
				if err := os.WriteFile(path, []byte(u.text()), 0o666); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(string(want), u.text()); diff != "" {
				t.Errorf("the screen has changed; if that is right, run go test ./tui -update (-want +got):\n%s", diff)
			}
		})
	}
}

func TestManualListsTheKeys(t *testing.T) {
	const path, header = "../docs/tui.md", "| Keys | Action |\n|---|---|\n"
	table := header
	for _, b := range bindings {
		table += fmt.Sprintf("| `%s` | %s |\n", strings.Join(b.names(), "` `"), b.help)
	}
	manual, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if *update {
		before, rest, _ := strings.Cut(string(manual), header)
		_, after, _ := strings.Cut(rest, "\n\n")
		manual = []byte(before + table + "\n" + after)
		if err := os.WriteFile(path, manual, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if !strings.Contains(string(manual), table+"\n") {
		t.Errorf("%s lacks this table; run go test ./tui -update:\n%s", path, table)
	}
}

func TestNoKeyHasTwoMeanings(t *testing.T) {
	for _, b := range bindings {
		for _, key := range b.keys {
			if actionOf(key) != b.action {
				t.Errorf("%q does not mean %q", key, b.help)
			}
		}
	}
}

// TestMonkey presses, clicks and resizes at random.
func TestMonkey(t *testing.T) {
	gestures := slices.Concat(strings.Split("1234567cfe?\t\r\r\x1b\x04\x15jjkkhhllgG.,nNHL<>[]]++-0z", ""), []string{
		"/alert\r", "/\x15tick > 600\r", "/\x15frame.number == 0\r", "/\x15x\r\x1b", "/\x15\r", ":t412\r\x1b", ":7\r\x1b", ":1.5s\r\x1b",
	})
	wild := samples(t, altered...)
	wild.Inputs[0].Source = wildClock{wild.Inputs[0].Source}
	for name, config := range map[string]Config{
		"wild":    wild,
		"demo":    inMemory(t, fixtures.Demo()...),
		"bubbles": samples(t, bubbles...),
		"relayed": samples(t, relayed...),
		"setup":   samples(t, "core/lockstep-seed/a", "core/lockstep-seed/b"),
		"missing": samples(t, "core/lockstep-missing/a", "core/lockstep-missing/b"),
		"atlas":   samples(t, "atlas/xml/capture", "atlas/metaserver/capture"),
		"unknown": samples(t, "unknown/game-4/a", "unknown/game-4/b"),
		"one":     inMemory(t, datagrams(t, []byte("hello"))),
		"empty":   inMemory(t, datagrams(t)),
		"nothing": {},
	} {
		t.Run(name, func(t *testing.T) {
			u, random := explore(t, config), rand.New(rand.NewPCG(*monkeySeed, uint64(len(name))))
			for range 400 {
				switch random.IntN(12) {
				case 0:
					u.resize(random.IntN(12), random.IntN(8))
				case 1, 2:
					u.resize(random.IntN(140), random.IntN(40))
				case 3, 4:
					u.send(tea.MouseMsg{X: random.IntN(u.width + 1), Y: random.IntN(u.height + 1), Button: tea.MouseButtonLeft})
				default:
					u.keys(gestures[random.IntN(len(gestures))])
				}
				u.checkShape()
			}
		})
	}
}

var monkeySeed = flag.Uint64("monkey", 1, "the seed of TestMonkey")

func TestEveryViewFitsEveryTinyWindow(t *testing.T) {
	u := explore(t, inMemory(t, fixtures.Demo()...))
	for _, keys := range []string{"1", "+++++++", "2", "\r", "3", "]]", "4", "5", "6", "7", "e", "?", "/lo"} {
		u.keys(keys)
		for _, width := range []int{0, 1, 2, 3, 5, 8, 13, 21, 34, 120} {
			for height := range 10 {
				u.resize(width, height)
				u.checkShape()
			}
		}
	}
}

func TestNoColorSendsNone(t *testing.T) {
	u := start(t, inMemory(t, fixtures.Demo()...), termenv.Ascii).awaitsEnd()
	for _, key := range "123456e" {
		for _, style := range styles.FindAllString(u.keys(string(key)).View(), -1) {
			if strings.Trim(style, "\x1b[m;0147") != "" {
				t.Fatalf("view %c sends %q", key, style)
			}
		}
	}
}

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/klauspost/compress/zstd"

	"github.com/tickshark/tickshark/capture"
)

// verdictCase is a row of cases.tsv.
type verdictCase struct {
	folder               string
	files                []string
	verdict, cause, tick string
}

func readCases(t *testing.T) []verdictCase {
	table, err := os.ReadFile(filepath.Join(capturesDir, "cases.tsv"))
	must(t, err)
	var cases []verdictCase
	for _, row := range slices.Collect(strings.Lines(string(table)))[1:] {
		cells := strings.Split(row, "\t")
		cases = append(cases, verdictCase{cells[0], strings.Fields(cells[1]), cells[2], cells[3], cells[4]})
	}
	return cases
}

func (c verdictCase) status() int {
	return map[string]int{"agree": 0, "desync": 1, "inconclusive": 3}[c.verdict]
}

func (c verdictCase) flags(t *testing.T) []string {
	if !strings.HasPrefix(c.folder, "own-protocol/") {
		return nil
	}
	description, err := filepath.Abs(filepath.Join(capturesDir, "own-protocol", "skirmish.yaml"))
	must(t, err)
	return []string{"--describe", description}
}

// hold runs diff, and checks its verdict and the keys that scripts rely on.
func (c verdictCase) hold(t *testing.T, dir string, files []string) {
	t.Helper()
	got := runToEnd(t, command(t, dir, slices.Concat([]string{"diff", "--format", "json"}, c.flags(t), files)...))
	var result struct {
		Verdict string
		Summary string
		Sources []struct{ Name string }
		Matches []struct {
			Unchecked []string
			First     *struct {
				Tick  json.Number
				Cause string
				Views []struct{ Source string }
			}
		}
	}
	if err := json.Unmarshal([]byte(got.stdout), &result); err != nil {
		t.Fatalf("%v: %v\n%s", files, err, got.stderr)
	}
	found := []string{result.Verdict, "", ""}
	for _, match := range slices.Backward(result.Matches) {
		if match.Unchecked == nil {
			t.Errorf("%v: unchecked is no list", files)
		}
		if first := match.First; first != nil {
			found[1], found[2] = first.Cause, first.Tick.String()
			if len(first.Views) == 0 || !slices.Contains(files, first.Views[0].Source) {
				t.Errorf("%v: the views are %v", files, first.Views)
			}
		}
	}
	if want := []string{c.verdict, c.cause, c.tick}; !slices.Equal(found, want) || got.status != c.status() {
		t.Errorf("%v: %q with status %d, want %q: %s", files, found, got.status, want, result.Summary)
	}
	if len(result.Sources) != len(files) || result.Sources[0].Name != files[0] {
		t.Errorf("%v: the sources are %v", files, result.Sources)
	}
}

// resavings turn the nth capture of a match into another file that must give
// the same verdict.
var resavings = map[string]func(t *testing.T, n int, packets []capture.Packet) []byte{
	"clocks-shifted": func(t *testing.T, n int, packets []capture.Packet) []byte {
		shift := []time.Duration{50 * time.Hour, -1234567 * time.Microsecond, 0, 3 * time.Millisecond}[n]
		for i := range packets {
			packets[i].Time = packets[i].Time.Add(shift)
		}
		return encodePackets(t, capture.NewPcapWriter, packets)
	},
	"pcapng-zstd": func(t *testing.T, _ int, packets []capture.Packet) []byte {
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
		must(t, err)
		return encoder.EncodeAll(encodePackets(t, capture.NewWriter, packets), nil)
	},
	"all-twice":   func(t *testing.T, _ int, packets []capture.Packet) []byte { return mirrored(t, packets, 2) },
	"first-twice": func(t *testing.T, n int, packets []capture.Packet) []byte { return mirrored(t, packets, 2-min(n, 1)) },
}

// mirrored repeats each packet, as a bridge or a mirror port does.
func mirrored(t *testing.T, packets []capture.Packet, copies int) []byte {
	var repeated []capture.Packet
	for _, p := range packets {
		for range copies {
			repeated = append(repeated, p)
			p.Time = p.Time.Add(time.Microsecond)
		}
	}
	return encodePackets(t, capture.NewWriter, repeated)
}

func permutations(items []string) [][]string {
	if len(items) < 2 {
		return [][]string{items}
	}
	var all [][]string
	for i, first := range items {
		for _, rest := range permutations(slices.Concat(items[:i], items[i+1:])) {
			all = append(all, append([]string{first}, rest...))
		}
	}
	return all
}

func TestCases(t *testing.T) {
	for _, c := range readCases(t) {
		t.Run(c.folder+"/"+strings.Join(c.files, "+"), func(t *testing.T) {
			t.Parallel()
			dir := unpacked(t, c.folder)
			for _, files := range permutations(c.files) {
				c.hold(t, dir, files)
			}
			c.holdAsText(t, dir)
			if filepath.Ext(c.files[0]) != ".pcap" {
				return
			}
			for name, resave := range resavings {
				var files []string
				for n, file := range c.files {
					files = append(files, fmt.Sprintf("%s-%s", name, file))
					writeFile(t, filepath.Join(dir, files[n]), resave(t, n, readPackets(t, filepath.Join(dir, file))))
				}
				c.hold(t, dir, files)
			}
		})
	}
}

func (c verdictCase) holdAsText(t *testing.T, dir string) {
	got := runToEnd(t, command(t, dir, slices.Concat([]string{"diff"}, c.flags(t), c.files)...))
	sentence, _, _ := strings.Cut(got.stdout, "\n\n")
	if got.status != c.status() || !strings.Contains(strings.ToLower(sentence), c.verdict) || !strings.Contains(sentence, c.tick) {
		t.Errorf("status %d, and the text begins: %s", got.status, sentence)
	}
	for line := range strings.Lines(got.stdout) {
		if ansi.StringWidth(line) > 80 || strings.Contains(line, "\x1b") {
			t.Errorf("a line is too wide, or coloured: %q", line)
		}
	}
}

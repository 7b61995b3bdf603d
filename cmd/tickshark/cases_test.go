package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/klauspost/compress/zstd"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/cmd/internal/console"
)

// TestCases runs diff on each row of every table under fixtures/captures whose
// name ends in cases.tsv. The columns are:
//
//	folder   where the command runs, from the table's own
//	files    with or without the .gz that they are stored with
//	verdict  or "refused" for exit status 2; a|b allows either, the first being better
//	cause    a|b likewise
//	tick
//	also     further demands; see answer.meets
//	flags    quoted as for a shell; $PROJECT is the project's root
//	note
func TestCases(t *testing.T) {
	root, err := filepath.Abs(capturesDir)
	must(t, err)
	must(t, filepath.WalkDir(root, func(table string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(table, "cases.tsv") {
			return err
		}
		for _, c := range readCases(t, table, filepath.Join(root, "../..")) {
			folder, err := filepath.Rel(root, c.dir)
			must(t, err)
			t.Run(filepath.ToSlash(folder)+"/"+strings.Join(c.files, "+"), func(t *testing.T) {
				for _, files := range orders(c.files) {
					c.hold(t, files)
				}
				c.holdAsText(t)
				if table == filepath.Join(root, "cases.tsv") {
					c.holdResaved(t)
				}
			})
		}
		return nil
	}))
}

// verdictCase is a row of a table.
type verdictCase struct {
	dir, tick                            string
	files, verdicts, causes, also, flags []string
}

var flagWord = regexp.MustCompile(`'([^']*)'|"([^"]*)"|(\S+)`)

func readCases(t *testing.T, table, project string) (cases []verdictCase) {
	text, err := os.ReadFile(table)
	must(t, err)
	rows := strings.Split(strings.TrimRight(string(text), "\n"), "\n")
	for _, row := range rows[1:] {
		cell := map[string]string{}
		for i, value := range strings.Split(row, "\t") {
			cell[strings.Split(rows[0], "\t")[i]] = value
		}
		c := verdictCase{
			dir: filepath.Join(filepath.Dir(table), cell["folder"]), tick: cell["tick"],
			files: strings.Fields(cell["files"]), also: strings.Fields(cell["also"]),
			verdicts: strings.Split(cell["verdict"], "|"), causes: strings.Split(cell["cause"], "|"),
		}
		for i, file := range c.files {
			if _, err := os.Stat(filepath.Join(c.dir, file)); err != nil {
				c.files[i] += ".gz"
			}
		}
		for _, word := range flagWord.FindAllStringSubmatch(cell["flags"], -1) {
			c.flags = append(c.flags, strings.ReplaceAll(strings.Join(word[1:], ""), "$PROJECT", project))
		}
		cases = append(cases, c)
	}
	return cases
}

// runHere runs a command in the test's own process, which is many times faster
// than starting one. It borrows the process's folder and outputs, so the test
// cannot be parallel.
func runHere(t *testing.T, dir string, args ...string) ran {
	t.Helper()
	t.Chdir(dir)
	var outputs [2]*os.File
	for i := range outputs {
		file, err := os.CreateTemp(t.TempDir(), "")
		must(t, err)
		defer file.Close()
		outputs[i] = file
	}
	defer func(args []string, out, errs *os.File, notices *console.Console) {
		os.Args, os.Stdout, os.Stderr, stderr = args, out, errs, notices
	}(os.Args, os.Stdout, os.Stderr, stderr)
	os.Args, os.Stdout, os.Stderr, stderr = append([]string{"tickshark"}, args...), outputs[0], outputs[1], console.New(outputs[1])
	status := run()
	var texts [2]string
	for i, file := range outputs {
		text, err := os.ReadFile(file.Name())
		must(t, err)
		texts[i] = string(text)
	}
	return ran{status: int(status), stdout: texts[0], stderr: texts[1]}
}

var verdictOfStatus = map[int]string{0: "agree", 1: "desync", 2: "refused", 3: "inconclusive"}

// answer is the keys of diff's JSON that scripts rely on.
type answer struct {
	Verdict, Summary string
	Matches, Flows   []struct {
		Complete   bool
		Players    []any
		Unchecked  []string
		Directions []struct{ Lost int }
		First      *firstDifference
	}
}

type firstDifference struct {
	Tick         json.Number
	Cause, Blame string
	Changes      []struct{ Name string }
	Views        []struct{ Source string }
}

func (a *answer) first() *firstDifference {
	for _, match := range a.Matches {
		if match.First != nil {
			return match.First
		}
	}
	return &firstDifference{}
}

func (c verdictCase) hold(t *testing.T, files []string) {
	t.Helper()
	got := runHere(t, c.dir, slices.Concat([]string{"diff", "--format", "json"}, c.flags, files)...)
	verdict := verdictOfStatus[got.status]
	var a answer
	if verdict != "refused" {
		if err := json.Unmarshal([]byte(got.stdout), &a); err != nil || a.Verdict != verdict {
			t.Fatalf("%v: %q with status %d: %v\n%s", files, a.Verdict, got.status, err, got.stderr)
		}
	}
	said, first := a.Summary+" "+got.stderr, a.first()
	if !slices.Contains(c.verdicts, verdict) {
		t.Fatalf("%v: %s, want %v: %s", files, verdict, c.verdicts, said)
	}
	if verdict == "desync" && (!slices.Contains(c.causes, first.Cause) || first.Tick.String() != c.tick || len(first.Views) == 0) {
		t.Errorf("%v: %+v, want %v at %q: %s", files, first, c.causes, c.tick, said)
	}
	for _, match := range a.Matches {
		if match.Unchecked == nil {
			t.Errorf("%v: unchecked is no list", files)
		}
	}
	for _, demand := range c.also {
		if (verdict == c.verdicts[0] || strings.HasPrefix(demand, "says=")) && !a.meets(demand, said) {
			t.Errorf("%v: %s does not hold: %s", files, demand, said)
		}
	}
}

// meets reports whether the answer meets a demand:
//
//	field=WORD             some change of the first difference is named with it
//	blame=WHO, blame!=WHO  its blame
//	complete=BOOL          of the first match
//	players=N              of the first match
//	matches=N
//	lost=N                 packets, in all directions
//	summary=WORD           is in the summary, in any letter case
//	says=WORD              is there or on standard error
func (a *answer) meets(demand, said string) bool {
	key, want, _ := strings.Cut(demand, "=")
	first := a.first()
	switch key {
	case "field":
		return slices.ContainsFunc(first.Changes, func(c struct{ Name string }) bool { return strings.Contains(c.Name, want) })
	case "blame":
		return first.Blame == want
	case "blame!":
		return first.Blame != "" && first.Blame != want
	case "complete":
		return len(a.Matches) > 0 && fmt.Sprint(a.Matches[0].Complete) == want
	case "players":
		return len(a.Matches) > 0 && fmt.Sprint(len(a.Matches[0].Players)) == want
	case "matches":
		return fmt.Sprint(len(a.Matches)) == want
	case "lost":
		lost := 0
		for _, flow := range slices.Concat(a.Matches, a.Flows) {
			for _, direction := range flow.Directions {
				lost += direction.Lost
			}
		}
		return fmt.Sprint(lost) == want
	case "summary":
		return strings.Contains(strings.ToLower(a.Summary), strings.ToLower(want))
	}
	return key == "says" && strings.Contains(strings.ToLower(said), strings.ToLower(want))
}

func (c verdictCase) holdAsText(t *testing.T) {
	got := runHere(t, c.dir, slices.Concat([]string{"diff"}, c.flags, c.files)...)
	verdict := verdictOfStatus[got.status]
	sentence, _, _ := strings.Cut(got.stdout, "\n\n")
	switch {
	case !slices.Contains(c.verdicts, verdict),
		verdict != "refused" && !strings.Contains(strings.ToLower(sentence), verdict),
		verdict == "desync" && !strings.Contains(sentence, c.tick):
		t.Errorf("status %d, and the text begins: %s", got.status, sentence)
	}
	for line := range strings.Lines(got.stdout) {
		if ansi.StringWidth(line) > 80 || strings.Contains(line, "\x1b") {
			t.Errorf("a line is too wide, or coloured: %q", line)
		}
	}
}

func (c verdictCase) holdResaved(t *testing.T) {
	if slices.ContainsFunc(c.files, func(file string) bool { return !strings.Contains(file, ".pcap") }) {
		return
	}
	dir := t.TempDir()
	for name, resave := range resavings {
		var files []string
		for n, file := range c.files {
			files = append(files, filepath.Join(dir, name+"-"+file))
			writeFile(t, files[n], resave(t, n, readPackets(t, filepath.Join(c.dir, file))))
		}
		c.hold(t, files)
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

// orders returns every order of up to three files, and two orders of more.
func orders(files []string) [][]string {
	backwards := slices.Clone(files)
	slices.Reverse(backwards)
	switch len(files) {
	case 1:
		return [][]string{files}
	case 3:
		var all [][]string
		for i := range files {
			all = append(all, slices.Concat(files[i:], files[:i]), slices.Concat(backwards[i:], backwards[:i]))
		}
		return all
	}
	return [][]string{files, backwards}
}

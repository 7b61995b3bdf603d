package logs_test

import (
	"compress/gzip"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/dissect/ticklog"
)

// open reads texts as the logs a, b and so on. Flags are as diff takes them.
func open(flags []string, texts ...string) (*logs.Comparison, error) {
	var options ticklog.Options
	for _, flag := range flags {
		var err error
		switch name, text, _ := strings.Cut(flag, " "); name {
		case "--role":
			err = options.AddRole(text)
		case "--pattern":
			err = options.AddPattern(text)
		case "--ignore":
			options.Ignore = append(options.Ignore, text)
		case "--snapshot":
			options.Snapshot = true
		case "--show-secrets":
			options.ShowSecrets = true
		}
		if err != nil {
			return nil, err
		}
	}
	var opened []*ticklog.Log
	for i, text := range texts {
		log, err := ticklog.Open(string(rune('a'+i)), strings.NewReader(text), int64(len(text)), &options)
		if err != nil {
			return nil, err
		}
		opened = append(opened, log)
	}
	return logs.Compare(opened...)
}

// outcome gives a verdict in short and then in its sentence, or else the error.
func outcome(flags []string, texts ...string) string {
	compared, err := open(flags, texts...)
	if err != nil {
		return err.Error()
	}
	result := compared.Join(&desync.Result{})
	short, m := string(result.Verdict), result.Matches[0]
	switch result.Verdict {
	case desync.Agree:
		short = fmt.Sprintf("agree %d+%d", m.Inputs, m.States)
	case desync.Desync:
		short = fmt.Sprint(m.Differences[0].Cause, " ", m.Differences[0].Tick)
	}
	return short + ": " + result.Summary
}

func compare(texts ...string) string { return outcome(nil, texts...) }

// check takes the start of an outcome, and then after each * more that it must hold.
func check(t *testing.T, name, got, want string) {
	t.Helper()
	pieces := strings.Split(want, "*")
	isRight := strings.HasPrefix(got, pieces[0]) && (len(pieces) > 1 || strings.HasPrefix(got, want+":") || strings.Contains(want, ":"))
	for _, piece := range pieces[1:] {
		isRight = isRight && strings.Contains(got, piece)
	}
	if !isRight {
		t.Errorf("%s:\n got %.400s\nwant %s", name, got, want)
	}
}

func sample(t testing.TB, name string) (a, b string) {
	folder := "own-protocol/skirmish-" + name
	return string(prototest.File(t, folder+"/a.csv")), string(prototest.File(t, folder+"/b.csv"))
}

func rewrite(pattern, with string) func(string) string {
	return func(text string) string { return regexp.MustCompile("(?m)"+pattern).ReplaceAllString(text, with) }
}

const dataRow = `^(\d+),(\d+),(\w+),(\w+)$`

var savedForms = map[string]func(string) string{
	"as it is":    rewrite(`^\z`, ""),
	"semicolons":  rewrite(`,`, ";"),
	"tabs":        rewrite(`,`, "\t"),
	"spaces":      rewrite(`,`, "  "),
	"padded":      rewrite(`,`, " , "),
	"quoted":      rewrite(`\w+`, `"$0"`),
	"upper case":  strings.ToUpper,
	"BOM":         rewrite(`\A`, "\ufeff"),
	"CRLF":        rewrite(`\n`, "\r\n"),
	"CR":          rewrite(`\n`, "\r"),
	"empty rows":  rewrite(`\n`, "\n,,,\n\n"),
	"a title":     rewrite(`\A`, "Tick and state log, \"north\nsep=,\n\n"),
	"more":        rewrite(`^.+$`, "x,$0,\"y, z\""),
	"other names": rewrite(`\A.*`, "# Frame,Player ID,Inputs,Checksum"),
	"no last end": rewrite(`\n\z`, ""),
	"0x":          rewrite(dataRow, "$1,$2,$3,0X$4"),
	"no 0x":       rewrite(`0x0*(\w)`, "$1"),
	"guarded":     rewrite(dataRow, `$1.0,$2,'$3,="$4"`),
	"points":      rewrite(dataRow, `$1.0,$2.0,$3,$4`),
	"colours":     rewrite(`0x\w+`, "\x1b[1;32m$0\x1b[0m"),
	"JSON Lines":  rewrite(dataRow, `{"Tic": $1, "player": $2, "input": "$3", "state": "$4", "fps": null}`),
	"gzip": func(text string) string {
		var packed strings.Builder
		w := gzip.NewWriter(&packed)
		_, _ = w.Write([]byte(text))
		w.Close()
		return packed.String()
	},
	"UTF-16": func(text string) string {
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return text
	},
	"decimal": func(text string) string {
		return regexp.MustCompile(`0x\w+,\w+`).ReplaceAllStringFunc(text, func(cells string) string {
			var input, state uint64
			_, _ = fmt.Sscanf(cells, "0x%x,%x", &input, &state)
			return fmt.Sprint(input, ",", state)
		})
	},
}

func TestSamplesAsPeopleSaveThem(t *testing.T) {
	for name, want := range map[string]string{"clean": "agree 1200+600", "altered": "altered 246", "state": "state 388"} {
		a, b := sample(t, name)
		for form, save := range savedForms {
			savedA, savedB := save(a), save(b)
			for _, texts := range [][]string{{savedA, b}, {savedA, savedB}} {
				check(t, name+", "+form, compare(texts...), want)
			}
		}
	}
}

func TestLogsBesideCaptures(t *testing.T) {
	const folder = "ggpo/state-only-desync/"
	analysis, err := analyze.New(analyze.Options{Sources: 2, KeepSamples: analyze.AllSamples})
	if err != nil {
		t.Fatal(err)
	}
	table := string(prototest.File(t, folder+"checksums.csv"))
	var texts []string
	for peer, header := range map[string]string{"A": "frame,checksum,other", "B": "frame,other,checksum"} {
		run, err := analysis.Capture(peer)
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range prototest.Sample(t, folder+peer+".pcap").Packets {
			run.Packet(&p)
		}
		run.Close()
		texts = append(texts, rewrite(`\A.*`, header)(table))
	}
	compared, err := open([]string{"--ignore other"}, texts...)
	if err != nil {
		t.Fatal(err)
	}
	analysis.SetLogs(compared)
	result := analysis.Result()
	if m := result.Matches[0]; m.Protocol != "ggpo" || m.Inputs == 0 || len(m.Differences) == 0 || m.Differences[0].Cause != desync.State || m.Differences[0].Tick != 300 || m.Differences[0].Blame != desync.BlameGame {
		t.Error(result.Summary)
	}
}

func TestCutAnywhereIsNoDesync(t *testing.T) {
	a, b := sample(t, "clean")
	for end := 200; end < 300; end++ {
		if got := compare(a[:end], b[:400]); !strings.HasPrefix(got, "agree") {
			t.Errorf("cut after %q: %s", a[end-20:end], got)
		}
	}
}

// run returns rows of a tick and a value, which differ from seed to seed.
func run(ticks, seed int) string {
	var rows strings.Builder
	for tick := range ticks {
		fmt.Fprintf(&rows, "%d,%d\n", tick, tick*seed)
	}
	return rows.String()
}

func TestPairs(t *testing.T) {
	const states, inputs, both = "tick,state\n", "tick,input\n", "tick,player,input,state\n"
	const export = "tick,player,input,state,frame,time,parts\n"
	for _, c := range []struct{ name, a, b, want string }{
		{"the last row counts", inputs + "1,5\n2,6\n1,7\n2,6\n", inputs + "1,7\n2,6\n", "agree 2+0"},
		{"a row goes back to its first value", inputs + "1,5\n1,7\n1,5\n", inputs + "1,7\n", "altered 1"},
		{"a rollback of one player", both + "1,0,1,aa\n1,1,2,aa\n1,1,3,bb\n", both + "1,0,1,bb\n1,1,3,bb\n", "agree 2+1"},
		{"hex that shows in one log only", inputs + "1,10\n2,11\n", inputs + "1,10\n2,1a\n", "altered 2"},
		{"ten is not sixteen", inputs + "1,10\n2,17\n3,10\n", inputs + "1,0xa\n2,0x11\n3,0x10\n", "altered 3"},
		{"zeros that a spreadsheet dropped", inputs + "1,00000010\n2,0000001a\n", inputs + "1,10\n2,0000001a\n", "agree 2+0"},
		{"leading zeros with no history", inputs + "1,0010\n", inputs + "1,10\n", "inconclusive*leading zeros"},
		{"long numbers keep their digits", `{"tick":1,"state":18446744073709551615}`, `{"tick":1,"state":18446744073709551614}`, "state 1"},
		{"long hashes", states + "1," + strings.Repeat("ab", 32), states + "1," + strings.Repeat("AB", 31) + "AC", "state 1"},
		{"spaces part values", inputs + "1,1  2\n2,1 23\n", inputs + "1,1 2\n2,12 3\n", "altered 2"},
		{"letter case in words", inputs + "1,Left\n", inputs + "1,left\n", "altered 1"},
		{"floats", inputs + "1,1.50\n2,3.000000\n", inputs + "1,1.5\n2,3\n", "agree 2+0"},
		{"objects", `{"tick":1,"input":{"x":1,"y":2}}`, `[{"frame":1, "input":{"y":2, "x":1}}]`, "agree 1+0"},
		{"no checksum at a tick", states + "1,-\n2,aa\n3,\n", states + "1,bb\n2,aa\n3,cc\n", "agree 0+1"},
		{"unknown digits", export + "1,0,0x?4,,9,,\n2,0,0x?4,,10,,\n", export + "1,0,0x14,,5,,\n2,0,0x15,,6,,\n", "altered 2"},
		{"unknown parts", export + "1,0,x=? y=1,,,,\n2,0,x=2 y=1,,,,\n", export + "1,0,x=-10 y=1,,,,\n2,0,x=2 y=1,,,,\n", "agree 2+0"},
		{"an export's players differ", export + "1,0,,aa,,,\n1,1,,bb,,,\n", export + "1,0,,aa,,,\n1,1,,bb,,,\n", "state 1"},
		{"one log's players differ", both + "1,0,,aa\n1,1,,aa\n2,0,,bb\n2,1,,cc\n", states, "state 2*bb for player 0 and cc for player 1"},
		{"a checksum for each player", both + "1,0,,aa\n1,1,,bb\n", both + "1,1,,bb\n1,0,,aa\n", "agree 0+1"},
		{"each logs as its own player", both + "1,0,,aa\n2,0,,bb\n", both + "1,1,,aa\n2,1,,cc\n", "state 2"},
		{"two matches", "match,tick,state\n1,0,aa\n2,0,bb\n", "match,tick,state\n1,0,aa\n2,0,cc\n", "state 0"},
		{"letter case in players", both + "1,Ann,1,\n", both + "1,ANN,2,\n", "altered 1"},
		{"ticks that start over", states + "0,aa\n" + strings.Repeat("999,bb\n", 300) + "0,cc\n", states + "0,cc\n", "agree*no other log holds run 1 of a"},
		{"an earlier, longer run", states + run(900, 1) + run(300, 2), states + run(700, 3) + run(300, 2), "inconclusive*nothing shows"},
		{"one player after the other", both + strings.ReplaceAll(run(99, 1), ",", ",0,") + strings.ReplaceAll(run(99, 1), ",", ",1,"), both + "5,0,5,\n5,1,5,\n", "agree 2+0"},
		{"ticks that wrap", states + run(256, 1) + run(99, 2), states + run(256, 1) + run(50, 2), "agree*2 matches"},
		{"a state beside a hash", "turn,state,CRC32\n1,host,aa\n", "turn,state,CRC32\n1,guest,aa\n", "agree 0+1"},
		{"a spreadsheet's error", states + "1,#NAME?\n", states, `a: row 2: the state "#NAME?" is damaged; use`},
		{"grouped ticks", states + "\"65,300\",aa\n", states + "0xff14,aa\n", "agree 0+1"},
		{"a footer", states + "1,aa\nTotal,1\n", states + "1,aa\n", "agree 0+1"},
		{"a broken line", "{\"tick\":1,\"state\":1}\n{\"tick\":2,\"sta", states + "1,1\n", "agree 0+1"},
		{"no rows", states, states + "1,aa\n", "inconclusive*no row of a"},

		{"rounded", states + "1,1.23E+09\n", states, "a: row 2: a spreadsheet has rounded the state to 1.23E+09"},
		{"grouped values", states + "1,\"3,324,180\"\n", states + "1,3324180\n", "agree 0+1"},
		{"a signed checksum", states + "1,-1\n", states + "1,4294967295\n", "agree 0+1"},
		{"a signed checksum beside hex", states + "1,-1\n", states + "1,ffffffff\n", "agree 0+1"},
		{"a tick with a point", states + "65.300,aa\n", states, "a: row 2: the tick 65.300 is not a whole number"},
		{"nothing in common", "frame,A,B\n0,1,1\n", states + "0,aa\n", "inconclusive*no field in common"},
		{"a column twice", "tick,state,State\n1,aa,bb\n", states, "a: row 1: two columns are named state"},
		{"an open quote", states + "1,\"aa\n2,bb\n3,cc\n", states + "1,aa\n2,bb\n3,dd\n", "state 3"},
		{"other matches", "match,tick,state\n1,0,aa\n2,0,bb\n", states + "0,bb\n", "agree*run 1 of a"},
	} {
		check(t, c.name, compare(c.a, c.b), c.want)
	}
}

func TestOtherFiles(t *testing.T) {
	for _, text := range []string{"", "name,age\nann,3\n", "the clock ticks\n", "\xd4\xc3\xb2\xa1\x00tick,state", `{"name": "tick"}`, `{"units": [{"id": 1, "frame": 5}, {"id": 2, "frame": 0}]}`} {
		_, err := open(nil, text)
		if !errors.Is(err, ticklog.ErrNotLog) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzLog(f *testing.F) {
	const text = "tick,player,input,state\n0,0,0x0001,c622f71d\n0,1,0x0?00,c622f71d\n1,0,0x0000,e38a6876\n"
	for _, save := range savedForms {
		f.Add(save(text), text)
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		if got := strings.ReplaceAll(compare(a, b), "\n", " "); got != dissect.Printable(got) {
			t.Errorf("unsafe text %q", got)
		}
		// Only a log in which players report different states can differ from itself.
		if got := compare(a, a); strings.HasPrefix(got, "altered") {
			t.Errorf("a log differs from itself: %s", got)
		}
	})
}

func suggestion(t *testing.T, text string) string {
	t.Helper()
	_, err := open(nil, text)
	var hint *ticklog.HintError
	if !errors.As(err, &hint) {
		t.Errorf("%.40q: got %v, want a hint", text, err)
		return ""
	}
	return hint.Flags
}

package logs_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestAFooterIsNoTick(t *testing.T) {
	// In a footer, N is the count of rows, T the sum of the ticks and S that of x.
	for _, c := range []struct{ separator, footer, want string }{
		{" ", "N rows", ""}, {",", "N,rows", ""}, {",", "1,200 rows", ""}, {"\t", "N\tTOTAL\n", ""},
		{",", "N,S", ""}, {";", "\nT;S,00", ""}, {" ", "N S\nN records", ""},
		{" ", "N Zeilen", "; but row 102 of a could not be read"},
	} {
		for _, first := range []int{0, 1, 50} {
			table := func(rows int, footer string) string {
				text, ticks, sum := "tick"+c.separator+"x\n", 0, 0
				for tick := first; tick < first+rows; tick++ {
					text += fmt.Sprint(tick, c.separator, 3*tick, "\n")
					ticks, sum = ticks+tick, sum+3*tick
				}
				return text + strings.NewReplacer("N", fmt.Sprint(rows), "T;", fmt.Sprint(ticks, ";"), "S", fmt.Sprint(sum)).Replace(footer) + "\n"
			}
			name, a, b := fmt.Sprint(c.footer, " from ", first), table(100, c.footer), table(120, "")
			clean := strings.TrimSuffix(compare(table(100, ""), b), ".")
			check(t, name, compare(a, b), clean+c.want+".")
			if c.want == "" {
				check(t, name+", at both", compare(a, table(120, c.footer)), clean+".")
				check(t, name+", twice", compare(a+a, b+b), compare(table(100, "")+table(100, ""), b+b))
			}
		}
	}
	for _, last := range []string{"99,900000", "99,None", "99,nan"} {
		check(t, last, compare("tick,x\n"+run(99, 3)+last+"\n", "tick,x\n"+run(120, 3)), "state 99")
	}
}

func TestTablesAsSnapshots(t *testing.T) {
	const header, rows = "id,pos_x,hp\n", "1,5,200\n2,6.5,100\n3,7,50\n"
	snapshots := func(a, b string) string { return outcome([]string{"--snapshot"}, a, b) }
	for _, saved := range []string{
		"Units\n" + header + rows, "Saved: today\n\n" + header + rows, "Units,,\n,,\n" + header + rows, "Units, north, by ann\n" + header + rows,
		"ID,Pos X,HP\n" + rows, header + ",,\n" + rows + ",,\n", header + strings.Replace(rows, "6.5", "6.50", 1),
		strings.ReplaceAll("Units;;\nId;PosX;Hp\n"+strings.ReplaceAll(rows, ",", ";"), "\n", ";\r\n"),
	} {
		check(t, saved, snapshots(header+rows, saved), "agree*")
		check(t, saved, snapshots(saved, header+rows), "agree*")
		check(t, saved, snapshots(header+strings.Replace(rows, "100", "99", 1), saved), "state 0*id 2.hp is 99 at a and 100 at b")
	}
	check(t, "two titles", snapshots("Units of ann\n"+header+rows, "Units of bob\n"+header+rows), "inconclusive*title")
	check(t, "state above", snapshots("gold: 5\n"+header+rows, "gold: 6\n"+header+rows), "state 0*gold is 5")
	check(t, "ignored", outcome([]string{"--snapshot", "--ignore HP"}, header+rows, "ID,POS_X,HP\n"+strings.Replace(rows, "100", "99", 1)), "agree*")
}

func TestABlankInputIsNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"tick,input,crc\n", "<tick>,«»,<hex>", ""},
		{"tick,input,x\n", "<tick>,«»,<x>", "N/A"},
		{"tick,player,input\n", "<tick>,0,<pad>\n<tick>,1,«»", ""},
		{"", `{"tick":<tick>,"input":«»,"crc":<dec>}`, "null"},
	} {
		blankAt := func(isBlank func(tick int) bool) string {
			return compare(play(c[0], false, func(m moment) string {
				return m.fill(strings.Replace(c[1], "«»", pick(m.isB && isBlank(m.tick), c[2], "<pad>"), 1) + "\n")
			}))
		}
		check(t, c[1], blankAt(func(tick int) bool { return tick == planted }), "agree*blank in b at tick 73*not compared")
		if !strings.Contains(c[0], "player") {
			check(t, c[1], blankAt(func(int) bool { return true }), "agree*blank in b at tick 0*119 more ticks")
		}
	}
}

func TestQuotedTextIsText(t *testing.T) {
	// Each has the values of a, of b, and of b from the planted tick on.
	for _, c := range [][4]string{
		{`5`, `5`, `"5"`, `state 73*v is 5 at a and "5" at b`},
		{`"<x>"`, `"<x>"`, `<x>`, `state 73*v is "219" at a and 219 at b`},
		{`[true]`, `[true]`, `["true"]`, `state 73*v[0] is true at a and "true" at b`},
		{`null`, `null`, `"null"`, "state 73"},
		{`<x>`, `"<x>"`, `"<x>"`, "agree*"},
		{`"1.10"`, `"1.10"`, `"1.1"`, "state 73*1.10 at a and 1.1 at b"},
		{`"1.10"`, `"1.1"`, `"1.1"`, "inconclusive*quotes"},
		{`"mod 1.10"`, `"mod 1.1"`, `"mod 1.1"`, "inconclusive*quotes"},
		{`"<x>.50"`, `"<x>.5"`, `"<x>.5"`, "agree*"},
		{`"0x0a"`, `"0x0a"`, `"0xA"`, "agree*"},
		{`1.10`, `1.10`, `1.1`, "agree*"},
		{`NaN`, `NaN`, `"NaN"`, "agree*"},
	} {
		a, b := play("", true, func(m moment) string {
			return m.fill(`{"tick":<tick>,"x":<x>,"v":` + pick(m.isOff, c[2], pick(m.isB, c[1], c[0])) + "}\n")
		})
		check(t, fmt.Sprint(c[:3]), compare(a, b), c[3])
	}
	for _, c := range [][2]string{{`{"v":"5"}`, `{"v":5}`}, {`{"v":"1.10"}`, `{"v":"1.1"}`}} {
		check(t, c[0], outcome([]string{"--snapshot"}, c[0], c[1]), "inconclusive*quotes")
	}
}

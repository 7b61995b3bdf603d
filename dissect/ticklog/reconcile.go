package ticklog

import (
	"fmt"
	"slices"
	"strings"
)

// The functions here keep the way a log was written from passing for a desync.

// statesDifferByPlayer reports whether two players' rows of one tick carry
// different states. A tick that a rollback logged again does not count.
func statesDifferByPlayer(l *Log) bool {
	if len(l.players) < 2 {
		return false
	}
	type seen struct {
		players          []string
		state            string
		differs, isAgain bool
	}
	ticks := map[key]seen{}
	for i := range l.rows {
		if r := &l.rows[i]; r.values[states] != "" && !(l.isCut && i == len(l.rows)-1) {
			t := ticks[l.keyOf(r, false)]
			t.differs = t.differs || t.state != "" && !strings.EqualFold(t.state, r.values[states])
			if t.state = r.values[states]; slices.Contains(t.players, r.player) {
				t.isAgain = true
			} else {
				t.players = append(t.players, r.player)
			}
			ticks[l.keyOf(r, false)] = t
		}
	}
	for _, t := range ticks {
		if t.differs && !t.isAgain {
			return true
		}
	}
	return false
}

func playersEverAgree(sh *sheet) bool {
	seen := map[cell]bool{}
	return slices.ContainsFunc(sh.cells, func(c cell) bool {
		c.player, c.row = "", 0
		isRepeat := seen[c]
		seen[c] = true
		return isRepeat
	})
}

// dropCutValues forgets a value that the end of its file has cut short.
func (r *recording) dropCutValues(sheets []*sheet) {
	for _, sh := range sheets {
		if !sh.log.isCut || len(sh.log.rows) == 0 {
			continue
		}
		last := sh.log.rows[len(sh.log.rows)-1].number
		for _, other := range sheets {
			for c, whole := range shared(sh, other) {
				if c.row == last && len(c.text) < len(whole.text) && strings.HasPrefix(whole.text, c.text) {
					r.warnf("%s: row %d is cut short, and its last value is left out", sh.log.name, c.row)
					c.text = ""
				}
			}
		}
	}
}

// chooseBases decides for each log whether plain digits are decimal or hex.
// Beside a log that is plainly in hex, the reading that agrees with it wins.
func chooseBases(sheets []*sheet) {
	i := slices.IndexFunc(sheets, func(sh *sheet) bool { return sh.style.has[asBareHex] })
	if i < 0 {
		i = slices.IndexFunc(sheets, func(sh *sheet) bool { return sh.style.has[asPrefixed] })
	}
	if i < 0 {
		padded := slices.ContainsFunc(sheets, func(sh *sheet) bool { return sh.style.padded })
		for _, sh := range sheets {
			sh.style.isHex = padded
		}
		return
	}
	reference := sheets[i]
	for _, sh := range sheets {
		sh.style.isHex = sh.style.has[asBareHex]
	}
	for _, sh := range sheets {
		if sh == reference || sh.style.isHex || !sh.style.has[asDigits] {
			continue
		}
		lead := 0 // of hex over decimal
		for c, other := range shared(sh, reference) {
			if same(&style{isHex: true}, c.text, &reference.style, other.text) {
				lead++
			}
			if same(&style{}, c.text, &reference.style, other.text) {
				lead--
			}
		}
		sh.style.isHex = lead > 0 || lead == 0 && (reference.style.isHex || sh.style.padded)
	}
}

// same reports whether two cells agree wherever both are known.
func same(styleA *style, a string, styleB *style, b string) bool {
	if a == b && styleA.isHex == styleB.isHex {
		return true
	}
	x, unknownX := styleA.encode(a)
	y, unknownY := styleB.encode(b)
	if len(x) != len(y) {
		return x == nil || y == nil
	}
	for i := range x {
		difference := x[i] ^ y[i]
		for _, unknown := range [][]byte{unknownX, unknownY} {
			if unknown != nil {
				difference &^= unknown[i]
			}
		}
		if difference != 0 {
			return false
		}
	}
	return true
}

// findDifferences notes the matches that differ, and fails if the first
// difference of one may be only a matter of spelling.
func (r *recording) findDifferences(s series) error {
	for i, a := range r.sheets[s] {
		for _, b := range r.sheets[s][i+1:] {
			found := map[string]bool{}
			for x, y := range shared(a, b) {
				if found[x.match] || same(&a.style, x.text, &b.style, y.text) {
					continue
				}
				if mayBeOneNumber(x.text, y.text) {
					return fmt.Errorf("the %s of tick %d is %q in %s (row %d) and %q in %s (row %d), which may be one number written in two ways; write both logs with the same sign and no separators",
						s, x.tick, x.text, a.log.name, x.row, y.text, b.log.name, y.row)
				}
				found[x.match], r.differing = true, append(r.differing, x.match)
			}
		}
	}
	return nil
}

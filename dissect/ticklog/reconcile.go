package ticklog

import (
	"fmt"
	"slices"
	"strings"
)

// The functions here keep the way a log was written from passing for a desync.

// dropCutValues forgets a value that the end of its file has cut short.
func (r *recording) dropCutValues(sheets []*sheet) {
	for _, sh := range sheets {
		if !sh.log.isCut {
			continue
		}
		for _, other := range sheets {
			for c, whole := range shared(sh, other) {
				if sh.log.mayBeCut(c.row) && len(c.text) < len(whole.text) && strings.HasPrefix(whole.text, c.text) {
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
		if s == states {
			r.findPlayersDifferences(a)
		}
		for _, b := range r.sheets[s][i+1:] {
			first, _ := firstDifferences(a, b)
			for _, d := range first {
				x, y := d.a, d.b
				if mayBeOneNumber(x.text, y.text) {
					return fmt.Errorf("the %s of tick %d is %q in %s (row %d) and %q in %s (row %d), which may be one number written in two ways; write both logs with the same sign and no separators",
						s, x.tick, x.text, a.log.name, x.row, y.text, b.log.name, y.row)
				}
				r.differing = append(r.differing, x.match)
			}
		}
	}
	return nil
}

// difference is two sheets' unequal cells for one tick.
type difference struct{ a, b *cell }

// firstDifferences returns where two sheets first differ in each match, in the
// order of the matches, and whether they have any cell in common.
func firstDifferences(a, b *sheet) (first []difference, isShared bool) {
	for x, y := range shared(a, b) {
		isShared = true
		isFound := len(first) > 0 && first[len(first)-1].a.match == x.match
		if !isFound && !same(&a.style, x.text, &b.style, y.text) {
			first = append(first, difference{x, y})
		}
	}
	return first, isShared
}

// findPlayersDifferences notes the matches in which one log's players report
// different checksums of the game.
func (r *recording) findPlayersDifferences(sh *sheet) {
	if sh.isJoint || !sh.log.isExport && !sh.playersEverAgree() {
		return
	}
	for cells := range sh.ticks() {
		differs := slices.ContainsFunc(cells, func(c cell) bool { return c.text != "" && c.text != cells[0].text })
		if differs && !slices.Contains(r.differing, cells[0].match) {
			r.differing = append(r.differing, cells[0].match)
		}
	}
}

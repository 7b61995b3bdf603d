package ticklog

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tickshark/tickshark/dissect/value"
)

// isBlank reports whether a cell stands for no value. A dash or "none" can be
// an input: no key was held.
func isBlank[T string | []byte](role Role, cell T) bool {
	if len(cell) == 0 {
		return true
	}
	if len(cell) > len("undefined") || cell[0]-'0' <= 9 || cell[0]|0x20 < 'n' && cell[0] != '-' && cell[0] != '#' {
		return false
	}
	switch strings.ToLower(string(cell)) {
	case "null", "n/a", "#n/a":
		return true
	case "-", "none", "na", "nil", "pending", "skipped", "undefined", "unknown", "unset":
		return role == Checksum
	}
	return false
}

// bare removes the spaces and quotes around a cell, and what keeps a spreadsheet
// from taking it for a formula or a number: 'text or ="text".
func bare(cell []byte) []byte {
	cell = bytes.TrimSpace(cell)
	if len(cell) == 0 || cell[0] != '"' && cell[0] != '\'' && cell[0] != '=' {
		return cell
	}
	if cell[0] == '"' {
		cell = bytes.TrimSuffix(cell[1:], []byte(`"`))
		if bytes.IndexByte(cell, '"') >= 0 {
			cell = bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))
		}
		cell = bytes.TrimSpace(cell)
	}
	if inner, ok := bytes.CutPrefix(cell, []byte(`="`)); ok {
		return bytes.TrimSuffix(inner, []byte(`"`))
	}
	if inner, ok := bytes.CutPrefix(cell, []byte("'")); ok && len(inner) > 0 {
		return bytes.TrimSuffix(inner, []byte("'"))
	}
	return cell
}

// label returns the one spelling of a player's name or a row's key.
func label(text string) string { return norm.NFC.String(value.IDText(value.OfString(text))) }

// checkLabel fails for a name that cannot be relied on to tell rows apart.
func checkLabel(role Role, text string) error {
	if !utf8.ValidString(text) {
		return fmt.Errorf("the %s %.40q is not in UTF-8; save the log in that encoding", role, text)
	}
	if strings.Contains(text, "+") && value.IsNumber(text) && strings.ContainsAny(text, "eE") {
		return fmt.Errorf("the %s %s has been rounded, so it may stand for several; log all its digits", role, text)
	}
	return nil
}

const tickDigits = 18 // so that differences of ticks cannot overflow

var (
	groupedTick  = regexp.MustCompile(`^\d{1,3}(?:[,'’\pZ]\d{3})+$`)
	notDigit     = regexp.MustCompile(`\D`)
	numberLike   = regexp.MustCompile(`^-?\d[\d.,eE+]*$`)
	zeroFraction = regexp.MustCompile(`[.,]0{1,2}$`)
)

func parseTick(cell []byte) (tick int64, ok bool) {
	if len(cell) == 0 || len(cell) > 2*tickDigits || cell[0]-'0' > 9 && cell[0] != '-' && cell[0] != '+' {
		return 0, false
	}
	for _, c := range cell {
		if c-'0' > 9 || len(cell) > tickDigits {
			return parseOtherTick(string(cell))
		}
		tick = 10*tick + int64(c-'0')
	}
	return tick, true
}

const tickBits = 61

func parseOtherTick(cell string) (int64, bool) {
	tick, err := strconv.ParseInt(cell, 10, tickBits)
	switch {
	case err == nil:
	case strings.HasPrefix(strings.ToLower(cell), "0x"):
		tick, err = strconv.ParseInt(cell[2:], 16, tickBits)
	case groupedTick.MatchString(cell):
		tick, err = strconv.ParseInt(notDigit.ReplaceAllString(cell, ""), 10, tickBits)
	default:
		tick, err = strconv.ParseInt(zeroFraction.ReplaceAllString(cell, ""), 10, tickBits)
	}
	return tick, err == nil
}

// checkTick fails for a cell that is a number, though parseTick refused it.
func checkTick(cell []byte) error {
	if len(cell) > 0 && cell[0] <= '9' && numberLike.Match(cell) {
		return fmt.Errorf("the tick %.40s is not a whole number of at most %d digits; write it without a point", cell, tickDigits)
	}
	return nil
}

// unescaped returns the label for a cell that a skim has cut from between quotes.
func unescaped(cell []byte) string {
	if bytes.IndexByte(cell, '\\') >= 0 {
		if v, err := value.ReadPrinted(`"` + string(cell) + `"`); err == nil {
			return label(v.Text)
		}
	}
	return label(string(cell))
}

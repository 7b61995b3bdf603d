package ticklog

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
)

// HintError says that a file cannot be read without flags, and which would do.
type HintError struct {
	Row   int
	Line  string // a line of the file
	Flags string // as they are typed
	// IsUnmatched means that patterns were given, and no line matches one.
	IsUnmatched bool
}

func (e *HintError) Error() string {
	what := "its ticks and values cannot be told apart"
	if e.IsUnmatched {
		what = "no line matches a pattern"
	}
	return fmt.Sprintf("%v as it stands: %s. Row %d is\n  %s", ErrNotLog, what, e.Row, dissect.Printable(e.Line))
}

// Unwrap returns ErrNotLog.
func (e *HintError) Unwrap() error { return ErrNotLog }

var (
	tickPhrase     = regexp.MustCompile(`(?i)((?:\pL+ )?\pL*(?:tick?|frame|turn|step|time)"?[ :=#]+)(-?\d+)\b`)
	checksumPhrase = regexp.MustCompile(`(?i)\b\pL*(?:checksum|hash|crc\d*|digest|sum)"?(?: is)?[ :=]+(?:-|0x)?[[:xdigit:]]{4,}\b`)
	lastValue      = regexp.MustCompile(`-?(?:0x)?[[:xdigit:]]+$`)
	dockerLine     = regexp.MustCompile(`^\{"log":.*"stream":`)
	numberedRow    = regexp.MustCompile(`^\[?\d+([] \t,;|:]+)(\S+)(.*)`)
)

var errDockerLog = errors.New("it is a log as Docker stores it; save what 'docker logs' prints, or unwrap it with 'jq -j .log'")

// hint suggests how to read a text that detect could not.
func hint(text []byte, options *Options) error {
	switch {
	case bytes.IndexByte(text[:min(len(text), 1024)], 0) >= 0, len(bytes.TrimSpace(text)) == 0:
		return ErrNotLog
	case dockerLine.Match(text[:min(len(text), longestTrialLine)]):
		return errDockerLog
	}
	const longestShown, titleLines = 160, 8
	e := &HintError{IsUnmatched: len(options.Patterns) > 0}
	var tick, checksum string
	var row, lines, numbered, oneWord, best int
	phrases := map[string][]string{} // the numbers behind each
	for raw := range bytes.Lines(text) {
		line := strings.TrimSpace(string(colourCode.ReplaceAll(raw[:min(len(raw), longestShown)], nil)))
		row++
		if row > mostTrialRecords {
			break
		}
		line = concealLine(line)
		if line == "" {
			continue
		}
		lines++
		if e.Row == 0 {
			e.Row, e.Line = row, line
		}
		// A tick's heading stands at the margin, and near the top or with ever new numbers.
		if found := tickPhrase.FindStringSubmatch(line); found != nil && raw[0] > ' ' && !slices.Contains(phrases[found[1]], found[2]) {
			phrases[found[1]] = append(phrases[found[1]], found[2])
			if len(phrases[found[1]]) > best && (lines <= titleLines || len(phrases[found[1]]) > 1) {
				best, tick, e.Row, e.Line = len(phrases[found[1]]), patternFlag(found[1]+"{tick}"), row, line
			}
		}
		if phrase := checksumPhrase.FindString(line); checksum == "" && phrase != "" {
			checksum = patternFlag(lastValue.ReplaceAllString(phrase, "{checksum}"))
		}
		if parts := numberedRow.FindStringSubmatch(line); parts != nil && tick == "" {
			numbered++
			if parts[3] == "" {
				oneWord++
			}
			e.Flags = rowPattern(parts[1], oneWord == numbered)
		}
	}
	switch {
	case tick != "" && checksum != "":
		e.Flags = tick + " " + checksum
	case tick != "":
		e.Flags = tick
	case 2*numbered <= lines:
		e.Flags = "--snapshot"
	}
	if name := countingField(text); name != "" && tick == "" {
		e.Flags = "--role " + ShellWord("tick="+name)
	}
	return e
}

// rowPattern reads rows that begin with their tick.
func rowPattern(separator string, hasOneWord bool) string {
	rest := "{state...}"
	if hasOneWord {
		rest = "{checksum}"
	}
	return patternFlag("{tick}" + spaces.ReplaceAllString(separator, " ") + rest)
}

// countingField returns the first name in a table or in objects whose numbers rise.
func countingField(text []byte) string {
	const mostNames = 16
	text = text[:min(len(text), longestTrialLine)]
	first, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	names := strings.FieldsFunc(string(first), func(r rune) bool { return r < 0x80 && !inName[r] })
	for _, name := range slices.DeleteFunc(names[:min(len(names), mostNames)], func(name string) bool { return !isLetter(name[0]) }) {
		c, err := detect(text, false, &Options{Roles: map[Role][]string{Tick: {name}}})
		if err == nil && rises(c, text) {
			return name
		}
	}
	return ""
}

func rises(c choice, text []byte) bool {
	var ticks []int64
	for text = text[c.start:]; len(ticks) < mostTrialRecords; {
		var s skimmed
		n, err := c.format.skim(text, false, &s)
		if n == 0 || err != nil {
			break
		}
		text = text[n:]
		if s.finding == ticked {
			ticks = append(ticks, s.tick)
		}
	}
	return len(ticks) > 1 && slices.IsSorted(ticks) && ticks[0] < ticks[len(ticks)-1]
}

func patternFlag(pattern string) string { return "--pattern " + ShellWord(pattern) }

// ShellWord quotes a text for a command line, if it needs that.
func ShellWord(text string) string {
	text = dissect.Printable(text)
	if strings.ContainsFunc(text, func(r rune) bool { return r > 0x7f || !inName[r] && !strings.ContainsRune("=./-,", r) }) {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	return text
}

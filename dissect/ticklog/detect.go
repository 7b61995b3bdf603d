package ticklog

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// How much of a log's start is looked at.
const (
	mostTrialLines   = 200_000
	mostTrialRecords = 512
	mostTrialItems   = 8192 // of one list or object
	mostTables       = 32
	longestTrialLine = 1 << 20 // that is tried as a header or as pairs
)

// choice is one way to read a log.
type choice struct {
	format format
	schema *schema
	start  int // where its records begin
}

// trial is how well a choice reads the start of a log.
type trial struct {
	choice
	records          [][]byte // the first of them
	covered, skipped int      // bytes
	damaged          Tally
	hasRoles         bool
	err              error
}

func (t trial) beats(other trial) bool {
	own, isTable := t.format.(*table)
	if first, ok := other.format.(*table); ok && isTable && t.start == other.start && own.separator == first.separator && own.hasPrefix == first.hasPrefix {
		return false // the same table, with a worse name for its tick
	}
	if t.hasRoles != other.hasRoles {
		return t.hasRoles
	}
	return t.covered > other.covered
}

// detect finds how a log is written. It fails with ErrNotLog if the start does not show that.
func detect(start []byte, atEnd bool, options *Options) (choice, error) {
	if len(options.Patterns) > 0 {
		p := newPatterns(options)
		if t := try(choice{format: p, schema: p.schema}, start, atEnd); len(t.records) > 0 {
			return t.choice, nil
		}
	}
	var best, fallback trial
	for _, c := range choices(start, atEnd, options) {
		t := try(c, start, atEnd)
		table, isTable := c.format.(*table)
		if isTable && t.covered == 0 && table.separator != ' ' && (fallback.format == nil || t.err != nil || t.damaged.Count > 0) {
			fallback = t // a header with no row that can be read
		}
		// Pairs among many other lines are more likely the headings of a dump.
		if _, isPairs := c.format.(*pairs); t.covered > 0 && t.beats(best) && (!isPairs || t.hasRoles || t.covered > t.skipped) {
			best = t
		}
	}
	if best.format == nil && (atEnd || fallback.err != nil || fallback.skipped+fallback.damaged.Count > 0) && len(options.Patterns) == 0 {
		best = fallback
	}
	if best.format == nil || len(options.Patterns) > 0 && best.isPairs() {
		return choice{}, ErrNotLog
	}
	return best.choice, best.settle(start)
}

func (t trial) isPairs() bool {
	_, is := t.format.(*pairs)
	return is
}

// choices lists the ways in which a text might be written, the likeliest first.
func choices(text []byte, atEnd bool, options *Options) []choice {
	all := objectsIn(string(text), options)
	var lines [][]byte
	var passed skimmed
	tables := 0
	for at := 0; at < len(text) && passed.lines < mostTrialLines; {
		line, n := cutLine(text[at:], atEnd, &passed)
		if n == 0 {
			break
		}
		at += n
		if len(line) > longestTrialLine || !mayNameTick(line, options) {
			continue
		}
		if len(lines) < mostTrialRecords {
			lines = append(lines, line)
		}
		if tables < mostTables && !labelledTick.Match(line) {
			for _, t := range tablesUnder(line, options) {
				all, tables = append(all, choice{format: t, schema: t.schema, start: at}), tables+1
			}
		}
	}
	return append(all, pairsIn(lines, options)...)
}

// labelledTick marks a sentence such as "frame 12: checksum 3f", which is no header.
var labelledTick = regexp.MustCompile(`(?i)(?:tick?|frame|turn|step)(?:"?[ :=]+|": *"?)-?\d`)

func mayNameTick(line []byte, options *Options) bool {
	lower := bytes.ToLower(line)
	return slices.ContainsFunc(slices.Concat(tickNames, options.Roles[Tick]), func(name string) bool {
		words := wordsOf(name)
		return len(words) == 0 || bytes.Contains(lower, []byte(words[0]))
	})
}

func try(c choice, text []byte, atEnd bool) trial {
	t, isSeen := trial{choice: c}, map[uint16]bool{}
	row := 1 + bytes.Count(text[:c.start], []byte("\n"))
	for at, count := c.start, 0; at < len(text) && count < mostTrialLines; count++ {
		var s skimmed
		n, err := c.format.skim(text[at:], atEnd, &s)
		if err != nil {
			t.err = fmt.Errorf("row %d: %w", row, err)
		}
		if n == 0 || err != nil {
			break
		}
		if _, isPatterns := c.format.(*patterns); s.finding == following && !isPatterns {
			s.finding = nothing
		}
		switch s.finding {
		case ticked, following:
			t.covered += n
			t.hasRoles = t.hasRoles || s.inputs > 0 || s.checksums > 0
			if len(t.records) < mostTrialRecords {
				t.records = append(t.records, s.text)
			}
		case damaged:
			t.damaged.Add(row)
		case chatter:
			// A stack trace under each record is no dump.
			hash := hashOfOther(text[at : at+n])
			if !isSeen[hash] || text[at] <= ' ' || bytes.IndexByte(text[at:at+n], '(') < 0 {
				t.skipped += n
			}
			isSeen[hash] = true
		}
		at, row = at+n, row+s.lines
	}
	return t
}

// settle learns from the first records what their names alone do not say.
func (t trial) settle(text []byte) error {
	var records []Record
	var names []string
	for _, raw := range t.records {
		members, err := t.format.members(raw)
		if errors.Is(err, errTooManyNames) {
			return err
		}
		for _, member := range members {
			if len(names) < maxColumns && t.schema.skimRole(member.Name) != State && !slices.Contains(names, member.Name) {
				names = append(names, member.Name)
			}
		}
		if r, err := t.schema.record(members); err == nil {
			records = append(records, r)
		}
	}
	t.schema.learn(records)
	switch f := t.format.(type) {
	case *objects:
		if t.schema.fixed["state"] == Checksum {
			names = append(names, "state")
		}
		f.learn(names)
	case *table:
		f.assignRoles()
		f.learn(t.records)
		if err := f.checkNames(); err != nil {
			return fmt.Errorf("row %d: %w", bytes.Count(text[:t.start], []byte("\n")), err)
		}
		if t.damaged.Count > max(1, len(t.records)) {
			return fmt.Errorf("row %d has more cells than the header; a value that holds the separator needs quotes", t.damaged.FirstRow)
		}
	}
	return nil
}

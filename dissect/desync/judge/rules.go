// Package judge gives the verdict, by three rules.
//
//  1. Peers have desynced only if their runs are proven to be of one match, and
//     values that their games acted on differ.
//  2. They agree only if each value was seen from two places, and nothing is in doubt.
//  3. What a capture lacks can hide a desync, which the report admits, but cannot create one.
//
// This file applies them. The others sort each conflict into a finding, a doubt
// or a harmless oddity, and work out what was covered.
package judge

import (
	"slices"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// unreadShare is the part of a match's packets that may be unreadable while
// agreement on the rest still means something.
const unreadShare = 0.01

// verdict takes the findings, which rule 1 has passed, or else applies rule 2.
func (m *Match) verdict() desync.Verdict {
	switch {
	case len(m.Findings) > 0:
		return desync.Desync
	case m.Compared.Inputs+m.Compared.States == 0, m.HasOpenDoubt():
		return desync.Inconclusive
	}
	return desync.Agree
}

// HasOpenDoubt reports whether something in the match may be a desync that the
// evidence falls short of proving. What was merely not captured is none: that
// narrows what agreement claims.
func (m *Match) HasOpenDoubt() bool {
	return m.IsContested || m.OpenSetup != nil || m.Omitted > 0 || m.IsLargelyUnread() || m.Misnamed() != nil || slices.ContainsFunc(m.Paths, (*Path).hasDoubt)
}

// IsLargelyUnread reports whether unreadable packets may hold many inputs.
func (m *Match) IsLargelyUnread() bool {
	return !m.Compared.isUnbroken && slices.ContainsFunc(m.Runs, func(r *record.Run) bool {
		return float64(r.Unread) > unreadShare*float64(r.Passed)
	})
}

// RestsOnAGuess reports whether the match must be judged again without its
// unproven ties, since a conflict may come of one of them.
func (m *Match) RestsOnAGuess() bool { return m.HasGuesses && m.Verdict == desync.Desync }

// IsBorneOut reports whether one of a match's proven parts shows its first finding too.
func (m *Match) IsBorneOut(parts []*Match) bool {
	return slices.ContainsFunc(parts, func(part *Match) bool {
		return len(part.Findings) > 0 && part.Findings[0].Cause == m.Findings[0].Cause && part.Findings[0].Tick == m.Findings[0].Tick
	})
}

// verdict takes any desync. Agreement must hold for all the sources.
func (c *Case) verdict() desync.Verdict {
	has := func(v desync.Verdict) bool {
		return slices.ContainsFunc(c.Matches, func(m *Match) bool { return m.Verdict == v })
	}
	switch {
	case has(desync.Desync):
		return desync.Desync
	case !has(desync.Agree), len(c.Outsiders) > 0, len(c.Unmatched) > 0, c.Forgotten > 0, slices.ContainsFunc(c.Matches, (*Match).HasOpenDoubt):
		return desync.Inconclusive
	}
	return desync.Agree
}

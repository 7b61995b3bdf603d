// Package logs compares the logs and dumps of the peers, and joins what they show
// with what captures do.
//
// Its stages are packages, each of which imports only earlier ones: run splits
// a log into its runs, read builds the trees of a tick, tie says which runs are of
// one match, walk goes through the ticks, judge gives the verdict, and explain
// words it. Package export reads what exported streams add to that.
// Packages spell and tree say when two values and two trees differ.
package logs

import (
	"slices"
	"sync"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/explain"
	"github.com/tickshark/tickshark/dissect/desync/logs/export"
	"github.com/tickshark/tickshark/dissect/desync/logs/judge"
	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/run"
	"github.com/tickshark/tickshark/dissect/desync/logs/tie"
	"github.com/tickshark/tickshark/dissect/desync/logs/walk"
	"github.com/tickshark/tickshark/dissect/ticklog"
)

// Comparison is what some logs show. They must stay open while it is in use.
type Comparison struct {
	// Unread names the files that were given too, and are no source. They rule out agreement.
	Unread []string

	logs    []*ticklog.Log
	matches []match
	// doubts name the runs that no other log holds.
	doubts []string
	mutex  sync.Mutex // guards the logs
}

type match struct {
	explain.Case
	worded desync.Match
}

// Compare compares logs with one another. It fails only if one cannot be read.
func Compare(logs ...*ticklog.Log) (*Comparison, error) {
	c := &Comparison{logs: logs}
	groups := tie.Groups(run.Split(logs))
	for _, g := range groups {
		own := judged(g)
		if own.Match.Err != nil {
			return nil, own.Match.Err
		}
		worded := explain.Match(own, &c.mutex)
		explain.AddExported(&worded, export.Read(own.Match))
		if len(g.Runs) == 1 && worded.Verdict != desync.Desync {
			if i := slices.IndexFunc(groups, func(other *tie.Group) bool {
				return other.Stranger != nil && (other == g || other.Stranger == g.Runs[0])
			}); i >= 0 {
				worded.Doubts = []string{explain.Apart(groups[i])}
				worded.Summary = "Inconclusive: " + worded.Doubts[0] + "."
			}
			// A run too many only narrows the verdict, as long as its log takes part.
			if takesPart(g.Runs[0].Log, groups) {
				c.doubts = append(c.doubts, "no other log holds "+g.Runs[0].Name())
				continue
			}
		}
		c.matches = append(c.matches, match{own, worded})
		for _, earlier := range g.Superseded {
			if err := c.addIfItDiffers(earlier); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

// addIfItDiffers adds a superseded run, since a peer that desyncs often mends that by going back.
func (c *Comparison) addIfItDiffers(g *tie.Group) error {
	own := judged(g)
	isInDoubt := slices.ContainsFunc(own.Outcome.Doubts, func(d judge.Doubt) bool { return d.Kind == judge.Superseded })
	if own.Match.Err == nil && (own.Outcome.Verdict == desync.Desync || isInDoubt) {
		c.matches = append(c.matches, match{own, explain.Match(own, &c.mutex)})
	}
	return own.Match.Err
}

func takesPart(log *ticklog.Log, groups []*tie.Group) bool {
	return slices.ContainsFunc(groups, func(g *tie.Group) bool {
		return len(g.Runs) > 1 && slices.ContainsFunc(g.Runs, func(r *run.Run) bool { return r.Log == log })
	})
}

// judged compares the runs of a match, and again without any ticks that prove nothing.
func judged(g *tie.Group) explain.Case {
	var narrowed []judge.Doubt
	held := 0
	for peers := g.Runs; ; {
		m := read.New(peers)
		f := walk.Walk(m, func(f *walk.Findings) bool { return judge.Judge(m, f, g.Basis).Verdict == desync.Desync })
		o := judge.Judge(m, f, g.Basis)
		held = max(held, f.HeldTicks)
		fewer, doubts := judge.Narrow(m, f, o)
		if len(doubts) == 0 {
			f.HeldTicks = held
			o.Add(narrowed)
			return explain.Case{Match: m, Findings: f, Outcome: o}
		}
		peers, narrowed = fewer, append(narrowed, doubts...)
	}
}

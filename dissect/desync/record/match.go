package record

import (
	"maps"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

// usualStreams is how many a link has room for at first.
const usualStreams = 4

// Match is the record behind a dissect.Match.
type Match struct {
	Protocol string
	Watch

	observer *Observer
	info     dissect.MatchInfo
	names    map[string]string
	links    []*link
	samples  int
	closed   bool
}

// Stream implements dissect.Match.
func (m *Match) Stream(on dissect.Link, info dissect.StreamInfo) dissect.Stream {
	l := on.(*link)
	if l.match == nil {
		l.match = m
		m.links = append(m.links, l)
	}
	s := &stream{link: l, info: info}
	if l.streams == nil {
		l.streams = make([]*stream, 0, usualStreams)
	}
	l.streams = append(l.streams, s)
	l.match.enrol(s)
	return s
}

// Update implements dissect.Match.
func (m *Match) Update(info dissect.MatchInfo) { m.info = info }

// Name implements dissect.Match.
func (m *Match) Name(player, name string) {
	if m.names == nil {
		m.names = map[string]string{}
	}
	m.names[player] = dissect.Printable(name)
}

// Close implements dissect.Match.
func (m *Match) Close() {
	if m.closed {
		return
	}
	m.closed = true
	for _, l := range m.links {
		l.losses = m.observer.takeLosses(l.flow)
	}
	if m.observer.OnClose != nil {
		m.observer.OnClose(m)
	}
	m.forgetRecent()
	m.observer.forgetEnded()
}

// worth ranks finished matches for keeping.
func (m *Match) worth() int {
	if m.hasConflicted {
		return m.samples + 1<<30
	}
	return m.samples
}

// Runs returns the match's runs, with about the latest so many samples of each
// stream. What follows a break is in a session of its own, and only a guess.
// The runs are valid until the next sample.
func (m *Match) Runs(latest int) (runs []*Run) {
	sessions := map[int]*Session{}
	sessionOf := func(breaks int) *Session {
		if sessions[breaks] == nil {
			s := &Session{Protocol: m.Protocol, Info: m.info, Names: maps.Clone(m.names), IsOpen: !m.closed}
			s.Info.Guessed = s.Info.Guessed || breaks > 0
			sessions[breaks] = s
		}
		return sessions[breaks]
	}
	for _, l := range m.links {
		pieces := append(slices.Clip(l.earlier), l.piece())
		if latest != AllSamples {
			pieces = pieces[max(0, len(pieces)-2):]
		}
		var before *Run
		for _, p := range pieces {
			r := l.run(&p, sessionOf(p.breaks), latest)
			r.Observer, r.Flow, r.Now, r.Follows = m.observer, l.flow, m.observer.now, before
			runs, before = append(runs, r), r
		}
	}
	if len(m.links) > 1 {
		findRelays(runs)
	}
	return runs
}

package evidence

import (
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/redact"
)

// peer is a capture that is being merged.
type peer struct {
	name     string
	pieces   capture.Pieces
	label    string // of its interface
	redactor *redact.Redactor
	wanted   map[capture.Route]bool // those of the matches
	keyLog   string                 // of those that are TLS
	keepsAll bool
	offset   time.Duration

	source    capture.Source
	next      capture.Packet // as it is to be written
	redaction []string       // its comments on that
	ended     bool
	written   int
	others    int // packets of no match
}

// in returns what a comparison says of the peer.
func (p *peer) in(result *desync.Result) desync.Source {
	return result.Sources[slices.IndexFunc(result.Sources, func(s desync.Source) bool { return s.Name == p.name })]
}

func (p *peer) want(flow *dissect.Flow) {
	p.wanted[routeOf(flow, 0)], p.wanted[routeOf(flow, 1)] = true, true
}

func routeOf(flow *dissect.Flow, from dissect.Side) capture.Route {
	return capture.Route{Transport: flow.Transport, Src: flow.Ends[from], Dst: flow.Ends[from.Other()]}
}

// advance goes on to the next packet that belongs in the evidence.
func (p *peer) advance() error {
	for {
		err := p.source.Next(&p.next)
		if _, damaged := errors.AsType[*capture.DamageError](err); damaged || errors.Is(err, io.EOF) {
			p.ended = true
			return nil
		}
		if err != nil {
			return err
		}
		if !p.wanted[p.redactor.Route(&p.next)] {
			p.others++
			if !p.keepsAll {
				continue
			}
		}
		p.redaction = p.redactor.Redact(&p.next)
		if p.next.Time != 0 { // 0 is a packet with no timestamp
			p.next.Time = max(0, p.next.Time.Add(-p.offset))
		}
		return nil
	}
}

// folderless shortens the name of one of the peer's files as its label is.
func (p *peer) folderless(file string) string {
	return strings.TrimPrefix(dissect.Printable(file), strings.TrimSuffix(p.name, p.label))
}

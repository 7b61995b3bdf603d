package explain

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/judge"
	"github.com/tickshark/tickshark/dissect/desync/place"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// words puts one match into words.
type words struct{ *judge.Match }

// gameTick turns a sample's tick into the game's.
func (w words) gameTick(tick int64) int64 { return tick * w.Info.TickScale }

// observerAt returns one that provably stood at a host, or nil.
func (w words) observerAt(h *align.Host) *record.Observer {
	if i := slices.IndexFunc(w.Observers, func(o *record.Observer) bool { return w.Places.IsAt(o, h) }); i >= 0 {
		return w.Observers[i]
	}
	return nil
}

// address prefers what the host's own capture calls it.
func (w words) address(h *align.Host) netip.AddrPort { return h.Address(w.observerAt(h)) }

func (w words) player(p *align.Player) desync.Player {
	if p.Host != nil {
		address := w.address(p.Host).String()
		return desync.Player{ID: address, Name: cmp.Or(p.Host.Name, address)}
	}
	shown := desync.Player{ID: dissect.Printable(p.ID), Name: cmp.Or(p.Name, dissect.Printable(p.ID))}
	if w.Info.ByName && p.Name != "" && w.Players[slices.IndexFunc(w.Players, func(q *align.Player) bool { return q.Name == p.Name })] == p {
		shown.ID = p.Name
	}
	return shown
}

// who names a player in a sentence.
func (w words) who(p *align.Player) string {
	switch {
	case p.Host != nil && p.Host.Plays != nil && p.Host.Plays != p:
		return w.who(p.Host.Plays)
	case p.Host != nil && p.Host.IsServer():
		return w.host(p.Host)
	case p.Host == nil && p.Name == "":
		return "player " + dissect.Printable(p.ID)
	}
	return w.player(p).Name
}

// host names a host in a sentence.
func (w words) host(h *align.Host) string {
	switch {
	case h.Plays != nil:
		return w.who(h.Plays)
	case h.Relays:
		return "the server"
	}
	return cmp.Or(h.Name, w.address(h).String())
}

// where names the host at which a track was seen, or nothing if that is not proven.
func (w words) where(t *align.Track) string {
	switch w.Places.Position(t) {
	case place.AtSender:
		return w.host(t.From)
	case place.AtReceiver:
		return w.host(t.To)
	}
	return ""
}

func (w words) peer(p *judge.Peer) string {
	if p.Player != nil {
		return w.who(p.Player)
	}
	return w.host(p.Host)
}

// source names the capture that was taken at a peer, or else the peer.
func (w words) source(p *judge.Peer) string {
	if o := w.observerAt(p.Host); o != nil {
		return o.Name
	}
	return w.peer(p)
}

var basisTexts = map[place.Basis]string{
	place.Told:      "--taken-at",
	place.Timing:    "timing",
	place.Flows:     "its flows",
	place.Echoes:    "echoes",
	place.Replies:   "reply times",
	place.Exclusion: "the other capture's place",
}

// Package doom reads the network protocol of Chocolate Doom 3, and of the
// Heretic, Hexen and Strife ports that come with it.
//
// Clients send their input for each tic to a server, which relays it to the
// others and runs no game itself. The wire carries only what changed since the
// tic before, so the decoder rebuilds each player's whole input, and marks what
// a capture cannot tell as unknown.
//
// The consistancy byte is compared as one more field of an input. It is no
// checksum of the game: each player reports only its own position, so it never
// becomes a State sample.
package doom

import (
	"net/netip"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	defaultPort   = 2342
	maxPlayers    = 8
	ticsPerSecond = 35
	// maxServers bounds the servers that one capture remembers.
	maxServers = 4096
)

var (
	stallAfterSetting = dissect.Setting{Name: "doom.stall-after", Default: "3s", Help: "How long packets may flow with no new tic"}

	rejectedAlert = dissect.AlertType{Code: "doom.rejected", Severity: dissect.Warning, Help: "The server turned a client away"}
	dataAlert     = dissect.AlertType{Code: "doom.data-differs", Severity: dissect.Warning, Help: "In the lobby, a client's WAD or dehacked digest is not the controller's"}
	unackedAlert  = dissect.AlertType{Code: "doom.unacknowledged", Severity: dissect.Warning, Help: "A reliable message is still being repeated after three seconds"}
	copiesAlert   = dissect.AlertType{Code: "doom.copies-differ", Severity: dissect.Warning, Help: "Two copies of one tic hold different inputs"}
	stallAlert    = dissect.AlertType{Code: "doom.stall", Severity: dissect.Warning, Help: "Packets flow, but no new tic comes for doom.stall-after"}
	timeoutAlert  = dissect.AlertType{Code: "doom.timeout", Severity: dissect.Warning, Help: "One side goes on sending, and the other has been silent for nearly the 30 s that end a connection"}
	holeAlert     = dissect.AlertType{Code: "doom.count-lost", Severity: dissect.Warning, Help: "The tic count cannot be followed across a hole in the capture, and starts afresh"}
	gapAlert      = dissect.AlertType{Code: "doom.gap", Severity: dissect.Note, Help: "The capture lacks tics that the game had; once a connection"}
	leftAlert     = dissect.AlertType{Code: "doom.left", Severity: dissect.Note, Help: "A client disconnected during play: it quit, or met a consistency failure"}
	consoleAlert  = dissect.AlertType{Code: "doom.console", Severity: dissect.Note, Help: "The server sent a console message"}
)

// Protocol is the Chocolate Doom protocol.
type Protocol struct{}

// Info implements dissect.Protocol.
func (Protocol) Info() dissect.Info {
	return dissect.Info{
		Name: "doom", Title: "Chocolate Doom",
		Transports: []capture.Transport{capture.UDP},
		Kinds:      kindNames[:],
		Fields:     fieldInfos(),
		Settings:   []dissect.Setting{stallAfterSetting},
		Alerts: []dissect.AlertType{
			rejectedAlert, dataAlert, unackedAlert, copiesAlert, stallAlert, timeoutAlert, holeAlert, gapAlert, leftAlert, consoleAlert,
		},
		Samples: true,
	}
}

// New implements dissect.Protocol.
func (Protocol) New(out dissect.Output, config dissect.Config) (dissect.Dissector, error) {
	stallAfter, err := config.Duration(stallAfterSetting)
	if err != nil {
		return nil, err
	}
	return &dissector{
		out: out, stallAfter: stallAfter,
		servers: map[netip.AddrPort]*server{},
		roster:  roster{out: out, entries: map[netip.AddrPort]*entry{}, searchers: map[netip.AddrPort]bool{}},
	}, nil
}

type dissector struct {
	out        dissect.Output
	stallAfter time.Duration
	servers    map[netip.AddrPort]*server
	roster     roster
	message    message // reused for each packet
}

// server is what the connections to one address share.
type server struct {
	game *game // the latest; nil before the first
}

// Open implements dissect.Dissector.
func (d *dissector) Open(p dissect.Probe) dissect.Decoder {
	e := d.weigh(p)
	address := p.Flow.Ends[e.server]
	s := d.servers[address]
	if s == nil {
		s = new(server)
		if len(d.servers) < maxServers {
			d.servers[address] = s
		}
	}
	c := &connection{dissector: d, flow: p.Flow, server: s, serverSide: e.server}
	c.restart()
	c.width.lean(e.widthVotes)
	return c
}

package tls

import (
	"golang.org/x/crypto/cryptobyte"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/transport/keylog"
)

// The handshake's messages that matter here.
const (
	clientHello = 1
	serverHello = 2
	keyUpdate   = 24
)

const (
	serverNameExtension = 0
	versionsExtension   = 43
	// maxHello bounds a handshake message that is kept. Longer ones are certificates.
	maxHello = 64 << 10
)

// hellos is what the two first messages settle.
type hellos struct {
	hasClient, hasServer       bool
	client                     dissect.Side
	clientRandom, serverRandom keylog.Random
	serverName                 string
	version, suiteID           uint16
}

// readHandshake takes the next bytes of a direction's handshake messages.
func (c *connection) readHandshake(from dissect.Side, data []byte) {
	d := &c.sides[from]
	skipped := min(d.handshakeSkip, len(data))
	d.handshakeSkip -= skipped
	d.handshake = append(d.handshake, data[skipped:]...)
	for len(d.handshake) >= 4 {
		kind, size := d.handshake[0], 4+(int(d.handshake[1])<<16|int(d.handshake[2])<<8|int(d.handshake[3]))
		isWanted := (kind == clientHello || kind == serverHello || kind == keyUpdate) && size <= maxHello
		if size > len(d.handshake) {
			if !isWanted {
				d.handshake, d.handshakeSkip = nil, size-len(d.handshake)
			}
			return
		}
		switch {
		case kind == keyUpdate && d.key != nil && d.key.secret != nil:
			d.key = d.key.updated()
		case kind == clientHello || kind == serverHello:
			c.readHello(from, kind, d.handshake[4:size])
		}
		d.handshake = d.handshake[size:]
	}
	if len(d.handshake) == 0 {
		d.handshake = nil
	}
}

func (h *hellos) readHello(from dissect.Side, kind uint8, body cryptobyte.String) {
	var (
		version uint16
		random  keylog.Random
		skipped cryptobyte.String
	)
	if !body.ReadUint16(&version) || !body.CopyBytes(random[:]) || !body.ReadUint8LengthPrefixed(&skipped) {
		return
	}
	if kind == serverHello {
		h.hasServer, h.client, h.serverRandom, h.version = true, from.Other(), random, version
		if body.ReadUint16(&h.suiteID) && body.Skip(1) {
			chosen := extension(body, versionsExtension)
			chosen.ReadUint16(&h.version)
		}
		return
	}
	h.hasClient, h.client, h.clientRandom = true, from, random
	if body.ReadUint16LengthPrefixed(&skipped) && body.ReadUint8LengthPrefixed(&skipped) {
		var name cryptobyte.String
		if names := extension(body, serverNameExtension); names.Skip(3) && names.ReadUint16LengthPrefixed(&name) {
			h.serverName = string(name)
		}
	}
}

// extension returns the content of one of a hello's extensions, or nothing.
func extension(rest cryptobyte.String, wanted uint16) cryptobyte.String {
	var (
		all, content cryptobyte.String
		kind         uint16
	)
	rest.ReadUint16LengthPrefixed(&all)
	for all.ReadUint16(&kind) && all.ReadUint16LengthPrefixed(&content) {
		if kind == wanted {
			return content
		}
	}
	return nil
}

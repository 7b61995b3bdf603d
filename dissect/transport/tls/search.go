package tls

import (
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/transport/keylog"
)

// A record's number is part of its nonce, and is not on the wire. After a gap
// it is found by trial, and so is the key if the capture lacks the handshake.
// Effort counts the bytes of the trials.
const (
	trialOverhead = 256
	recordEffort  = 128 << 20 // some 400,000 trials of a short record
	captureEffort = 2 << 30
	// nearby numbers are always tried, so that a short gap never depends on effort.
	nearby = 64
	// maxSearches bounds the records after a gap on which effort is spent.
	maxSearches = 2
	// maxStrangeKeys is how many of a log's last connections are tried on one
	// whose handshake is missing.
	maxStrangeKeys = 32
)

// candidates returns the keys that a side's next record may have.
func (c *connection) candidates(from dissect.Side) (keys []*key) {
	if k := c.sides[from].key; k != nil {
		if k.secret == nil {
			return []*key{k}
		}
		return []*key{k, k.updated()}
	}
	for _, log := range c.Config.Keys {
		if c.sides[from].failures < maxFailures {
			log.Refresh()
		}
		if c.hasClient {
			keys = append(keys, c.keysOf(log.Find(c.clientRandom), from == c.client)...)
			continue
		}
		for _, secrets := range log.Latest(maxStrangeKeys) {
			keys = slices.Concat(keys, c.keysOf(secrets, true), c.keysOf(secrets, false))
		}
	}
	return keys
}

// keysOf returns the keys that agree with what the capture has of the handshake.
func (h *hellos) keysOf(secrets keylog.Secrets, isClient bool) (keys []*key) {
	suites := []*suite{aes128, aes256, chaCha20}
	if h.hasServer {
		suites = slices.DeleteFunc(suites, func(s *suite) bool { return s != suiteOf(h.suiteID) })
	}
	secret := secrets.Server
	if isClient {
		secret = secrets.Client
	}
	for _, s := range suites {
		switch {
		case h.version == tls12 && h.hasClient && secrets.Master != nil:
			keys = append(keys, s.key12(secrets.Master, h.clientRandom[:], h.serverRandom[:], isClient))
		case h.version != tls12 && len(secret) == s.hash().Size():
			keys = append(keys, s.key13(secret))
		}
	}
	for _, k := range keys {
		k.lines = secrets.Lines
	}
	return keys
}

// search tries each key at each number from its next on, and keeps the one
// that opens the record.
func (c *connection) search(d *direction, keys []*key, record []byte) (kind uint8, content []byte, ok bool) {
	reach := uint64(min(d.failures, nearby)) + 1
	cost := len(keys) * (len(record) + trialOverhead)
	if d.searches > 0 && cost > 0 {
		d.searches--
		reach = uint64(max(nearby, min(recordEffort, c.effort)/cost))
	}
	for ahead := range reach {
		if ahead >= nearby {
			c.effort -= cost
		}
		for _, k := range keys {
			kind, content, ok = k.open(c.plain[:0], record, k.next+ahead)
			if ok {
				d.key, d.isGap = k, d.isGap || ahead > 0
				if len(k.lines) > len(c.keyLines) { // the log may have grown
					c.keyLines = k.lines
				}
				return kind, content, true
			}
		}
	}
	return 0, nil, false
}

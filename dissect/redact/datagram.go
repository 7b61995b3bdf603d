package redact

import (
	"bytes"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

const (
	// maxSecrets bounds the messages of a direction whose resends are looked for.
	maxSecrets = 64
	// maxControl is room for a layer's handshake or acknowledgements, and far
	// less than a fragment of a message.
	maxControl = 64
	// enetCompressed is a flag in the first byte of ENet's datagrams.
	enetCompressed = 0x40
)

// datagrams is one direction of a layer over UDP, which may send a message
// again in any later packet.
type datagrams struct {
	secrets []secretMessage
	// isLost means that a secret cannot be told among the packets' bytes.
	isLost bool
}

type secretMessage struct {
	frame  int
	masked []byte
	onWire []byte // once its frame has been redacted
}

// addSecret takes a message whose Data, if whole, has stars in place of its secret.
func (d *datagrams) addSecret(m *dissect.Message, isWhole bool) {
	d.isLost = d.isLost || !isWhole || len(d.secrets) == maxSecrets
	if !d.isLost {
		d.secrets = append(d.secrets, secretMessage{frame: m.Frame, masked: bytes.Clone(m.Data)})
	}
}

// reasonForDatagram returns why a datagram must be cut, or "".
func (d *direction) reasonForDatagram(number int, f *frame, payload []byte) reason {
	for i := range d.secrets {
		if s := &d.secrets[i]; s.frame == number {
			s.onWire = unmasked(s.masked, payload)
		}
	}
	// A message that is not there whole was split or compressed.
	mayHold := func(s secretMessage) bool { return s.onWire == nil || bytes.Contains(payload, s.onWire) }
	switch {
	case f.isSecret:
		return nearSecret
	case !f.hasMessage && (number < d.first || number > d.last) && (d.over == "" || len(payload) > maxControl):
		return notDecoded
	case !d.hasSecret || d.over == "" && f.hasMessage:
		return ""
	case d.over == "" || d.isLost || slices.ContainsFunc(d.secrets, mayHold) || d.over == dissect.ENet && payload[0]&enetCompressed != 0:
		return nearSecret
	}
	return ""
}

// unmasked returns a copy of the one part of a payload that a masked message stands for, or nil.
func unmasked(masked, payload []byte) (found []byte) {
	for start := range len(payload) - len(masked) + 1 {
		part := payload[start:][:len(masked)]
		if !slices.EqualFunc(masked, part, func(shown, sent byte) bool { return shown == sent || shown == dissect.SecretMask[0] }) {
			continue
		}
		if found != nil {
			return nil
		}
		found = bytes.Clone(part)
	}
	return found
}

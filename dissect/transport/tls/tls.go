// Package tls decrypts TLS 1.2 and 1.3 with the AES-GCM and ChaCha20-Poly1305
// ciphers, given the secrets of a key log.
package tls

import (
	"bytes"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/transport"
)

var noKeysAlert = dissect.AlertType{Code: "tls.no-keys", Severity: dissect.Note, Help: "A flow is TLS, and no key log has its keys; once a capture"}

// Protocol is the TLS layer.
var Protocol = &transport.Protocol{
	Name: dissect.TLS, Title: "TLS 1.2 and 1.3, with --keylog", On: capture.TCP,
	Alerts: []dissect.AlertType{noKeysAlert},
	Start:  func(l *transport.Layer) dissect.Dissector { return &dissector{layer: l, effort: captureEffort} },
}

type dissector struct {
	layer         *transport.Layer
	effort        int // that is left for searches
	hasSaidNoKeys bool
	plain         []byte // reused for each record
}

// enoughRecords is how many segments that start with a record prove a flow
// with no handshake.
const enoughRecords = 3

// Recognize implements dissect.Dissector.
func (*dissector) Recognize(p dissect.Probe) dissect.Recognition {
	const helloSize, maxPackets = headerSize + 6, 64
	first := &p.Packets[0]
	if len(first.Data) == 0 || first.Data[0] != handshakeRecord && first.Data[0] != dataRecord {
		return dissect.No
	}
	var start []byte
	records := 0
	for i := range p.Packets {
		q := &p.Packets[i]
		if q.From == first.From && len(start) < helloSize {
			start = append(start, q.Data[:min(len(q.Data), helloSize)]...)
		}
		if bytes.HasPrefix(q.Data, dataHeader) && len(q.Data) >= headerSize && isHeader(q.Data) {
			records++
		}
	}
	switch {
	case len(start) >= 2 && start[1] != 3, len(start) >= headerSize && !isHeader(start), len(p.Packets) > maxPackets:
		return dissect.No
	case len(start) < helloSize:
		return dissect.Maybe
	case start[0] == handshakeRecord && (start[5] == clientHello || start[5] == serverHello) && start[6] == 0 && start[9] == 3, records >= enoughRecords:
		return dissect.Yes
	case start[0] == handshakeRecord && !first.Gap:
		return dissect.No
	}
	return dissect.Maybe
}

// Open implements dissect.Dissector.
func (d *dissector) Open(p dissect.Probe) dissect.Decoder {
	return &connection{Conn: transport.Conn{Layer: d.layer, Flow: p.Flow}, dissector: d}
}

// Package websocket reads WebSocket (RFC 6455), with permessage-deflate (RFC 7692).
package websocket

import (
	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/transport"
)

// Protocol is the WebSocket layer.
var Protocol = &transport.Protocol{
	Name: dissect.WebSocket, Title: "WebSocket", On: capture.TCP,
	Fields: []dissect.FieldInfo{
		{Name: "websocket.channel", Type: dissect.NumberField, Help: "The opcode: 1 for text, 2 for binary"},
		{Name: "websocket.text", Type: dissect.TextField, Help: "A text message"},
	},
	Secrets: true, // the upgrade may hold cookies
	Start:   func(l *transport.Layer) dissect.Dissector { return &dissector{layer: l} },
}

type dissector struct {
	layer    *transport.Layer
	inflater inflater // shared by the flows, which each keep their history
}

// Open implements dissect.Dissector.
func (d *dissector) Open(p dissect.Probe) dissect.Decoder {
	return &connection{Conn: transport.Conn{Layer: d.layer, Flow: p.Flow}, inflater: &d.inflater}
}

// Package websocket reads WebSocket (RFC 6455), with permessage-deflate (RFC 7692).
package websocket

import (
	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/transport"
)

// Protocol is the WebSocket layer.
type Protocol struct{}

// Info implements dissect.Protocol.
func (Protocol) Info() dissect.Info {
	info := transport.Info(dissect.WebSocket, "WebSocket", capture.TCP)
	info.Fields = append(info.Fields,
		dissect.FieldInfo{Name: "websocket.channel", Type: dissect.NumberField, Help: "The opcode: 1 for text, 2 for binary"},
		dissect.FieldInfo{Name: "websocket.text", Type: dissect.TextField, Help: "A text message"})
	info.Secrets = true // the upgrade may hold cookies
	return info
}

// New implements dissect.Protocol.
func (Protocol) New(out dissect.Output, config dissect.Config) (dissect.Dissector, error) {
	layer, err := transport.NewLayer(dissect.WebSocket, out, config)
	return &dissector{layer: layer}, err
}

type dissector struct {
	layer    *transport.Layer
	inflater inflater // shared by the flows, which each keep their history
}

// Open implements dissect.Dissector.
func (d *dissector) Open(p dissect.Probe) dissect.Decoder {
	return &connection{Conn: transport.Conn{Layer: d.layer, Flow: p.Flow}, inflater: &d.inflater}
}

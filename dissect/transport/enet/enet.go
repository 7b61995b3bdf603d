// Package enet reads ENet 1.3: its channels, its three kinds of delivery, its
// fragments, its CRC and its range coder.
package enet

import (
	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/transport"
)

var checksumAlert = dissect.AlertType{Code: "enet.checksum", Severity: dissect.Warning, Help: "A datagram fails ENet's CRC, so its receiver dropped it"}

// Protocol is the ENet layer.
var Protocol = &transport.Protocol{
	Name: dissect.ENet, Title: "ENet 1.3", On: capture.UDP,
	Fields: []dissect.FieldInfo{
		{Name: "enet.channel", Type: dissect.NumberField, Help: "The channel, from 0"},
		{Name: "enet.delivery", Type: dissect.TextField, Help: "reliable, unreliable or unsequenced"},
	},
	Alerts: []dissect.AlertType{checksumAlert},
	Start:  func(l *transport.Layer) dissect.Dissector { return &dissector{layer: l} },
}

type dissector struct {
	layer    *transport.Layer
	expander expander // shared by the flows, since it keeps nothing between datagrams
}

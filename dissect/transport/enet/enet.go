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
type Protocol struct{}

// Info implements dissect.Protocol.
func (Protocol) Info() dissect.Info {
	info := transport.Info(dissect.ENet, "ENet 1.3", capture.UDP)
	info.Fields = append(info.Fields,
		dissect.FieldInfo{Name: "enet.channel", Type: dissect.NumberField, Help: "The channel, from 0"},
		dissect.FieldInfo{Name: "enet.delivery", Type: dissect.TextField, Help: "reliable, unreliable or unsequenced"})
	info.Alerts = append(info.Alerts, checksumAlert)
	return info
}

// New implements dissect.Protocol.
func (Protocol) New(out dissect.Output, config dissect.Config) (dissect.Dissector, error) {
	layer, err := transport.NewLayer(dissect.ENet, out, config)
	return &dissector{layer: layer}, err
}

type dissector struct {
	layer    *transport.Layer
	expander expander // shared by the flows, since it keeps nothing between datagrams
}

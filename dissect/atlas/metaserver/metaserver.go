// Package metaserver reads the UDP protocol by which WorldForge game servers
// register with a metaserver, and clients list them.
package metaserver

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

var (
	nonceAlert = dissect.AlertType{Code: "metaserver.bad-nonce", Severity: dissect.Warning, Help: "A shake repeats none of the nonces that the metaserver has just sent"}
	limitAlert = dissect.AlertType{Code: "metaserver.limit", Severity: dissect.Warning, Help: "The list of servers is full"}
)

// Protocol is the metaserver protocol.
type Protocol struct{}

// Info implements dissect.Protocol.
func (Protocol) Info() dissect.Info {
	var kinds []string
	for _, number := range slices.Sorted(maps.Keys(messageTypes)) {
		kinds = append(kinds, messageTypes[number].kind)
	}
	return dissect.Info{
		Name: "metaserver", Title: "WorldForge metaserver",
		Transports: []capture.Transport{capture.UDP},
		Kinds:      append(kinds, emptyKind),
		Fields: []dissect.FieldInfo{
			{Name: "metaserver.type", Type: dissect.NumberField, Help: "The message's number"},
			{Name: "metaserver.name", Type: dissect.TextField, Help: "The message's name, such as LISTREQ"},
			{Name: "metaserver.empty", Type: dissect.BoolField, Help: "The datagram has no bytes"},
			{Name: "metaserver.nonce", Type: dissect.NumberField, Help: "The number of a handshake, which a shake repeats"},
			{Name: "metaserver.addr_wire", Type: dissect.TextField, Help: "A server's address, its bytes in wire order"},
			{Name: "metaserver.addr_wire.reversed", Type: dissect.TextField, Help: "The same from the last byte to the first, which is how it is meant"},
			{Name: "metaserver.port", Type: dissect.NumberField, Help: "That server's port"},
			{Name: "metaserver.offset", Type: dissect.NumberField, Help: "The index of the first entry wanted"},
			{Name: "metaserver.total", Type: dissect.NumberField, Help: "The entries in the whole list"},
			{Name: "metaserver.count", Type: dissect.NumberField, Help: "The entries in this message"},
			{Name: "metaserver.addrs_wire", Type: dissect.TextField, Help: "The listed addresses, their bytes in wire order"},
			{Name: "metaserver.addrs_wire.reversed", Type: dissect.TextField, Help: "The same from the last byte to the first"},
			{Name: "metaserver.key", Type: dissect.TextField, Help: "The name of an attribute or filter"},
			{Name: "metaserver.value", Type: dissect.TextField, Help: "Its value"},
			{Name: "metaserver.subtype", Type: dissect.NumberField, Help: "The admin command, or its outcome"},
			{Name: "metaserver.commands", Type: dissect.TextField, Help: "The admin commands on offer"},
			{Name: "metaserver.qtype", Type: dissect.NumberField, Help: "What is looked up: 0 either, 1 a name, 2 an address"},
			{Name: "metaserver.query", Type: dissect.TextField, Help: "The name or address to look up"},
			{Name: "metaserver.answers", Type: dissect.TextField, Help: "The addresses that were found"},
			{Name: "metaserver.data", Type: dissect.BytesField, Help: "A body whose layout is not known"},
		},
		Alerts:  []dissect.AlertType{nonceAlert, limitAlert},
		Secrets: true,
	}
}

// New implements dissect.Protocol.
func (Protocol) New(out dissect.Output, config dissect.Config) (dissect.Dissector, error) {
	return &dissector{out: out, hide: !config.ShowSecrets, metaservers: map[netip.AddrPort]bool{}, servers: map[netip.Addr]*server{}}, nil
}

type dissector struct {
	out         dissect.Output
	hide        bool // mask passwords
	metaservers map[netip.AddrPort]bool
	servers     map[netip.Addr]*server
	isFull      bool // the limit on servers has been reported
}

// Open implements dissect.Dissector.
func (d *dissector) Open(dissect.Probe) dissect.Decoder { return &flow{dissector: d} }

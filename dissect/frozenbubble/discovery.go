package frozenbubble

import (
	"bytes"
	"math"
	"net/netip"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	kindProbe      = "server-probe"
	kindServerHere = "server-here"
	kindRefusal    = "refusal"
)

// datagram is a discovery message.
type datagram struct {
	kind    string
	version span
	text    span
	port    span
}

func parseDatagram(data []byte) (d datagram, err error) {
	if d.version, d.text, err = cutTag(lineOf(data)); err != nil {
		return d, err
	}
	port, isAnswer := d.text.cutPrefix("SERVER HERE AT PORT ")
	switch {
	case isAnswer:
		d.kind, d.port = kindServerHere, port
		if n, ok := port.number(); !ok || n > math.MaxUint16 {
			return d, wire.Errorf(port.offset, "%q is no port", port.data)
		}
	case bytes.Contains(data, []byte(" SERVER PROBE")):
		d.kind = kindProbe
	case bytes.HasPrefix(d.text.data, []byte("You don't exist")):
		d.kind = kindRefusal
	default:
		return d, wire.Errorf(d.text.offset, "neither a probe nor an answer to one")
	}
	return d, nil
}

// discovery decodes a flow of probes and their answers.
type discovery struct{ *dissector }

// Decode implements dissect.Decoder.
func (f discovery) Decode(p *dissect.Packet) {
	d, err := parseDatagram(p.Data)
	if err != nil {
		f.out.Malformed(p.Place, err)
		return
	}
	f.out.Message(dissect.Message{Place: p.Place, Kind: d.kind, Data: p.Data, View: discoveryView{}})
	switch d.kind {
	case kindServerHere:
		port, _ := d.port.number()
		if server := netip.AddrPortFrom(p.Src().Addr(), uint16(port)); !f.greeted[server] {
			f.out.Host(dissect.Host{Place: p.Place, Address: server, Version: d.version.String(), State: stateServer})
		}
	case kindRefusal:
		f.out.Alert(p.Place, closedAlert, "the server speaks version "+d.version.String()+" and refuses the probe")
	}
}

// Close implements dissect.Decoder.
func (discovery) Close(capture.Time) {}

type discoveryView struct{}

func (discoveryView) AppendSummary(line []byte, m *dissect.Message) []byte {
	return append(line, lineOf(m.Data).data...)
}

func (discoveryView) Fields(m *dissect.Message) []dissect.Field {
	d, _ := parseDatagram(m.Data)
	if d.kind == kindServerHere {
		return []dissect.Field{d.version.textField("version"), d.port.numberField("port")}
	}
	return []dissect.Field{d.version.textField("version"), d.text.textField("text")}
}

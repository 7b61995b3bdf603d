// Package unknown shows the packets of flows that no protocol has claimed.
package unknown

import (
	"encoding/hex"
	"strconv"

	"github.com/tickshark/tickshark/dissect"
)

// Name stands where a message has its protocol's name.
const Name = "unknown"

// kind is that of every message: a datagram, or a TCP segment's bytes.
const kind = "payload"

// summaryBytes is how much of a payload its summary shows, and listedBytes how
// much its tree lists one by one.
const summaryBytes, listedBytes = 64, 256

// Info gives filters the names of unknown payloads.
func Info() dissect.Info {
	return dissect.Info{
		Name: Name, Title: "A payload that no protocol has claimed", Kinds: []string{kind},
		Fields: []dissect.FieldInfo{{Name: Name + ".data", Type: dissect.BytesField, Help: "The payload"}},
	}
}

// Message makes a payload a message of the flow. Unless secrets are shown, a
// datagram ends at the first name of one, and a stream, in which that name and
// the secret may be cut apart, has no bytes.
func Message(flow *dissect.Flow, p *dissect.Packet, showSecrets bool) dissect.Message {
	m := dissect.Message{Place: p.Place, Kind: kind, Memo: uint64(len(p.Data)), View: view{}}
	m.Flow = flow
	if showSecrets {
		m.Data = p.Data
	} else if !flow.IsStream() {
		m.Data = dissect.MaskedAfterSecret(p.Data)
	}
	return m
}

// Size returns that of a message's payload on the wire.
func Size(m *dissect.Message) int { return int(m.Memo) }

type view struct{}

func (view) AppendSummary(line []byte, m *dissect.Message) []byte {
	line = strconv.AppendInt(line, int64(Size(m)), 10)
	if len(m.Data) == 0 {
		return append(line, " B, which --show-secrets shows"...)
	}
	line = append(line, " B:"...)
	for i := range min(len(m.Data), summaryBytes) {
		line = hex.AppendEncode(append(line, ' '), m.Data[i:i+1])
	}
	if len(m.Data) > summaryBytes {
		line = append(line, " ..."...)
	}
	return line
}

func (view) Fields(m *dissect.Message) []dissect.Field {
	bytes := make([]dissect.Field, min(len(m.Data), listedBytes))
	for i := range bytes {
		bytes[i] = dissect.Field{Value: uint64(m.Data[i]), Offset: 8 * i, Bits: 8}
	}
	return []dissect.Field{{Name: "data", Value: m.Data, Bits: 8 * len(m.Data), Children: bytes}}
}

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

// summaryBytes is how much of a payload its summary shows.
const summaryBytes = 64

// Info gives filters the names of unknown payloads.
func Info() dissect.Info {
	return dissect.Info{
		Name: Name, Title: "A payload that no protocol has claimed", Kinds: []string{kind},
		Fields: []dissect.FieldInfo{{Name: Name + ".data", Type: dissect.BytesField, Help: "The payload"}},
	}
}

// Message makes a payload a message of the flow.
func Message(flow *dissect.Flow, p *dissect.Packet) dissect.Message {
	m := dissect.Message{Place: p.Place, Kind: kind, Data: p.Data, View: view{}}
	m.Flow = flow
	return m
}

type view struct{}

func (view) AppendSummary(line []byte, m *dissect.Message) []byte {
	line = strconv.AppendInt(line, int64(len(m.Data)), 10)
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
	return []dissect.Field{{Name: "data", Value: m.Data, Bits: 8 * len(m.Data)}}
}

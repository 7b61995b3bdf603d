package transport

import (
	"encoding/hex"
	"strconv"
	"unicode/utf8"

	"github.com/tickshark/tickshark/dissect"
)

const (
	messageKind = "message"
	// A summary shows this much of a message.
	previewBytes = 24
	previewText  = 120
)

// Show implements dissect.Carrier.
func (c *Conn) Show(p *dissect.Packet) {
	if c.Out.Count(p.Flow) {
		return
	}
	memo := uint64(p.Channel) | uint64(p.Delivery)<<8
	data := p.Data
	if !c.Config.ShowSecrets {
		data = dissect.MaskedAfterSecret(data)
	}
	c.Out.Message(dissect.Message{Place: p.Place, Kind: messageKind, Data: data, Memo: memo, View: view{}})
}

// textOpcode is the channel of WebSocket's text messages.
const textOpcode = 1

// view shows a message that no protocol has claimed.
type view struct{}

func channelOf(m *dissect.Message) (uint8, dissect.Delivery) {
	return uint8(m.Memo), dissect.Delivery(m.Memo >> 8)
}

func (view) AppendSummary(line []byte, m *dissect.Message) []byte {
	if channel, delivery := channelOf(m); dissect.Layer(m.Flow.Protocol) == dissect.ENet {
		line = strconv.AppendUint(append(line, "channel "...), uint64(channel), 10)
		line = append(append(append(line, ", "...), delivery.String()...), ", "...)
	}
	line = append(strconv.AppendInt(line, int64(len(m.Data)), 10), " B"...)
	if len(m.Data) == 0 {
		return line
	}
	line = append(line, ": "...)
	shown := textPrefix(m.Data)
	if shown > 0 {
		line = append(line, m.Data[:shown]...)
	} else {
		shown = min(len(m.Data), previewBytes)
		line = hex.AppendEncode(line, m.Data[:shown])
	}
	if shown < len(m.Data) {
		line = append(line, "..."...)
	}
	return line
}

// textPrefix returns how many bytes to show as text, or 0 if they are none.
func textPrefix(data []byte) (size int) {
	for size < min(len(data), previewText) {
		r, width := utf8.DecodeRune(data[size:])
		if r == utf8.RuneError || r < ' ' && r != '\n' && r != '\r' && r != '\t' {
			return 0
		}
		size += width
	}
	return size
}

func (view) Fields(m *dissect.Message) (fields []dissect.Field) {
	channel, delivery := channelOf(m)
	layer := dissect.Layer(m.Flow.Protocol)
	if layer == dissect.ENet || layer == dissect.WebSocket {
		fields = append(fields, dissect.Field{Name: "channel", Value: uint64(channel)})
	}
	if layer == dissect.ENet {
		fields = append(fields, dissect.Field{Name: "delivery", Value: delivery.String()})
	}
	fields = append(fields,
		dissect.Field{Name: "size", Value: uint64(len(m.Data))},
		dissect.Field{Name: "data", Value: m.Data, Bits: 8 * len(m.Data)})
	if layer == dissect.WebSocket && channel == textOpcode {
		fields = append(fields, dissect.Field{Name: "text", Value: string(m.Data), Bits: 8 * len(m.Data)})
	}
	return fields
}

package metaserver

import (
	"fmt"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

const summaryEntries = 4

// view shows a message.
type view struct {
	listed []reading // what the addresses of a list were taken for
}

func (v view) Fields(m *dissect.Message) []dissect.Field {
	r := wire.Trace(m.Data, wire.BigEndian)
	read(&r)
	fields := slices.DeleteFunc(r.Fields(), func(f dissect.Field) bool { return f.Name == sizeField })
	for i := range fields {
		switch f := &fields[i]; f.Name {
		case "addr_wire":
			f.Note = fmt.Sprintf("means %s", f.Children[0].Value)
		case "addrs_wire":
			for n, entry := range v.listed {
				f.Children[n].Note = "means " + entry.String()
			}
		}
	}
	return fields
}

func (v view) AppendSummary(line []byte, from *dissect.Message) []byte {
	switch m, _ := parse(from.Data); m.number {
	case serverKeepalive:
		return append(line, "a server asks to register"...)
	case clientKeepalive:
		return append(line, "a client asks to join"...)
	case handshake, clientShake:
		return fmt.Appendf(line, "nonce %d", m.nonce)
	case serverShake:
		return m.appendServer(fmt.Appendf(line, "nonce %d", m.nonce))
	case terminate:
		return m.appendFarewell(line)
	case listRequest:
		return fmt.Appendf(line, "list the servers from entry %d", m.offset)
	case listResponse:
		return appendEntries(fmt.Appendf(line, "%d of %d servers", len(v.listed), m.total), v.listed)
	case serverAttribute, clientAttribute, clientFilter:
		return fmt.Appendf(line, "%.40s = %.100q", m.key, m.value)
	case adminRequest, adminResponse:
		if name, ok := adminSubtypes[m.subtype]; ok {
			return appendEntries(m.appendServer(append(line, name...)), v.texts(from))
		}
		return fmt.Appendf(line, "subtype %d", m.subtype)
	case dnsRequest:
		return fmt.Appendf(line, "look up %.100q", m.key)
	case dnsResponse:
		return appendEntries(fmt.Appendf(line, "%d found", m.total), v.texts(from))
	}
	return fmt.Appendf(line, "%d bytes", len(from.Data))
}

// texts returns the list with which a message ends, if it does.
func (v view) texts(m *dissect.Message) (texts []string) {
	fields := v.Fields(m)
	if last := fields[len(fields)-1]; last.Form == dissect.List {
		for _, item := range last.Children {
			texts = append(texts, fmt.Sprintf("%.40s", item.Value))
		}
	}
	return texts
}

func appendEntries[T any](line []byte, entries []T) []byte {
	separator := ": "
	for i, entry := range entries {
		if i == summaryEntries {
			return append(line, ", ..."...)
		}
		line, separator = fmt.Appendf(line, "%s%v", separator, entry), ", "
	}
	return line
}

func (m *message) appendServer(line []byte) []byte {
	if m.address != nil {
		line = fmt.Appendf(line, ", at %s", m.address.reversed())
	}
	if m.port != 0 {
		line = fmt.Appendf(line, ":%d", m.port)
	}
	return line
}

func (m *message) appendFarewell(line []byte) []byte {
	switch {
	case m.address == nil:
		return append(line, "the server leaves"...)
	case m.address.forward().IsUnspecified():
		return append(line, "the client leaves"...)
	}
	return fmt.Appendf(line, "the server at %s leaves", m.address.reversed())
}

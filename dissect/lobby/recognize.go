package lobby

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/tickshark/tickshark/dissect"
)

// A command and a matching length pass one random datagram in 16,384, and a
// 13-byte ping is as long as a lockstep status. So the name has to read as
// one, and something else has to vouch for the packet.

// highestUsualMajor bounds the versions of a packet that stands alone.
const highestUsualMajor = 31

// Recognize implements dissect.Dissector.
func (d *dissector) Recognize(probe dissect.Probe) dissect.Recognition {
	if probe.Forced || probe.Flow.Ends[1] == d.group {
		return dissect.Yes
	}
	if data := probe.Packets[0].Data; len(data) > 0 && !Command(data[0]).isKnown() {
		return dissect.No
	}
	var first [2]*packet
	var valid, usual int
	for i := range probe.Packets {
		p := &probe.Packets[i]
		parsed, err := parse(p.Data)
		if err == nil && d.isExpected(p, parsed) {
			return dissect.Yes
		}
		if err != nil || !isName(parsed.name) {
			if i == 0 || i-valid > valid {
				return dissect.No
			}
			continue
		}
		valid++
		if parsed.version.Major <= highestUsualMajor {
			usual++
		}
		if isGroup(p.Dst().Addr()) && usual > 0 || follows(first[p.From], parsed) || answers(first[p.From.Other()], parsed) {
			return dissect.Yes
		}
		if first[p.From] == nil {
			first[p.From] = &parsed
		}
	}
	if probe.Final && usual == len(probe.Packets) && len(first[probe.Packets[0].From].name) > 1 {
		return dissect.Yes
	}
	return dissect.Maybe
}

// isExpected reports whether the packet answers a known ping, or comes from a
// known host under its name.
func (d *dissector) isExpected(p *dissect.Packet, parsed packet) bool {
	sender := d.byAddress[p.Src()]
	return d.requestOf(p, parsed) != nil || sender != nil && sender.entry.Name == string(parsed.name)
}

// follows reports whether the same host sent both packets, at different times.
func follows(earlier *packet, p packet) bool {
	return earlier != nil && earlier.version == p.version && bytes.Equal(earlier.name, p.name) && earlier.signum != p.signum
}

// answers reports whether another host answers the earlier packet.
func answers(earlier *packet, p packet) bool {
	return earlier != nil && earlier.command == p.command && !bytes.Equal(earlier.name, p.name) &&
		(p.command == StartGame || earlier.signum == p.signum)
}

// isName reports whether the bytes are UTF-8 that is mostly visible.
func isName(name []byte) bool {
	visible := 0
	for _, r := range string(name) {
		if unicode.IsGraphic(r) {
			visible++
		}
	}
	return utf8.Valid(name) && bytes.IndexByte(name, 0) < 0 && 3*visible > 2*utf8.RuneCount(name)
}

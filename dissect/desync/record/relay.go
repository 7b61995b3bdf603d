package record

import (
	"cmp"
	"net/netip"

	"github.com/tickshark/tickshark/dissect"
)

// findRelays corrects a protocol that took a relay for the origin of a player's
// inputs, as it may if it is given the flow from the relay before the one to it.
func findRelays(runs []*Run) {
	type seat struct {
		session *Session
		player  string
		host    netip.AddrPort
	}
	origins := map[seat][]*Stream{}
	for _, r := range runs {
		for _, s := range r.Streams {
			if key := (seat{r.Session, s.Player, s.Sender()}); s.IsOwnInput() {
				origins[key] = append(origins[key], s)
			}
		}
	}
	for _, r := range runs {
		for _, in := range r.Streams {
			for _, out := range origins[seat{r.Session, in.Player, in.Receiver()}] {
				if in.Kind == dissect.Input && in.Run != out.Run && in.precedes(out) {
					in.setRelayed(false)
					out.setRelayed(true)
				}
			}
		}
	}
}

// precedes reports whether most of the first ticks that two streams share came on s first.
func (s *Stream) precedes(other *Stream) bool {
	const looked = 16
	lead, shared := 0, 0
	for a, b := range Together(s.Sightings, other.Sightings, 0) {
		if a == nil || b == nil {
			continue
		}
		lead += cmp.Compare(b.Frame, a.Frame)
		shared++
		if shared == looked {
			break
		}
	}
	return lead > 0
}

// setRelayed applies to all that the stream's player sends the same way.
func (s *Stream) setRelayed(isRelayed bool) {
	for _, own := range s.Run.Streams {
		if own.Player == s.Player && own.From == s.From && own.Kind != dissect.Echo && own.Kind != dissect.Mismatch {
			own.Relayed = isRelayed
		}
	}
}

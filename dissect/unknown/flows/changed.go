package flows

import (
	"bytes"
	"encoding/hex"
	"slices"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/clock"
)

const (
	// maxSuspects bounds the packets of a flow that are looked into, and maxListed those that a result lists.
	maxSuspects, maxListed = 20_000, 10_000
	// neighbours is how many packets on either side say when one should have come.
	neighbours = 24
)

// suspect is a packet that only the receiver's capture has, with the packets
// that only the sender's has, and that were sent in time to be the same.
type suspect struct {
	side     dissect.Side
	received int
	sent     []int
}

// packet is one that was read again.
type packet struct {
	dissect.Place
	data []byte
}

// fetch gathers some packets of a flow, by their index in it.
type fetch struct {
	next    int
	packets map[int]*packet
}

type change struct {
	side    dissect.Side
	packets [2]*packet // as sent and as received
}

func (s *shared) findSuspects() {
	for run, packets := range s.runs() {
		for j := 0; j < packets.Packets.Len() && len(s.suspects) < maxSuspects; j++ {
			side := s.crossing.ID(run, j).From()
			if run == s.senderOf(side) || !s.crossing.IsOnly(run, j) {
				continue
			}
			if sent := s.sentInTime(run, j); len(sent) > 0 {
				s.suspects = append(s.suspects, suspect{side, j, sent})
			}
		}
	}
}

// sentInTime returns the other run's lone packets that took about as long as their neighbours, if they are packet j.
func (s *shared) sentInTime(run, j int) (sent []int) {
	came, went, c := &s.runs()[run].Packets, &s.runs()[1-run].Packets, s.crossing
	side := c.ID(run, j).From()
	var lags []time.Duration
	first, last := went.Len(), -1
	for n := max(0, j-neighbours); n < min(came.Len(), j+neighbours+1); n++ {
		if i := int(c.Partners[run][n]); i >= 0 && c.ID(run, n).From() == side {
			lags = append(lags, came.Time(n).Sub(went.Time(i)))
			first, last = min(first, i), max(last, i)
		}
	}
	if len(lags) < 2 {
		return nil
	}
	interval := went.Time(last).Sub(went.Time(first)).Abs() / time.Duration(len(lags)-1)
	slack := max(2*(slices.Max(lags)-slices.Min(lags)), interval/2)
	usual := clock.Quantile(lags, 0.5)
	for i := max(0, first-neighbours); i < min(went.Len(), last+neighbours+1); i++ {
		if c.ID(1-run, i).From() == side && c.Partners[1-run][i] < 0 && (came.Time(j).Sub(went.Time(i))-usual).Abs() <= slack {
			sent = append(sent, i)
		}
	}
	if s.A.Flow.IsStream() {
		return slices.DeleteFunc(sent, func(i int) bool { return !s.isBetweenTheSame(run, j, i) })
	}
	return sent
}

// isBetweenTheSame reports whether two segments follow and precede the same
// ones. Else a stream may only have been cut in other places.
func (s *shared) isBetweenTheSame(run, j, i int) bool {
	c, side := s.crossing, s.crossing.ID(run, j).From()
	next := func(run, at, step int) int {
		for at += step; at >= 0 && at < len(c.Partners[run]) && c.ID(run, at).From() != side; {
			at += step
		}
		return at
	}
	for _, step := range []int{-1, 1} {
		// Every copy of an input may have changed, so several segments in a row.
		here, there := next(run, j, step), next(1-run, i, step)
		for n := 0; n < neighbours && here >= 0 && here < len(c.Partners[run]) && c.Partners[run][here] < 0; n++ {
			here, there = next(run, here, step), next(1-run, there, step)
		}
		if here < 0 || here >= len(c.Partners[run]) || int(c.Partners[run][here]) != there {
			return false
		}
	}
	return true
}

func (c *Comparison) want(s *shared) {
	if len(s.suspects) == 0 {
		return
	}
	for run, f := range s.flows {
		if c.wanted[f.key] == nil {
			c.wanted[f.key] = &fetch{packets: map[int]*packet{}}
		}
		s.fetches[run] = c.wanted[f.key]
	}
	for _, suspect := range s.suspects {
		sender := s.senderOf(suspect.side)
		s.fetches[1-sender].packets[suspect.received] = nil
		for _, i := range suspect.sent {
			s.fetches[sender].packets[i] = nil
		}
	}
}

// NeedsPackets reports whether some packets may have changed on the way.
func (c *Comparison) NeedsPackets() bool { return len(c.wanted) > 0 }

// Add takes the packets that the Recorder took, from a second reading of the captures.
func (c *Comparison) Add(p *dissect.Packet) {
	f := c.open[p.Flow]
	if f == nil {
		f = c.wanted[keyOf(p.Place)]
		if f == nil {
			return
		}
		c.open[p.Flow] = f
	}
	if _, isWanted := f.packets[f.next]; isWanted {
		f.packets[f.next] = &packet{p.Place, bytes.Clone(p.Data)}
	}
	f.next++
}

// changes pairs each suspect with the sent packet that is most like it, if most of their bytes are equal.
func (s *shared) changes() (changes []change) {
	for _, suspect := range s.suspects {
		sender := s.senderOf(suspect.side)
		received := s.fetches[1-sender].packets[suspect.received]
		if received == nil {
			continue
		}
		var best *packet
		least := (len(received.data) + 3) / 2
		for _, i := range suspect.sent {
			sent := s.fetches[sender].packets[i]
			if sent == nil || s.A.Flow.IsStream() && len(sent.data) != len(received.data) {
				continue
			}
			if n := len(differences(sent.data, received.data)); n > 0 && n < least {
				best, least = sent, n
			}
		}
		if best != nil {
			changes = append(changes, change{suspect.side, [2]*packet{best, received}})
		}
	}
	inA := func(c change) int { return c.packets[s.senderOf(c.side)].Frame }
	slices.SortStableFunc(changes, func(a, b change) int { return inA(a) - inA(b) })
	return changes
}

func differences(a, b []byte) (offsets []int) {
	for i := range max(len(a), len(b)) {
		if i >= min(len(a), len(b)) || a[i] != b[i] {
			offsets = append(offsets, i)
		}
	}
	return offsets
}

func (s *shared) describe(c change, showsBytes bool) desync.ChangedPacket {
	changed := desync.ChangedPacket{
		From: s.A.Flow.Ends[c.side].String(), To: s.A.Flow.Ends[c.side.Other()].String(),
		Offsets: differences(c.packets[0].data, c.packets[1].data),
	}
	for i, p := range c.packets {
		v := desync.View{Source: dissect.Printable(p.Flow.Source), Frame: p.Frame, Time: p.Time, Role: desync.Seen}
		if s.isPlaced {
			v.Role = [2]desync.Role{desync.Sent, desync.Received}[i]
		}
		if showsBytes {
			v.Value = hex.EncodeToString(p.data)
		}
		changed.Views[i] = v
	}
	return changed
}

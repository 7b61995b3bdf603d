package retroarch

import (
	"fmt"
	"strconv"

	"github.com/tickshark/tickshark/dissect"
)

// lagEvery is the ticks between two points of the input lag.
const lagEvery = 30

// lane is one player's inputs in one direction.
type lane struct {
	client  int
	isSlave bool
	out     dissect.Stream
	last    int64 // tick
	gaps    int   // that the direction had at the last input
	inOrder bool  // the last input was
}

func (c *connection) takeInput(p *dissect.Packet, cmd *command, client int) {
	if p.From == c.host && client == c.client && client != hostClient { // only a slave gets its own input back
		c.slaves |= 1 << client
	}
	// The host gives a slave's inputs ticks of its own, and so is their source.
	isSlave := c.slaves>>client&1 == 1
	if isSlave && p.From != c.host {
		return
	}
	c.join(p, cmd.tick)
	l := c.laneOf(p.From, client, isSlave)
	if c.follows(p, l, cmd.tick) {
		l.out.Add(dissect.Sample{Tick: cmd.tick, Frame: p.Frame, Time: p.Time, Value: cmd.body})
	}
	if p.From != c.host && cmd.tick%lagEvery == 0 && c.hostTick != noTick {
		c.out.Measure(p.Place, inputLag, float64(c.hostTick-cmd.tick))
	}
}

func (c *connection) laneOf(from dissect.Side, client int, isSlave bool) *lane {
	d := &c.sides[from]
	for _, l := range d.lanes {
		if l.client == client && l.isSlave == isSlave {
			return l
		}
	}
	l := &lane{client: client, isSlave: isSlave, last: noTick, inOrder: true}
	l.out = c.session.match.Stream(c.link, dissect.StreamInfo{
		Kind: dissect.Input, From: from, Player: strconv.Itoa(client),
		Relayed: from == c.host && client != hostClient && !isSlave, Notation: c.pads[client].notation(),
	})
	d.lanes = append(d.lanes, l)
	return l
}

// follows reports whether the receiver takes an input for this tick. It wants
// them in order, but for a jump to where the host has said that play goes on.
func (c *connection) follows(p *dissect.Packet, l *lane, tick int64) bool {
	gaps := c.sides[p.From].gaps
	// The capture may lack the savestate that a client jumps to, if it has missed
	// any of the host's bytes, or holds them back behind a hole.
	isUninformed := p.From != c.host && (c.sides[c.host].gaps > 0 || tick > c.hostTick)
	mayJump := l.last == noTick || tick <= c.resumeAt || gaps != l.gaps || isUninformed
	inOrder := tick == l.last+1 || tick > l.last && mayJump
	if !inOrder && l.inOrder {
		c.out.Alert(p.Place, orderAlert, fmt.Sprintf("the input of client %d for tick %d follows that for tick %d", l.client, tick, l.last))
	}
	if !inOrder {
		c.out.Unread(p.Place, "an input that is out of order")
	}
	l.last, l.gaps, l.inOrder = tick, gaps, inOrder
	return inOrder
}

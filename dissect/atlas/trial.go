package atlas

import (
	"bytes"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/value"
)

// After a gap nothing marks a map as top level, and operations nest. So what a
// search finds is on trial: if it was nested, the rest of the message around it
// soon follows, and refutes it. The other direction waits meanwhile, so that
// replies stay behind their requests.
const (
	trialTime      = time.Second
	maxTrialLength = 1024 // messages
	maxTrialSize   = 4 << 20
)

// trial is the messages that wait for a search to be settled.
type trial struct {
	messages []message
	size     int
	release  func()
}

// deliver reports a message, or makes it wait.
func (c *connection) deliver(m message, root *value.Value) {
	t := &c.trial
	if len(t.messages) == 0 {
		if m.searcher == nil {
			c.report(m, root)
			return
		}
		t.release = c.out.Hold(m.Place)
	}
	m.data = bytes.Clone(m.data)
	t.messages, t.size = append(t.messages, m), t.size+len(m.data)
	if len(t.messages) >= maxTrialLength || t.size >= maxTrialSize {
		c.settle()
	}
}

// refute drops what one side's search has found.
func (c *connection) refute(side dissect.Side) {
	if c.streams[side].onTrial == 0 {
		return
	}
	c.streams[side].onTrial = 0
	c.trial.messages = slices.DeleteFunc(c.trial.messages, func(m message) bool { return m.From == side && m.searcher != nil })
	if c.streams[side.Other()].onTrial == 0 {
		c.settle()
	}
}

func (c *connection) settleIfOld(now capture.Time) {
	if len(c.trial.messages) > 0 && now.Sub(c.trial.messages[0].Time) >= trialTime {
		c.settle()
	}
}

// settle accepts everything that is on trial.
func (c *connection) settle() {
	for _, m := range c.trial.messages {
		if m.searcher != nil {
			m.searcher.SetSearching(false)
			c.streams[m.From].onTrial, c.streams[m.From].lostBy = 0, ""
		}
		r := codec.NewReader(m.codec, c.hide)
		if root, err := r.Parse(m.data); err == nil {
			c.report(m, root)
		}
		r.Close()
	}
	if c.trial.release != nil {
		c.trial.release()
	}
	c.trial = trial{}
}

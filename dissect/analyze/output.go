package analyze

import (
	"math"

	"github.com/tickshark/tickshark/dissect"
)

// output is the dissect.Output of one protocol in one capture.
type output struct {
	capture  *Capture
	protocol string
	message  dissect.Message // so that observing one allocates nothing
}

// layerOf returns nil for a flow that has been closed.
func (c *Capture) layerOf(info *dissect.Flow) *layer {
	if l := c.current; l != nil && &l.info == info && !l.flow.isClosed {
		return l
	}
	return c.flows.claimed[info]
}

func (o *output) Message(m dissect.Message) {
	c := o.capture
	l := o.count(m.Flow)
	if c.observer.Message == nil {
		return
	}
	o.message = m
	if l != nil {
		o.message.Place = l.listed(m.Place)
	}
	c.order.message(&o.message)
}

func (o *output) Count(f *dissect.Flow) bool {
	if o.capture.observer.Message != nil {
		return false
	}
	o.count(f)
	return true
}

// count counts a message, and returns its layer if that is open.
func (o *output) count(f *dissect.Flow) *layer {
	c := o.capture
	l := c.layerOf(f)
	if l == nil {
		c.tally.countMessages(o.protocol, 1)
		return nil
	}
	l.messages++
	c.flows.recognise(l.flow)
	return l
}

func (o *output) Alert(at dissect.Place, kind dissect.AlertType, text string) {
	o.capture.raise(newAlert(at, kind, text))
}

func (o *output) Malformed(at dissect.Place, err error) {
	o.Alert(at, malformedAlert(o.protocol), err.Error())
}

func (o *output) Unread(at dissect.Place, reason string) {
	c := o.capture
	if l := c.layerOf(at.Flow); l != nil {
		c.unread(l.flow, at, reason)
	} else {
		c.recorder.Unread(at.Flow, reason)
	}
}

func (o *output) Host(h dissect.Host) {
	c := o.capture
	if !c.tally.host(h) {
		c.notice(limitAlert, "the roster is full; further hosts are not listed")
		return
	}
	c.recorder.NameHost(h.Address, h.Name)
	if c.observer.Host != nil {
		c.observer.Host(h)
	}
}

func (o *output) Measure(at dissect.Place, metric dissect.Metric, value float64) {
	c := o.capture
	if c.observer.Measurement != nil {
		c.observer.Measurement(dissect.Measurement{Place: at, Metric: metric, Value: value})
	}
	isFinite := math.Abs(value) <= math.MaxFloat64
	if l := c.layerOf(at.Flow); l != nil && isFinite && c.tally.recognised < maxListedFlows { // only listed flows show their series
		l.flow.seriesOf(at.From, metric).add(value)
	}
}

func (o *output) Match(info dissect.MatchInfo) dissect.Match {
	match := o.capture.recorder.Match(o.protocol, info)
	if o.capture.observer.Stream != nil {
		return watchedMatch{match, o.capture}
	}
	return match
}

func (o *output) Link(f *dissect.Flow) dissect.Link { return o.capture.recorder.Link(f) }

func (o *output) Hold(at dissect.Place) func() { return o.capture.order.hold(at).release }

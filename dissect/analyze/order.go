package analyze

import (
	"bytes"
	"container/heap"
	"math"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	maxHold = 2 * time.Second
	// maxQueuedBytes bounds the output that waits behind a hold. Past it the
	// hold is given up early.
	maxQueuedBytes = 32 << 20
	eventOverhead  = 192
)

// orderer passes messages and alerts to the observer in frame order. While a
// packet waits to be decoded, whatever comes after it waits too.
type orderer struct {
	observer *Observer
	holds    []*hold // by frame
	queue    eventQueue
	bytes    int
	serial   int
}

type hold struct {
	frame    int
	since    capture.Time
	released bool
}

func (h *hold) release() {
	if h != nil {
		h.released = true
	}
}

// hold returns nil if nobody reads the messages.
func (o *orderer) hold(at dissect.Place) *hold {
	if o.observer.Message == nil {
		return nil
	}
	h := &hold{frame: at.Frame, since: at.Time}
	i := len(o.holds)
	for i > 0 && o.holds[i-1].frame > h.frame {
		i--
	}
	o.holds = slices.Insert(o.holds, i, h)
	return h
}

func (o *orderer) isHolding() bool { return len(o.holds) > 0 }

func (o *orderer) message(m *dissect.Message) {
	if !o.isHolding() {
		o.observer.Message(m)
		return
	}
	kept := *m
	kept.Data = bytes.Clone(m.Data)
	o.push(event{frame: m.Frame, size: len(m.Data), message: &kept})
}

func (o *orderer) alert(a dissect.Alert) {
	switch {
	case o.observer.Alert == nil:
	case o.isHolding():
		kept := a
		o.push(event{frame: a.Frame, size: len(a.Text), alert: &kept})
	default:
		o.observer.Alert(a)
	}
}

func (o *orderer) push(e event) {
	o.serial++
	e.serial = o.serial
	o.bytes += e.size + eventOverhead
	heap.Push(&o.queue, e)
}

// drain passes on whatever no hold keeps back any more.
func (o *orderer) drain(now capture.Time) {
	for len(o.holds) > 0 {
		first := o.holds[0]
		o.passOn(first.frame)
		if !first.released && now.Sub(first.since).Abs() < maxHold && o.bytes < maxQueuedBytes {
			return
		}
		o.holds = o.holds[1:]
	}
	o.flush()
}

func (o *orderer) flush() {
	o.holds = nil
	o.passOn(math.MaxInt)
}

func (o *orderer) passOn(beforeFrame int) {
	for len(o.queue) > 0 && o.queue[0].frame < beforeFrame {
		e := heap.Pop(&o.queue).(event)
		o.bytes -= e.size + eventOverhead
		if e.message != nil {
			o.observer.Message(e.message)
		} else {
			o.observer.Alert(*e.alert)
		}
	}
}

// event is a message or an alert.
type event struct {
	frame, serial, size int
	message             *dissect.Message
	alert               *dissect.Alert
}

// eventQueue is a heap, by frame and then by arrival.
type eventQueue []event

func (q eventQueue) Len() int      { return len(q) }
func (q eventQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *eventQueue) Push(e any)   { *q = append(*q, e.(event)) }

func (q eventQueue) Less(i, j int) bool {
	return q[i].frame < q[j].frame || q[i].frame == q[j].frame && q[i].serial < q[j].serial
}

func (q *eventQueue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last] = event{}
	*q = (*q)[:last]
	return e
}

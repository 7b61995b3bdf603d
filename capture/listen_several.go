package capture

import (
	"errors"
	"fmt"
	"slices"
)

// Listener is a Source that captures on one or more interfaces, and yields
// their packets in order of time.
type Listener struct {
	taps  []*tap
	last  *tap // the one whose head was handed out
	frame int
}

// tap is one interface of a Listener.
type tap struct {
	*live
	head      Packet // only its Time, unless hasPacket
	hasPacket bool
}

// ListenOn captures whole packets on some interfaces, in promiscuous mode. It
// sends nothing. A name given twice counts once. The Listener may be closed
// during a call of Next, which then returns io.EOF.
//
// On Linux, an error for lack of privilege wraps fs.ErrPermission and gives the
// command that grants it.
func ListenOn(names []string, options ListenOptions) (*Listener, error) {
	l := &Listener{}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			continue
		}
		if name != "any" && slices.Contains(names, "any") {
			return nil, errors.Join(fmt.Errorf("the interface any includes %s, whose packets would be captured twice; name one or the other", name), l.Close())
		}
		opened, err := listen(name, options)
		if err != nil {
			return nil, errors.Join(err, l.Close())
		}
		l.taps = append(l.taps, &tap{live: opened})
	}
	return l, nil
}

// Names lists the interfaces.
func (l *Listener) Names() (names []string) {
	for _, t := range l.taps {
		names = append(names, t.name)
	}
	return names
}

// HasOneLinkType reports whether classic pcap can hold all the packets.
func (l *Listener) HasOneLinkType() bool {
	return !slices.ContainsFunc(l.taps, func(t *tap) bool { return t.link != l.taps[0].link })
}

// Interface names where the packet that Next last gave was captured.
func (l *Listener) Interface() string { return l.last.name }

// Next implements [Source].
func (l *Listener) Next(p *Packet) error {
	t := l.earliest()
	for !t.hasPacket {
		err := t.Next(&t.head)
		if err != nil && !errors.Is(err, ErrIdle) {
			return err
		}
		t.hasPacket = err == nil
		t = l.earliest()
		if err != nil && !t.hasPacket {
			*p = Packet{Time: t.head.Time}
			return ErrIdle
		}
	}
	l.frame++
	*p, l.last, t.hasPacket = t.head, t, false
	p.Frame, p.Interface = l.frame, uint16(slices.Index(l.taps, t))
	return nil
}

// earliest returns the interface that is furthest behind.
func (l *Listener) earliest() *tap {
	earliest := l.taps[0]
	for _, t := range l.taps[1:] {
		if t.head.Time < earliest.head.Time {
			earliest = t
		}
	}
	return earliest
}

// Status implements [Source].
func (l *Listener) Status() Status {
	status := Status{Live: true}
	for _, t := range l.taps {
		status.Dropped += t.Status().Dropped
	}
	return status
}

// Close implements [Source].
func (l *Listener) Close() (err error) {
	for _, t := range l.taps {
		err = errors.Join(err, t.Close())
	}
	return err
}

package capture

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// snapLength is the most of a packet that tcpdump and Wireshark will read.
	snapLength = 256 << 10
	// kernelBuffer is what can pile up while the program is busy.
	kernelBuffer = 32 << 20
	// batchDelay is how long the kernel may keep packets to hand over at once.
	batchDelay = 20 * time.Millisecond
)

// ListenOptions narrows a live capture. A packet is kept if either of its
// ports is among Ports and either of its addresses is among Hosts. An empty
// list lets everything through.
type ListenOptions struct {
	Ports []uint16
	Hosts []netip.Addr
}

// Interface is something that [ListenOn] can capture on.
type Interface struct {
	Name        string
	Description string // may be empty
	Addresses   []netip.Addr
	IsUp        bool
	IsLoopback  bool
}

// Interfaces lists what [ListenOn] can capture on. On Linux it needs no
// privilege, and the last entry is "any".
func Interfaces() ([]Interface, error) { return listInterfaces() }

func listen(iface string, options ListenOptions) (*live, error) {
	known, err := Interfaces()
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(known, func(i Interface) bool { return i.Name == iface }) {
		names := make([]string, len(known))
		for i := range known {
			names[i] = known[i].Name
		}
		return nil, fmt.Errorf("there is no interface %q; there are: %s", iface, strings.Join(names, ", "))
	}
	opened, err := openDevice(iface)
	if err != nil {
		return nil, fmt.Errorf("cannot capture on %s: %w", iface, err)
	}
	return &live{name: iface, link: opened.linkType(), device: opened, selector: newSelector(options)}, nil
}

// device is an operating system's means of capture. Calls never overlap.
type device interface {
	// read fills in all but Frame, or returns ErrIdle after about idleAfter.
	// The data stays valid after close.
	read(*Packet) error
	linkType() LinkType
	// dropped returns the count so far.
	dropped() int
	close() error
}

// live is a Source that reads a device.
type live struct {
	name     string
	link     LinkType
	selector *selector
	frame    int
	time     Time
	counted  Time // when dropped was last brought up to date
	dropped  atomic.Int64

	mutex  sync.Mutex
	device device // nil once closed
}

func (l *live) Next(p *Packet) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.device == nil {
		return io.EOF
	}
	err := l.nextSelected(p)
	if err != nil && !errors.Is(err, ErrIdle) {
		return fmt.Errorf("capturing on %s: %w", l.name, err)
	}
	if l.time.Sub(l.counted).Abs() >= idleAfter {
		l.countDrops()
	}
	return err
}

func (l *live) nextSelected(p *Packet) error {
	for began := l.time; ; {
		asked := time.Now()
		err := l.device.read(p)
		switch {
		case errors.Is(err, ErrIdle):
			// However long this thread was kept waiting, no earlier packet is to come.
			l.time = max(l.time, Time(asked.UnixNano()).Add(-batchDelay))
		case err != nil:
			return err
		default:
			l.time = p.Time
			if l.selector.keeps(p) {
				l.frame++
				p.Frame = l.frame
				return nil
			}
			if l.time.Sub(began).Abs() < idleAfter {
				continue
			}
		}
		*p = Packet{Time: l.time}
		return ErrIdle
	}
}

func (l *live) countDrops() {
	l.counted = l.time
	l.dropped.Store(int64(l.device.dropped()))
}

func (l *live) Status() Status {
	if l.mutex.TryLock() { // if Next is waiting for packets, none are being dropped
		defer l.mutex.Unlock()
		if l.device != nil {
			l.countDrops()
		}
	}
	return Status{Live: true, Dropped: int(l.dropped.Load())}
}

func (l *live) Close() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.device == nil {
		return nil
	}
	l.countDrops()
	closing := l.device
	l.device = nil
	return closing.close()
}

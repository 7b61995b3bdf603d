package capture

import (
	"bytes"
	"cmp"
	"container/list"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"
)

const (
	// fragmentWait is short because IPv4 identifiers come round again, and a
	// stale fragment would then put wrong bytes into a new datagram.
	fragmentWait     = 2 * time.Second
	maxDatagram      = 65535
	maxFragments     = 256 // of one datagram
	maxDatagrams     = 4096
	maxFragmentBytes = 8 << 20
)

var (
	errBadFragment = errors.New("an IP fragment reaches past the largest possible datagram")

	tooManyDatagrams = fmt.Sprintf("more than %d datagrams or %d MiB were waiting for IP fragments; the oldest were given up", maxDatagrams, maxFragmentBytes>>20)
	tooManyFragments = fmt.Sprintf("a datagram had more than %d IP fragments, and was given up", maxFragments)
)

// defragmenter serves IPv4 and IPv6. Unlike gopacket's, it hands on the start of a
// datagram that is never completed.
type defragmenter struct {
	byKey     map[datagramKey]*datagram
	byAge     list.List // of *datagram, oldest first
	bytes     int
	watch     Stopwatch
	abandoned func(start *ipPacket, last origin)
	onLimit   func(string)
}

type datagramKey struct {
	src, dst netip.Addr
	id       uint32
	protocol Transport
}

type datagram struct {
	key       datagramKey
	element   *list.Element
	began     time.Duration
	last      origin
	fragments []fragment // by offset
	bytes     int

	// The datagram that was last completed under this key, and the offset of
	// the fragment that did it. A capture that holds each packet twice has a
	// copy of that fragment to come, which begins nothing and shows no loss.
	delivered   []byte
	completedAt int
}

type fragment struct {
	offset, end int
	data        []byte // short of end if the snap length cut it
	isLast      bool
}

func (ip *ipPacket) datagramKey() datagramKey {
	src, dst := ip.ends()
	return datagramKey{src, dst, ip.id, ip.protocol}
}

// add takes a fragment. If that completes a datagram, it makes ip the whole.
func (d *defragmenter) add(ip *ipPacket, from origin) (isWhole bool, err error) {
	f := fragment{offset: ip.offset, end: ip.offset + ip.length, data: bytes.Clone(ip.payload), isLast: !ip.hasMore}
	if f.end > maxDatagram {
		return false, errBadFragment
	}
	g := d.datagramFor(ip.datagramKey(), f, from.time)
	at, found := slices.BinarySearchFunc(g.fragments, f, compareFragments)
	if found || g.isLeftOver(f) {
		return false, nil
	}
	if len(g.fragments) == 0 {
		g.began = d.watch.At(from.time)
		d.byAge.MoveToBack(g.element)
	}
	g.fragments, g.last = slices.Insert(g.fragments, at, f), from
	d.resize(g, g.bytes+len(f.data))
	length, isWhole := g.length()
	if isWhole {
		g.delivered, g.completedAt, g.fragments = g.unbrokenStart(), f.offset, nil
		d.resize(g, len(g.delivered))
		ip.payload, ip.length, ip.isFragment = g.delivered, length, false
	}
	for len(d.byKey) > maxDatagrams || d.bytes > maxFragmentBytes {
		if d.remove(d.oldest()) {
			d.onLimit(tooManyDatagrams)
		}
	}
	return isWhole, nil
}

func compareFragments(a, b fragment) int {
	return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.end, b.end))
}

// datagramFor starts afresh if f cannot be part of the datagram with its key.
func (d *defragmenter) datagramFor(key datagramKey, f fragment, now Time) *datagram {
	if g := d.byKey[key]; g != nil {
		switch {
		case len(g.fragments) == maxFragments:
			d.onLimit(tooManyFragments)
		case !g.isStale(d.watch.At(now)) && g.mayContinue(f, now) && !slices.ContainsFunc(g.fragments, f.contradicts):
			return g
		}
		d.remove(g)
	}
	g := &datagram{key: key}
	g.element = d.byAge.PushBack(g)
	d.byKey[key] = g
	return g
}

func (f fragment) contradicts(other fragment) bool {
	return f.isLast && other.end > f.end || other.isLast && f.end > other.end || f.differsFrom(other)
}

func (g *datagram) isStale(now time.Duration) bool { return (now - g.began).Abs() > fragmentWait }

// mayContinue takes only the very next bytes after a leap of time, which is
// then a step of the clock rather than a silence.
func (g *datagram) mayContinue(f fragment, now Time) bool {
	return now.Sub(g.last.time).Abs() <= fragmentWait || len(g.fragments) > 0 && g.fragments[len(g.fragments)-1].end == f.offset
}

// length returns the datagram's length, if all of it has come.
func (g *datagram) length() (length int, isWhole bool) {
	for _, f := range g.fragments {
		if f.offset > length {
			return 0, false
		}
		length, isWhole = max(length, f.end), isWhole || f.isLast
	}
	return length, isWhole
}

func (g *datagram) unbrokenStart() []byte {
	var data []byte
	for _, f := range g.fragments {
		if f.offset > len(data) {
			break
		}
		data = append(data, f.data[min(len(data)-f.offset, len(f.data)):]...)
	}
	return data
}

func (g *datagram) isLeftOver(f fragment) bool {
	return g.delivered != nil && len(g.fragments) == 0 && f.offset == g.completedAt && !f.differsFrom(fragment{data: g.delivered})
}

// hasNews reports whether g holds anything that has not been delivered.
func (g *datagram) hasNews() bool {
	if g.delivered == nil {
		return len(g.fragments) > 0
	}
	return slices.ContainsFunc(g.fragments, fragment{data: g.delivered}.differsFrom)
}

func (f fragment) differsFrom(other fragment) bool {
	from, to := max(f.offset, other.offset), min(f.offset+len(f.data), other.offset+len(other.data))
	return from < to && !bytes.Equal(f.data[from-f.offset:to-f.offset], other.data[from-other.offset:to-other.offset])
}

func (d *defragmenter) resize(g *datagram, size int) {
	d.bytes += size - g.bytes
	g.bytes = size
}

func (d *defragmenter) oldest() *datagram { return d.byAge.Front().Value.(*datagram) }

// remove forgets g, and reports whether that abandoned anything.
func (d *defragmenter) remove(g *datagram) bool {
	delete(d.byKey, g.key)
	d.byAge.Remove(g.element)
	d.resize(g, 0)
	if !g.hasNews() {
		return false
	}
	addresses := slices.Concat(g.key.src.AsSlice(), g.key.dst.AsSlice())
	d.abandoned(&ipPacket{addresses: addresses, protocol: g.key.protocol, payload: g.unbrokenStart()}, g.last)
	return true
}

func (d *defragmenter) expire(now Time) {
	reading := d.watch.At(now)
	for len(d.byKey) > 0 && d.oldest().isStale(reading) {
		d.remove(d.oldest())
	}
}

func (d *defragmenter) flush() {
	for len(d.byKey) > 0 {
		d.remove(d.oldest())
	}
}

// Package flows compares the traffic that no protocol has claimed: it finds the
// flows that two captures share by their content, and what the network did to them.
package flows

import (
	"encoding/binary"
	"net/netip"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

const (
	// fewestPackets is how many a flow needs to be compared. Those of shorter
	// flows wait, up to maxWaiting flows, and then are forgotten.
	fewestPackets = 8
	maxWaiting    = 16384
	maxFlows      = 2048 // of one capture
)

// Recorder notes the packets of unclaimed flows, at a few bytes each.
type Recorder struct {
	takenAt   map[string]netip.AddrPort
	observers []*observer
	flows     map[*dissect.Flow]*flow
	waiting   map[*dissect.Flow][]note
}

type observer struct {
	*record.Observer
	flows int
}

// note is what is kept of a packet.
type note struct {
	dissect.Place
	digest uint64
	size   int
}

// flow is one capture's record of a flow.
type flow struct {
	key
	link           dissect.Link
	packets, bytes int
}

// key names a flow alike in every reading of its capture.
type key struct {
	source     string
	ends       [2]netip.AddrPort
	over       dissect.Layer
	firstFrame int
}

func keyOf(first dissect.Place) key {
	return key{first.Flow.Source, first.Flow.Ends, first.Flow.Over, first.Frame}
}

// NewRecorder takes the hosts at which the user says that captures were taken.
func NewRecorder(takenAt map[string]netip.AddrPort) *Recorder {
	return &Recorder{takenAt: takenAt, flows: map[*dissect.Flow]*flow{}, waiting: map[*dissect.Flow][]note{}}
}

// Add takes a packet that no protocol has claimed.
func (r *Recorder) Add(p *dissect.Packet) {
	n := note{p.Place, xxhash.Sum64(p.Data), len(p.Data)}
	if f := r.flows[p.Flow]; f != nil {
		f.add(n)
		return
	}
	if len(r.waiting) >= maxWaiting {
		clear(r.waiting)
	}
	r.waiting[p.Flow] = append(r.waiting[p.Flow], n)
	notes := r.waiting[p.Flow]
	if len(notes) < fewestPackets {
		return
	}
	delete(r.waiting, p.Flow)
	o := r.observerOf(p.Flow.Source)
	o.flows++
	if o.flows > maxFlows {
		return
	}
	f := &flow{key: keyOf(notes[0].Place), link: o.Link(p.Flow)}
	o.Match("unknown", dissect.MatchInfo{}).Stream(f.link, dissect.StreamInfo{})
	for _, n := range notes {
		f.add(n)
	}
	r.flows[p.Flow] = f
}

func (f *flow) add(n note) {
	var identity [8]byte
	binary.LittleEndian.PutUint64(identity[:], n.digest)
	f.link.Packet(&dissect.Packet{Place: n.Place}, identity[:])
	f.packets, f.bytes = f.packets+1, f.bytes+n.size
}

func (r *Recorder) observerOf(source string) *observer {
	for _, o := range r.observers {
		if o.Name == dissect.Printable(source) {
			return o
		}
	}
	o := &observer{Observer: record.NewObserver(dissect.Printable(source), record.Options{KeepSamples: record.AllSamples, KeepPackets: true})}
	o.TakenAt = r.takenAt[source]
	r.observers = append(r.observers, o)
	return o
}

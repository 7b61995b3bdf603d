package record

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"math"
	"net/netip"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// Most samples repeat one that is stored, or equal another stream's. A small
// table of recent values drops the first kind, and notices when the second kind
// fails, which is when a comparison is worth running.
const (
	recentSlots = 128
	// A player that waits for echoes has hardly more than one tick in flight,
	// and a small table stays in the cache.
	echoedSlots = 8
)

// Watch says whether a match's latest values are worth comparing.
type Watch struct {
	// IsSuspect is set by a conflict, and cleared by whoever compares.
	IsSuspect bool
	// SettledAt is when the last conflict has had the time to be put right.
	SettledAt capture.Time
	// Latest is the match's last packet while it was suspect.
	Latest dissect.Place
	// Backlog is the most samples that a stream has gained since Compared was called.
	Backlog int
	// IgnoresStates stops checksums from making the match suspect.
	IgnoresStates bool

	comparisons   int
	hasConflicted bool
	subjects      map[uint64]*recent // by hash, since a subject is large and most matches are short
}

// subject is something on which several streams should agree.
type subject struct {
	kind    dissect.SampleKind
	name    string
	address netip.AddrPort
	breaks  int
}

var subjectSeed = maphash.MakeSeed()

func (s *subject) hash() uint64 {
	rest := uint64(s.breaks)<<24 | uint64(s.address.Port())<<8 | uint64(s.kind)
	if ip := s.address.Addr(); ip.IsValid() {
		return maphash.Comparable(subjectSeed, ip) + rest
	}
	return maphash.String(subjectSeed, s.name) + rest
}

// watched is a stream's part in its match's Watch.
type watched struct {
	recent *recent
	bit    uint64 // marks the stream in recent
	skew   int64  // turns an Unnumbered stream's ticks into those of recent
	last   slot
	// backlog counts its samples since the comparison with this number.
	backlog, comparison int
}

// recent remembers the latest values of a subject.
type recent struct {
	streams, size int
	// newest is the highest tick's, kept apart so that no late packet displaces it.
	newest slot
	// slots begins as few, and grows to size when those would lose a value.
	slots []slot
	few   [2]slot
}

type slot struct {
	tick   int64
	digest uint64
	seenOn uint64 // a bit for each stream, and inUse
}

const inUse = 1 << 63

// Compared says that everything so far has been compared.
func (w *Watch) Compared() {
	w.Backlog = 0
	w.comparisons++
}

func (w *Watch) enrol(s *stream) {
	key := subject{kind: dissect.Input, name: s.info.Player, breaks: s.link.breaks}
	switch {
	case s.info.Kind == dissect.State, s.info.Kind == dissect.Mismatch:
		key.kind, key.name = s.info.Kind, ""
	case s.info.Kind == dissect.Setup:
		key.kind, key.name = dissect.Setup, s.info.Name
	case s.info.Player == "":
		key.address = s.link.flow.Ends[originOf(&s.info)]
	}
	if w.subjects == nil {
		w.subjects = map[uint64]*recent{}
	}
	hash := key.hash()
	r := w.subjects[hash]
	if r == nil {
		r = &recent{size: recentSlots}
		w.subjects[hash] = r
		key.breaks -= 2
		if key.breaks >= 0 {
			delete(w.subjects, key.hash())
		}
	}
	if s.info.Kind == dissect.Echo && r.slots == nil {
		r.size = echoedSlots
	}
	// From the 64th stream on the bit is 0, and repeats are stored.
	s.watched = watched{recent: r, bit: 1 << r.streams &^ inUse}
	r.streams++
}

// forgetRecent frees what only a running match needs.
func (w *Watch) forgetRecent() {
	for _, r := range w.subjects {
		r.slots = nil
	}
	w.subjects = nil
}

// note reports whether the stream has shown this sample before, and whether
// some stream has shown another value in its place.
func (s *stream) note(tick int64, digest uint64) (isRepeat, isConflict bool) {
	now := slot{tick, digest, inUse}
	if now == s.last {
		return true, false
	}
	s.last = now
	if s.info.Unnumbered {
		return false, s.noteUnnumbered(now)
	}
	isRepeat, isConflict = s.recent.note(now.tick, now.digest, s.bit)
	return isRepeat, isConflict || s.info.Kind == dissect.Mismatch
}

// isShort holds of the values that most protocols have.
func isShort(sample *dissect.Sample) bool { return len(sample.Value) < 8 && sample.Unknown == nil }

// digestOf is exact for a short value: its length and then its bytes, in little-endian order.
func digestOf(sample *dissect.Sample) uint64 {
	if !isShort(sample) {
		return xxhash.Sum64(sample.Value) + 3*xxhash.Sum64(sample.Unknown)
	}
	value := sample.Value
	if cap(value) < 8 {
		value = append(make([]byte, 0, 8), value...)
	}
	ofValue := uint64(1)<<(8*len(value)&63) - 1
	return binary.LittleEndian.Uint64(value[:8])&ofValue<<8 | uint64(len(value))
}

func (r *recent) at(tick int64) *slot {
	if r.slots == nil {
		r.slots = r.few[:]
	}
	s := &r.slots[int(tick)&(len(r.slots)-1)]
	if len(r.slots) == r.size || s.seenOn == 0 || s.tick == tick {
		return s
	}
	r.slots = make([]slot, r.size)
	for _, kept := range r.few {
		if kept.seenOn != 0 {
			*r.at(kept.tick) = kept
		}
	}
	return r.at(tick)
}

func (r *recent) note(tick int64, digest, bit uint64) (isRepeat, isConflict bool) {
	held := &r.newest
	switch {
	case held.seenOn == 0:
	case tick > held.tick:
		*r.at(held.tick) = *held
	case tick < held.tick:
		held = r.at(tick)
	}
	isSameTick := held.tick == tick && held.seenOn != 0
	if isSameTick && held.digest == digest {
		isRepeat = held.seenOn&bit != 0
		held.seenOn |= bit
		return isRepeat, false
	}
	*held = slot{tick, digest, bit | inUse}
	return false, isSameTick
}

// noteUnnumbered lets the stream fall back into step with the others after a
// conflict, or one lost sample would keep the match suspect to its end.
func (s *stream) noteUnnumbered(now slot) (isConflict bool) {
	r := s.recent
	*r.at(r.newest.tick) = r.newest
	held := *r.at(now.tick + s.skew)
	isConflict = held.seenOn != 0 && held.tick == now.tick+s.skew && held.digest != now.digest
	if isConflict {
		same := int64(math.MinInt64)
		for _, other := range r.slots {
			if other.digest == now.digest && other.seenOn != 0 && other.seenOn&s.bit == 0 {
				same = max(same, other.tick)
			}
		}
		s.skew = r.newest.tick + 1 - now.tick
		if same >= held.tick {
			s.skew = same - now.tick
		}
	}
	r.note(now.tick+s.skew, now.digest, s.bit)
	return isConflict
}

// suspect notes a sample that conflicts with another, or that follows such a one.
func (m *Match) suspect(s *stream, sample *dissect.Sample, isConflict bool) {
	m.hasConflicted = true
	isConflict = isConflict && (s.info.Kind != dissect.State || !m.IgnoresStates)
	if m.observer.OnSuspect == nil || !isConflict && !m.IsSuspect {
		return
	}
	if isConflict {
		m.SettledAt = m.observer.now.Add(Patience(&s.info))
	}
	if s.comparison != m.comparisons {
		s.backlog, s.comparison = 0, m.comparisons
	}
	s.backlog++
	m.Backlog = max(m.Backlog, s.backlog)
	m.touch(dissect.Place{Flow: s.link.flow, From: s.info.From, Frame: sample.Frame, Time: sample.Time})
	if s.link.extent.LastFrame > sample.Frame { // the protocol held the sample back
		m.touch(dissect.Place{Flow: s.link.flow, From: s.link.lastFrom, Frame: s.link.extent.LastFrame, Time: s.link.extent.End})
	}
	if !m.IsSuspect {
		m.IsSuspect = true
		m.observer.OnSuspect(m)
	}
}

func (w *Watch) touch(at dissect.Place) {
	if at.Frame >= w.Latest.Frame {
		w.Latest = at
	}
}

// Patience is how long a stream's wrong echo may wait for a right one.
func Patience(info *dissect.StreamInfo) time.Duration { return cmp.Or(info.Patience, time.Second) }

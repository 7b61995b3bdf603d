package capture

import (
	"maps"
	"math"
	"slices"
	"time"
)

// Rotating loses no packet, so the pause between two pieces is like those
// within them: at most pauseFactor times the longest but one, which leaves out
// a step of the clock, or else shortPause. A capture on several processors may
// be out of order by up to jitter.
const (
	pauseFactor = 3
	shortPause  = 100 * time.Millisecond
	jitter      = time.Millisecond
)

// clearlyBetter is how much more of its traffic a seam must carry on than its
// rival, as a share of a margin. A client's capture lacks half of its server's.
const clearlyBetter = 0.25

// surveyed is a file with its margins.
type surveyed struct {
	File
	head, tail *margin // nil if unknown
	frames     int
	size       int64
	next       *surveyed
	hasEarlier bool
}

// seam is a place where one file may carry on from another.
type seam struct{ from, to *surveyed }

// FindRotations finds the files that are pieces of one capture, by their
// content alone. A file carries on from another if it begins as that ends, with
// the same flows captured in the same way, and no third file could as well.
// Files that cannot be read are in no Rotation.
func FindRotations(files []File) (rotations []*Rotation) {
	all := survey(files)
	var seams []seam
	for _, from := range all {
		for _, to := range all {
			if s := (seam{from, to}); from != to && s.fits() {
				seams = append(seams, s)
			}
		}
	}
	seams = without(seams, seam.isWorseThan)
	seams = without(seams, seam.crosses)
	sew(seams)
	for _, first := range all {
		if !first.hasEarlier && first.next != nil {
			rotations = append(rotations, chain(first)...)
		}
	}
	return rotations
}

// survey reads a file to its end only if another may follow it, which spares
// the usual case of two peers that began capturing together.
func survey(files []File) (all []*surveyed) {
	if len(files) < 2 {
		return nil
	}
	for _, f := range files {
		s := &surveyed{File: f}
		s.head = s.read(marginPackets)
		if s.head != nil {
			all = append(all, s)
		}
	}
	for _, s := range all {
		if slices.ContainsFunc(all, func(other *surveyed) bool { return other != s && !s.head.isLike(other.head) }) {
			s.tail = s.read(math.MaxInt)
		}
	}
	return all
}

func (s *surveyed) read(limit int) (m *margin) {
	source, err := s.Open()
	if err != nil {
		return nil
	}
	defer source.Close()
	s.size = source.Status().Size
	m, s.frames = readMargin(source, limit)
	return m
}

func (s seam) fits() bool {
	tail, head := s.from.tail, s.to.head
	if tail == nil {
		return false
	}
	pause := head.first.Sub(tail.last)
	return pause >= -jitter && pause <= s.longestPause() && tail.isCapturedAs(head) && !s.from.head.isLike(head)
}

func (s seam) longestPause() time.Duration {
	return max(shortPause, pauseFactor*max(s.from.tail.longPause, s.to.head.longPause))
}

// without drops each seam that stands in the given relation to another.
func without(seams []seam, relation func(s, other seam) bool) []seam {
	return slices.DeleteFunc(slices.Clone(seams), func(s seam) bool {
		return slices.ContainsFunc(seams, func(other seam) bool { return other != s && relation(s, other) })
	})
}

func (s seam) rivals(other seam) bool { return s.from == other.from || s.to == other.to }

func (s seam) isWorseThan(other seam) bool {
	return s.rivals(other) && s.misfit() > other.misfit()+clearlyBetter
}

func (s seam) misfit() float64 {
	return s.from.tail.missingFrom(s.to.head) + s.to.head.missingFrom(s.from.tail)
}

// crosses reports whether two seams swap two observers that were rotated at the
// same moment: in every direction, the one that saw the packets first would now
// see them last. A step of one's clock turns only some directions round.
func (s seam) crosses(other seam) bool {
	isSameMoment := s.from.tail.last.Sub(other.from.tail.last).Abs() <= max(s.longestPause(), other.longestPause())
	if s.rivals(other) || !isSameMoment {
		return false
	}
	after := s.to.head.leads(other.to.head)
	isSwapped := false
	for direction, led := range s.from.tail.leads(other.from.tail) {
		if leads, isKnown := after[direction]; isKnown {
			isSwapped = leads != led
			if !isSwapped {
				return false
			}
		}
	}
	return isSwapped
}

// sew joins the seams that are beyond doubt: one end has no other seam, and any
// rival for the other end has somewhere else to go.
func sew(seams []seam) {
	for {
		outOf, into := map[*surveyed]int{}, map[*surveyed]int{}
		for _, s := range seams {
			outOf[s.from]++
			into[s.to]++
		}
		sure := slices.DeleteFunc(slices.Clone(seams), func(s seam) bool {
			return outOf[s.from] > 1 && into[s.to] > 1 || slices.ContainsFunc(seams, func(rival seam) bool {
				return rival != s && (rival.to == s.to && outOf[rival.from] == 1 || rival.from == s.from && into[rival.to] == 1)
			})
		})
		if len(sure) == 0 {
			return
		}
		for _, s := range sure {
			s.from.next, s.to.hasEarlier = s.to, true
		}
		seams = slices.DeleteFunc(seams, func(s seam) bool { return s.from.next != nil || s.to.hasEarlier })
	}
}

// chain follows the seams from a first piece. It breaks before a file that
// overlaps one before it, and so is another's view under a clock that is ahead.
func chain(first *surveyed) (rotations []*Rotation) {
	var files []*surveyed
	for s := first; s != nil; s = s.next {
		files = append(files, s)
	}
	latest := overlaps(files)
	r, start, frames := &Rotation{}, 0, 0
	for i, s := range files {
		if latest[i] >= start {
			rotations = append(rotations, r)
			r, start, frames = &Rotation{}, i, 0
		}
		r.Pieces, r.files = append(r.Pieces, Piece{Name: s.Name, Before: frames}), append(r.files, s.File)
		r.size += s.size
		frames += s.frames
	}
	return slices.DeleteFunc(append(rotations, r), func(r *Rotation) bool { return len(r.files) == 1 })
}

// overlaps returns for each file the latest one before it that it overlaps, or
// -1. Of two files that overlap, one holds the other's head.
func overlaps(files []*surveyed) []int {
	heads := map[uint64][]int{}
	for i, s := range files {
		for bytes := range s.head.rare {
			heads[bytes] = append(heads[bytes], i)
		}
	}
	latest := slices.Repeat([]int{-1}, len(files))
	for i, s := range files {
		shared := map[int]int{}
		for _, bytes := range s.holdsOnce(heads) {
			for _, other := range heads[bytes] {
				shared[other]++
			}
		}
		for other, packets := range shared {
			if other != i && isBeyondChance(packets, len(files[other].head.rare)) {
				latest[max(i, other)] = max(latest[max(i, other)], min(i, other))
			}
		}
	}
	return latest
}

// holdsOnce returns those of the wanted digests that the file holds at one
// moment only. An idle game comes round to the same bytes again and again.
func (s *surveyed) holdsOnce(wanted map[uint64][]int) []uint64 {
	source, err := s.Open()
	if err != nil {
		return nil // reading it in earnest will say why
	}
	defer source.Close()
	var seen moments[uint64]
	var ip ipPacket
	for p := (Packet{}); source.Next(&p) == nil; {
		if ip.parse(&p) == nil && ip.hasTransport() {
			if _, ok := ip.sumBytes(); ok && wanted[ip.digest] != nil {
				seen.add(ip.digest, p.Time)
			}
		}
	}
	return slices.Collect(maps.Keys(seen.once))
}

package record

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/tickshark/tickshark/capture"
)

const (
	sightingsPerChunk = 256
	firstChunkSize    = 32 // bytes, which a first record mostly fits
)

// Sighting is one value at one tick, as one observer saw it pass.
type Sighting struct {
	Tick  int64
	Time  capture.Time
	Frame int
	Value
	Flags Flags
}

// Flags say what is special about a Sighting.
type Flags uint8

// The last three are for streams without tick numbers, once they are aligned.
const (
	hasValue Flags = 1 << iota // otherwise a record repeats the one before it
	hasUnknown
	AfterGap // the capture lacks what came just before
	Unsure   // the receiver may have used another copy
	Skipped  // stands for a sample that the stream went on without
	Overdue  // stands for a last sample that had time to come
	Inserted // was never sent
)

// Is reports whether the sighting has any of the flags.
func (s *Sighting) Is(flags Flags) bool { return s.Flags&flags != 0 }

// Log stores sightings in arrival order, at about seven bytes each: a record
// holds only its difference from the one before it in the same chunk. Adding
// overwrites nothing, so what Sightings returns stays as it is.
type Log struct {
	sealed []chunk
	open   chunk
	// forgotten is the highest tick of the last chunk that was dropped, if trimmed.
	forgotten int64
	trimmed   bool
	spare     []byte // for the next chunk

	tick, micros int64
	frame        int
	value        []byte
}

type chunk struct {
	data            []byte
	count           int
	lowest, highest int64
}

// Add stores a copy of the sighting.
func (l *Log) Add(s *Sighting) {
	c := &l.open
	if c.count == sightingsPerChunk {
		l.sealed = append(l.sealed, *c)
		if *c = (chunk{data: l.spare}); l.spare == nil {
			c.data = make([]byte, 0, len(l.sealed[len(l.sealed)-1].data)*17/16)
		}
		l.spare = nil
		l.tick, l.micros, l.frame = 0, 0, 0
	}
	flags := s.Flags &^ (hasValue | hasUnknown)
	if c.count == 0 {
		c.lowest, c.highest = s.Tick, s.Tick
		c.data = slices.Grow(c.data, firstChunkSize)
	}
	if c.count == 0 || !bytes.Equal(s.Bytes, l.value) {
		flags |= hasValue
	}
	if len(s.Unknown) == len(s.Bytes) && !AllZero(s.Unknown) {
		flags |= hasUnknown
	}
	micros := int64(s.Time) / 1000
	data := append(c.data, byte(flags)) //nolint:gocritic // assigned back below
	data = binary.AppendVarint(data, s.Tick-l.tick)
	data = binary.AppendVarint(data, int64(s.Frame-l.frame))
	data = binary.AppendVarint(data, micros-l.micros)
	if flags&hasValue != 0 {
		data = binary.AppendUvarint(data, uint64(len(s.Bytes)))
		data = append(data, s.Bytes...)
		l.value = data[len(data)-len(s.Bytes):]
	}
	if flags&hasUnknown != 0 {
		data = append(data, s.Unknown...)
	}
	c.data, c.count = data, c.count+1
	c.lowest, c.highest = min(c.lowest, s.Tick), max(c.highest, s.Tick)
	l.tick, l.frame, l.micros = s.Tick, s.Frame, micros
}

// keepLatest forgets all but about the latest n sightings. If nobody else refers
// to them, their memory is used again, so that the log allocates nothing.
func (l *Log) keepLatest(n int, isLent bool) {
	drop := len(l.sealed) - max(n/sightingsPerChunk, 1) - 1
	if drop <= 0 {
		return
	}
	l.forgotten, l.trimmed = l.sealed[drop-1].highest, true
	if isLent {
		l.sealed = l.sealed[drop:]
		return
	}
	l.spare = l.sealed[0].data[:0]
	l.sealed = slices.Delete(l.sealed, 0, drop)
}

// Sightings returns what the log holds now. Ticks of which it may have
// forgotten a copy are left out.
func (l *Log) Sightings() Sightings {
	if l.open.count == 0 {
		return Sightings{}
	}
	from := int64(math.MinInt64)
	if l.trimmed {
		from = l.forgotten + 1
	}
	pages := make([]page, 0, len(l.sealed)+1)
	for _, c := range l.sealed {
		pages = append(pages, page{chunk: c, from: from})
	}
	return indexed(append(pages, page{chunk: l.open, from: from}))
}

// appendTo decodes a page.
func (p *page) appendTo(sightings []Sighting) []Sighting {
	sightings = slices.Grow(sightings, p.count)
	var s Sighting
	var tick, frame, micros int64
	for data := p.data; len(data) > 0; {
		s.Flags = Flags(data[0])
		data = addVarint(data[1:], &tick)
		data = addVarint(data, &frame)
		data = addVarint(data, &micros)
		if s.Is(hasValue) {
			length, size := binary.Uvarint(data)
			end := size + int(length)
			s.Bytes, data = data[size:end:end], data[end:]
		}
		s.Unknown = nil
		if s.Is(hasUnknown) {
			s.Unknown, data = data[:len(s.Bytes)], data[len(s.Bytes):]
		}
		if tick >= p.from {
			s.Tick, s.Frame, s.Time = tick+p.shift, int(frame), capture.Time(micros*1000)
			sightings = append(sightings, s)
		}
	}
	return sightings
}

func addVarint(data []byte, sum *int64) (rest []byte) {
	n, size := binary.Varint(data)
	*sum += n
	return data[size:]
}

// AllZero reports whether a mask has no bit set.
func AllZero(mask []byte) bool {
	return !slices.ContainsFunc(mask, func(b byte) bool { return b != 0 })
}

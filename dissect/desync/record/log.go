package record

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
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

// Skipped, Overdue and Inserted are for streams without tick numbers, once they are aligned.
const (
	hasValue Flags = 1 << iota // otherwise a record repeats the one before it
	hasUnknown
	AfterGap // the capture lacks what came just before
	Unsure   // the receiver may have used another copy
	Skipped  // stands for a sample that the stream went on without
	Overdue  // stands for a last sample that had time to come
	Inserted // was never sent
	isNear

	ofRecord = hasValue | hasUnknown | isNear
)

// Is reports whether the sighting has any of the flags.
func (s *Sighting) Is(flags Flags) bool { return s.Flags&flags != 0 }

// Log stores sightings in arrival order, at about nine bytes each: a record
// holds only its difference from the one before it in the same chunk. Adding
// overwrites nothing, so what Sightings returns stays as it is.
type Log struct {
	// Of the latest record.
	tick, micros int64
	frame        int
	digest       uint64

	open   chunk
	sealed []chunk
	// forgotten is the highest tick of the last chunk that was dropped, if trimmed.
	forgotten int64
	trimmed   bool
	spare     []byte // for the next chunk
}

type chunk struct {
	data            []byte
	count           int
	lowest, highest int64
}

// A record begins with its flags. If they have isNear, then two bytes each of
// tick and frame and three of time follow, and else three varints.
const nearSize = 8

// Add stores a copy of the sighting.
func (l *Log) Add(s *Sighting) {
	sample := dissect.Sample{Tick: s.Tick, Frame: s.Frame, Time: s.Time, Value: s.Bytes, Unknown: s.Unknown}
	l.add(&sample, digestOf(&sample), s.Flags&^ofRecord)
}

func (l *Log) add(s *dissect.Sample, digest uint64, flags Flags) {
	c := &l.open
	if c.count%sightingsPerChunk == 0 {
		l.beginChunk(s.Tick)
		l.digest = ^digest
	}
	var valueFlag Flags
	if digest != l.digest {
		valueFlag = hasValue
	}
	flags |= valueFlag
	if s.AfterGap {
		flags |= AfterGap
	}
	if s.Unsure {
		flags |= Unsure
	}
	micros := int64(s.Time) / 1000
	ticks, frames, elapsed := s.Tick-l.tick, int64(s.Frame-l.frame), micros-l.micros
	l.tick, l.frame, l.micros, l.digest = s.Tick, s.Frame, micros, digest
	c.count, c.lowest, c.highest = c.count+1, min(c.lowest, s.Tick), max(c.highest, s.Tick)
	end := len(c.data)
	if !isShort(s) || ticks != int64(int16(ticks)) || uint64(frames)>>16|uint64(elapsed)>>24 != 0 || cap(c.data)-end < 2*nearSize {
		c.data = appendRecord(c.data, flags, s, ticks, frames, elapsed)
		return
	}
	// The value is written in any case, since no processor can foresee whether it has changed.
	record := (*[2 * nearSize]byte)(c.data[end : end+2*nearSize])
	binary.LittleEndian.PutUint64(record[:], uint64(flags|isNear)|uint64(uint16(ticks))<<8|uint64(frames)<<24|uint64(elapsed)<<40)
	binary.LittleEndian.PutUint64(record[nearSize:], digest)
	c.data = c.data[:end+nearSize+int(valueFlag/hasValue)*(1+len(s.Value))]
}

// appendRecord can write any record.
func appendRecord(data []byte, flags Flags, s *dissect.Sample, ticks, frames, elapsed int64) []byte {
	if len(s.Unknown) == len(s.Value) && !AllZero(s.Unknown) {
		flags |= hasUnknown
	}
	data = append(data, byte(flags))
	data = binary.AppendVarint(data, ticks)
	data = binary.AppendVarint(data, frames)
	data = binary.AppendVarint(data, elapsed)
	if flags&hasValue != 0 {
		data = binary.AppendUvarint(data, uint64(len(s.Value)))
		data = append(data, s.Value...)
	}
	if flags&hasUnknown != 0 {
		data = append(data, s.Unknown...)
	}
	return data
}

// beginChunk seals the open chunk, unless that is empty.
func (l *Log) beginChunk(tick int64) {
	size := firstChunkSize
	if l.open.count > 0 {
		l.sealed = append(l.sealed, l.open)
		size = len(l.open.data) * 17 / 16
	}
	if l.spare == nil {
		l.spare = make([]byte, 0, size)
	}
	l.open, l.spare = chunk{data: l.spare, lowest: tick, highest: tick}, nil
	l.tick, l.micros, l.frame = 0, 0, 0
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
		if s.Is(isNear) {
			head := binary.LittleEndian.Uint64(data)
			tick, frame, micros = tick+int64(int16(head>>8)), frame+int64(uint16(head>>24)), micros+int64(head>>40)
			data = data[nearSize:]
		} else {
			data = addVarint(data[1:], &tick)
			data = addVarint(data, &frame)
			data = addVarint(data, &micros)
		}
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

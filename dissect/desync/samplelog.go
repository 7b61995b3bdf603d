package desync

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const samplesPerChunk = 256

// What a record of a sampleLog holds beyond its tick, frame and time.
const (
	hasValue = 1 << iota // otherwise it repeats the previous record's
	hasUnknown
	afterGap
)

// sampleLog stores samples in arrival order, at about seven bytes each: every
// record holds only its difference from the one before it in the same chunk.
type sampleLog struct {
	keep    int      // as Options.KeepSamples
	sealed  [][]byte // full chunks, oldest first
	open    []byte
	total   int
	trimmed bool // old chunks were dropped
	lent    bool // a snapshot refers to the sealed chunks

	tick, micros       int64
	frame              int
	valueAt, valueSize int // in open
}

func (l *sampleLog) add(s *dissect.Sample) {
	if l.total%samplesPerChunk == 0 && l.total > 0 {
		l.seal()
	}
	l.total++
	var flags byte
	if len(l.open) == 0 || !bytes.Equal(s.Value, l.open[l.valueAt:l.valueAt+l.valueSize]) {
		flags |= hasValue
	}
	if len(s.Unknown) == len(s.Value) && !allZero(s.Unknown) {
		flags |= hasUnknown
	}
	if s.AfterGap {
		flags |= afterGap
	}
	micros := int64(s.Time) / 1000
	record := append(l.open, flags) //nolint:gocritic // assigned back below
	record = binary.AppendVarint(record, s.Tick-l.tick)
	record = binary.AppendVarint(record, int64(s.Frame-l.frame))
	record = binary.AppendVarint(record, micros-l.micros)
	if flags&hasValue != 0 {
		record = binary.AppendUvarint(record, uint64(len(s.Value)))
		l.valueAt, l.valueSize = len(record), len(s.Value)
		record = append(record, s.Value...)
	}
	if flags&hasUnknown != 0 {
		record = append(record, s.Unknown...)
	}
	l.open, l.tick, l.frame, l.micros = record, s.Tick, s.Frame, micros
}

// seal closes the open chunk. A bounded log recycles its oldest one, so that
// it allocates nothing in the long run.
func (l *sampleLog) seal() {
	var spare []byte
	if l.keep != AllSamples && len(l.sealed) > l.keep/samplesPerChunk {
		if !l.lent {
			spare = l.sealed[0][:0]
		}
		l.sealed = slices.Delete(l.sealed, 0, 1)
		l.trimmed = true
	}
	l.sealed = append(l.sealed, append(spare, l.open...))
	l.open, l.tick, l.frame, l.micros = l.open[:0], 0, 0, 0
}

// snapshot returns chunks that later additions do not change, provided that
// lasting is set. Without it they are good only until the next addition.
func (l *sampleLog) snapshot(lasting bool) [][]byte {
	if !lasting {
		return append(slices.Clip(l.sealed), l.open)
	}
	l.lent = true
	return append(slices.Clone(l.sealed), bytes.Clone(l.open))
}

// readChunk calls visit for each record until it returns false. The sample's
// slices are parts of the chunk.
func readChunk(chunk []byte, visit func(*dissect.Sample) bool) {
	var s dissect.Sample
	varint := func() int64 {
		n, size := binary.Varint(chunk)
		chunk = chunk[size:]
		return n
	}
	for len(chunk) > 0 {
		flags := chunk[0]
		chunk = chunk[1:]
		s.Tick += varint()
		s.Frame += int(varint())
		s.Time += capture.Time(varint() * 1000)
		if flags&hasValue != 0 {
			length, size := binary.Uvarint(chunk)
			s.Value, chunk = chunk[size:size+int(length)], chunk[size+int(length):]
		}
		s.Unknown = nil
		if flags&hasUnknown != 0 {
			s.Unknown, chunk = chunk[:len(s.Value)], chunk[len(s.Value):]
		}
		s.AfterGap = flags&afterGap != 0
		if !visit(&s) {
			return
		}
	}
}

func allZero(data []byte) bool {
	for _, b := range data {
		if b != 0 {
			return false
		}
	}
	return true
}

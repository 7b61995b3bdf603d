package pair

import (
	"bytes"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// A fingerprint is a digest of a few changes in a row. It is the same in every
// capture of them, at any wrap and whichever bits the capture knows.
const (
	changesPerPrint = 2
	// Without tick numbers, a print needs one change more to be rare. One fault
	// then spoils printsPerFault of them.
	printsPerFault = changesPerPrint + 1
	// lowTick is the part of a tick that no wrap changes.
	lowTick = 15
	mixer   = 0x9e3779b97f4a7c15
)

type fingerprint struct {
	key  uint32
	last record.Sighting // that ends it
	gaps int             // before it, in a stream without tick numbers
}

// eachPrint visits a stream's fingerprints.
func eachPrint(s *record.Stream, visit func(fingerprint)) {
	length, seed := changesPerPrint, xxhash.Sum64String(s.Player)
	switch {
	case s.Kind == dissect.State:
		length, seed = 1, 0
	case s.Unnumbered:
		length = printsPerFault
	}
	var latest [printsPerFault]uint64
	var before record.Sighting
	var changedAt int64
	changes, gaps := 0, 0
	cursor := s.Start()
	for copies := cursor.Next(); len(copies) > 0; copies = cursor.Next() {
		now := &copies[0]
		if s.Unnumbered && now.Is(record.AfterGap) {
			changes, gaps = 0, gaps+1
		}
		change, ok := changeOf(s, now, &before)
		before = *now
		if !ok {
			continue
		}
		if s.Unnumbered {
			latest[0] += uint64(now.Tick-changedAt) * mixer
		} else {
			change += uint64(now.Tick&lowTick) * mixer
		}
		copy(latest[1:], latest[:])
		latest[0], changedAt = change, now.Tick
		changes++
		if changes < length {
			continue
		}
		key := seed
		for _, change := range latest[:length] {
			key = (key ^ change) * mixer
			key ^= key >> 29
		}
		visit(fingerprint{uint32(key >> 32), *now, gaps})
	}
}

// changeOf returns a digest of how a value has changed, if it has in a way that
// tells matches apart. Cosmetic samples run alike in any match.
func changeOf(s *record.Stream, now, before *record.Sighting) (digest uint64, ok bool) {
	switch {
	case before.Frame == 0:
		return 0, false
	case s.Unnumbered || s.Kind == dissect.State || len(now.Bytes) != len(before.Bytes):
		isNew := !bytes.Equal(now.Bytes, before.Bytes) && (!s.Unnumbered || !now.IsCosmetic(&s.Notation))
		return xxhash.Sum64(now.Bytes), isNew
	}
	for i, b := range now.Bytes {
		moved, _ := now.Moved(before.Value, i, s.Deltas)
		if s.Deltas {
			b = 0
		}
		if moved != 0 {
			digest, ok = (digest^uint64(i)<<16^uint64(moved)<<8^uint64(b&moved))*mixer, true
		}
	}
	return digest, ok
}

// uniquePrints returns the fingerprints that occur once in a stream.
func uniquePrints(s *record.Stream) (unique []fingerprint) {
	var all []fingerprint
	uses := map[uint32]int{}
	eachPrint(s, func(p fingerprint) {
		all = append(all, p)
		uses[p.key]++
	})
	for _, p := range all {
		if uses[p.key] == 1 {
			unique = append(unique, p)
		}
	}
	return unique
}

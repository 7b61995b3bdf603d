package atlas

import (
	"bytes"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/atlas/internal/object"
)

// maxProbed is how much of a connection that is joined late may pass with no
// sign of an operation. It bounds what other TCP traffic costs.
const maxProbed = 32 << 10

// probedTail is how much of that is searched until the last chance, so that being
// asked again and again does not cost the square of its length.
const probedTail = 4 << 10

// searchedCodecs are tried side by side while the codec is not known.
var searchedCodecs = []codec.Codec{codec.Packed, codec.XML, codec.Bach, codec.Binary1}

// recognizeConnection needs two lines of a negotiation, or one whole operation
// of a connection whose start was missed.
func (d *dissector) recognizeConnection(probe dissect.Probe) dissect.Recognition {
	var lines, size int
	var isForeign bool
	for side := range dissect.Side(2) {
		data, hasGap := d.joinPayloads(probe.Packets, side)
		if !bytes.Contains(data, []byte("args")) { // or a long operation may have begun
			size += len(data)
		}
		switch opens, mayOpen := opensNegotiation(data); {
		case opens:
			for line := range bytes.Lines(data[:min(len(data), maxNegotiation)]) {
				if opens, _ := opensNegotiation(line); opens && bytes.HasSuffix(line, []byte("\n")) {
					lines++
				}
			}
		case !hasGap:
			isForeign = isForeign || !mayOpen
		}
		if !probe.Final {
			data = data[max(0, len(data)-probedTail):]
		}
		if hasGap && holdsOperation(data) {
			return dissect.Yes
		}
	}
	switch {
	case lines >= 2, lines == 1 && (probe.Final || size >= maxProbed) && !isForeign:
		return dissect.Yes
	case lines == 0 && isForeign, size >= maxProbed:
		return dissect.No
	}
	return dissect.Maybe
}

// joinPayloads returns one side's bytes, which are valid until the next call.
func (d *dissector) joinPayloads(packets []dissect.Packet, side dissect.Side) (data []byte, hasGap bool) {
	d.joined = d.joined[:0]
	for i := range packets {
		if p := &packets[i]; p.From == side {
			d.joined, hasGap = append(d.joined, p.Data...), hasGap || p.Gap
		}
	}
	return d.joined, hasGap
}

func holdsOperation(data []byte) bool {
	if !bytes.Contains(data, []byte("objtype")) && !bytes.Contains(data, []byte("category")) {
		return false
	}
	return slices.ContainsFunc(searchedCodecs, func(c codec.Codec) bool {
		r := codec.NewReader(c, false)
		defer r.Close()
		r.Search()
		r.Feed(data)
		for event := r.Next(); event != codec.NeedMore; event = r.Next() {
			if event != codec.Found {
				continue
			}
			message, root := r.Message()
			o := object.Of(root)
			// JSON parses as Bach, but no Atlas library quotes its keys.
			if o.IsOperation() && o.Category.Exists() && message[o.Category.Start] != '"' {
				return true
			}
		}
		return false
	})
}

package infer

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/value"
)

// framing cuts a stream into messages by a length near the start of each.
type framing struct {
	span      // of the length; empty if all messages have one size
	order     byteOrder
	isVarint  bool
	uncounted int // what a message has beyond its length
	// greeting is the size of what every stream starts with, if that has no
	// length, and greetingMark is what stands in place of one.
	greeting     int
	greetingMark uint64
}

// isKCPStream reports whether KCP's segments are pieces of a stream, which the
// wire does not say: they are if a length cuts some of them into several messages.
func isKCPStream(flows []*flow, segments []*message) bool {
	if flows[0].Over != dissect.KCP {
		return false
	}
	pieces := piecesOf(flows)
	f := findFraming(pieces)
	return f != nil && (f.isVarint || f.size > 0) && len(f.cut(pieces)) != len(segments)
}

// piece is an unbroken part of a stream.
type piece struct {
	path
	block   int
	isStart bool
	data    []byte
	ends    []int // of its segments
	times   []capture.Time
}

func piecesOf(flows []*flow) (pieces []*piece) {
	for _, f := range flows {
		var open [2]*piece
		for i := range f.messages {
			m := &f.messages[i]
			p := open[m.from]
			if p == nil || m.afterGap || m.block != p.block {
				p = &piece{path: m.path, block: m.block, isStart: p == nil && !m.afterGap}
				open[m.from], pieces = p, append(pieces, p)
			}
			p.data = append(p.data, m.data...)
			p.ends, p.times = append(p.ends, len(p.data)), append(p.times, m.time)
		}
	}
	return pieces
}

// next returns the size of the message at the start of data, and how many bytes
// of it are a varint. The size is 0 if no whole message is there.
func (f *framing) next(data []byte) (size, prefix int) {
	var length uint64
	if f.isVarint {
		length, prefix = binary.Uvarint(data)
	} else if f.end() <= len(data) {
		length = f.order.read(f.of(data))
	}
	if f.greeting > 0 && length == f.greetingMark {
		return either(f.greeting <= len(data), f.greeting, 0), 0
	}
	size = int(min(length, 1<<30)) + f.uncounted + prefix
	if prefix < 0 || size > len(data) || size < max(f.end(), 2) {
		return 0, 0
	}
	return size, prefix
}

// walk visits at most so many messages of a piece, each with the segment that
// ends it. After bytes that are no message it goes on from the next segment.
func (f *framing) walk(p *piece, most int, visit func(start, end, segment int)) (failures, reached int) {
	at, segment := 0, 0
	for ; at < len(p.data) && most > 0; most-- {
		size, prefix := f.next(p.data[at:])
		for p.ends[segment] < at+max(size, 1) {
			segment++
		}
		if size == 0 {
			failures, at = failures+1, p.ends[segment]
			continue
		}
		visit(at+prefix, at+size, segment)
		at += size
	}
	return failures, at
}

// fitness is about 2 for the right framing: its messages end with segments more
// often than by chance, and most bytes are in messages of a size just seen.
func (f *framing) fitness(pieces []*piece, most int) float64 {
	var messages, bytes, segments, hits, repeated, failures int
	for _, p := range pieces {
		var recent [8]int
		last := 0
		failed, reached := f.walk(p, most, func(start, end, segment int) {
			if slices.Contains(recent[:], end-start) {
				repeated += end - start
			} else {
				copy(recent[1:], recent[:])
				recent[0] = end - start
			}
			messages, hits, last = messages+1, hits+count(end == p.ends[segment]), segment
		})
		bytes, segments, failures = bytes+reached, segments+last+1, failures+failed
	}
	if messages < fewestMessages {
		return 0
	}
	chance := float64(messages) / float64(bytes)
	return float64(hits)/float64(segments) - 2*chance + float64(repeated)/float64(bytes) - 4*float64(failures)/float64(messages)
}

// framings lists what to try, the more usual first.
func framings(pieces []*piece) []framing {
	const furthest, mostUncounted = 8, 20
	all := []framing{{isVarint: true}}
	for _, size := range []int{4, 2, 1} {
		for offset := range furthest + 1 {
			for _, order := range byteOrders[:min(size, 2)] {
				for uncounted := range mostUncounted + 1 {
					all = append(all, framing{span: span{offset, size}, order: order, uncounted: uncounted})
				}
			}
		}
	}
	isUnusual := func(f framing) int { return count(f.uncounted != 0 && f.uncounted != f.end()) }
	slices.SortStableFunc(all, func(a, b framing) int { return isUnusual(a) - isUnusual(b) })
	sizes := tally[int]{}
	for _, p := range pieces {
		for i := 1; i < len(p.ends); i++ {
			sizes[p.ends[i]-p.ends[i-1]]++
		}
	}
	return append(all, framing{uncounted: sizes.commonest()})
}

// findFraming returns nil if no length cuts the streams.
func findFraming(pieces []*piece) *framing {
	const firstPieces, firstMessages, finalists, leastFitness = 4, 200, 12, 0.7
	longest := slices.Clone(pieces)
	slices.SortStableFunc(longest, func(a, b *piece) int { return len(b.ends) - len(a.ends) })
	longest = longest[:min(len(longest), firstPieces)]
	type scored struct {
		framing
		fitness float64
	}
	var tried []scored
	for _, f := range framings(longest) {
		tried = append(tried, scored{f, f.fitness(longest, firstMessages)})
	}
	byFitness := func(a, b scored) int { return cmp.Compare(b.fitness, a.fitness) }
	slices.SortStableFunc(tried, byFitness)
	tried = tried[:finalists]
	for i := range tried {
		tried[i].findGreeting(pieces)
		// A single byte cuts short messages as a varint does, and long ones into pieces that are no worse.
		tried[i].fitness = tried[i].framing.fitness(longest, headBlocks*blockPackets) + either(tried[i].isVarint, 0.05, 0)
	}
	if best := slices.MinFunc(tried, byFitness); best.fitness >= leastFitness {
		return &best.framing
	}
	return nil
}

// findGreeting looks for a first segment that is alike in all streams, and no message.
func (f *framing) findGreeting(pieces []*piece) {
	var size int
	var mark uint64
	for _, p := range pieces {
		if !p.isStart {
			continue
		}
		first := p.data[:p.ends[0]]
		if whole, _ := f.next(p.data); whole > 0 || f.size == 0 || f.end() > len(first) {
			return
		}
		if size > 0 && (size != len(first) || mark != f.order.read(f.of(first))) {
			return
		}
		size, mark = len(first), f.order.read(f.of(first))
	}
	f.greeting, f.greetingMark = size, mark
}

// cut returns the messages of the pieces, without greetings and varints.
func (f *framing) cut(pieces []*piece) (messages []*message) {
	for _, p := range pieces {
		f.walk(p, len(p.data), func(start, end, segment int) {
			if isGreeting := start == 0 && p.isStart && f.greeting > 0; !isGreeting {
				messages = append(messages, &message{path: p.path, block: p.block, time: p.times[segment], data: p.data[start:end]})
			}
		})
	}
	return inOrder(messages)
}

func inOrder(messages []*message) []*message {
	slices.SortStableFunc(messages, func(a, b *message) int { return cmp.Or(a.flow.serial-b.flow.serial, cmp.Compare(a.time, b.time)) })
	return messages
}

// cutJSON returns the messages of streams that are JSON objects one after the other, or nil.
func cutJSON(pieces []*piece) (messages []*message) {
	var read, all int
	for _, p := range pieces {
		all += len(p.data)
		for at := 0; at < len(p.data); {
			segment, _ := slices.BinarySearch(p.ends, at+1)
			v, err := value.ReadJSON(p.data[at:])
			if err != nil || v.Kind != value.Map {
				at = p.ends[segment]
				continue
			}
			messages = append(messages, &message{path: p.path, block: p.block, time: p.times[segment], data: p.data[at : at+v.End]})
			at, read = at+v.End, read+v.End
		}
	}
	if 4*read < 3*all || len(messages) < fewestMessages {
		return nil
	}
	return inOrder(messages)
}

// expression gives a message's size, in a description.
func (f *framing) expression() string {
	size := "length"
	switch {
	case f.isVarint:
		return "length + 1 + (length > 127) + (length > 16383)"
	case f.size == 0:
		return fmt.Sprint(f.uncounted)
	case f.uncounted > 0:
		size = fmt.Sprint("length + ", f.uncounted)
	}
	if f.greeting > 0 {
		return fmt.Sprintf("if(length == %#x, %d, %s)", f.greetingMark, f.greeting, size)
	}
	return size
}

package infer

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/value"
)

// A flow is sampled in blocks of consecutive packets. Its first blocks are all
// kept, since checksums agree before a desync; the later ones evenly.
const (
	blockPackets = 512
	blockBytes   = 128 << 10 // past this the rest of a block is left out
	headBlocks   = 12
	laterBlocks  = 12
)

// Past either limit, the half of the flows that look least like a game is given up.
const (
	maxFlows       = 4096
	maxSampleBytes = 64 << 20
	packetOverhead = 64
)

// Sample holds some of the packets of each flow, in bounded memory. The zero
// value is empty.
type Sample struct {
	flows  map[*dissect.Flow]*flow
	bytes  int
	serial int
}

// flow is one conversation in one capture.
type flow struct {
	dissect.Flow
	key      *dissect.Flow
	serial   int
	messages []message
	packets  int // kept or not
	size     int // of all of those

	stride    int // between the later blocks that are kept
	inBlock   int // bytes kept of the current block
	isMissing [2]bool
}

// path is one direction of a flow.
type path struct {
	flow *flow
	from dissect.Side
}

// message is a datagram, a layer's message, or a piece of a stream.
type message struct {
	path
	afterGap bool
	block    int // 0 for the head, in which nothing lies between the blocks
	time     capture.Time
	data     []byte
	tree     *value.Value // if the data is JSON or MessagePack
}

// Add takes a packet that no protocol has claimed.
func (s *Sample) Add(p *dissect.Packet) {
	if len(p.Data) == 0 {
		return
	}
	if s.bytes > maxSampleBytes || len(s.flows) > maxFlows {
		s.makeRoom()
	}
	if s.flows == nil {
		s.flows = map[*dissect.Flow]*flow{}
	}
	f := s.flows[p.Flow]
	if f == nil {
		s.serial++
		f = &flow{Flow: *p.Flow, key: p.Flow, serial: s.serial, stride: 1}
		s.flows[p.Flow] = f
	}
	s.bytes += f.add(p)
}

func (s *Sample) makeRoom() {
	ranked := slices.SortedFunc(maps.Values(s.flows), func(a, b *flow) int {
		return cmp.Or(cmp.Compare(b.promise(), a.promise()), a.serial-b.serial)
	})
	for _, f := range ranked[len(ranked)/2:] {
		s.bytes -= f.keptBytes()
		delete(s.flows, f.key)
	}
}

// Keep drops every flow for which keep is false.
func (s *Sample) Keep(keep func(*dissect.Flow) bool) {
	maps.DeleteFunc(s.flows, func(key *dissect.Flow, _ *flow) bool { return !keep(key) })
}

// promise is greater for many small packets than for a download or a query.
func (f *flow) promise() float64 {
	const smallPacket = 200
	packets := float64(f.packets)
	return packets * min(1, smallPacket*packets/float64(f.size))
}

func (f *flow) keptBytes() (total int) {
	for i := range f.messages {
		total += len(f.messages[i].data) + packetOverhead
	}
	return total
}

// add returns by how many bytes the sample has grown.
func (f *flow) add(p *dissect.Packet) (grown int) {
	block, isFirst := max(0, f.packets/blockPackets-headBlocks+1), f.packets%blockPackets == 0
	f.packets++
	f.size += len(p.Data)
	if isFirst {
		f.inBlock = 0
	}
	if isFirst && block > laterBlocks*f.stride {
		grown = f.thin()
	}
	if block%f.stride != 0 || f.inBlock > blockBytes {
		f.isMissing = [2]bool{true, true}
		return grown
	}
	f.messages = append(f.messages, message{
		path: path{f, p.From}, afterGap: p.Gap || f.isMissing[p.From], block: block, time: p.Time, data: slices.Clip(slices.Clone(p.Data)),
	})
	f.isMissing[p.From] = false
	f.inBlock += len(p.Data)
	return grown + len(p.Data) + packetOverhead
}

// thin drops every other one of the later blocks.
func (f *flow) thin() (grown int) {
	before := f.keptBytes()
	f.stride *= 2
	f.messages = slices.DeleteFunc(f.messages, func(m message) bool { return m.block%f.stride != 0 })
	return f.keptBytes() - before
}

// groups returns the sets of flows that may speak one protocol, the most
// promising first. Flows belong together if they share a port or, as through
// address translation, a packet.
func (s *Sample) groups() [][]*flow {
	const packetsToShare, shortestShared = 256, 8
	type bond struct {
		transport capture.Transport
		over      dissect.Layer
		port      uint16
		packet    uint64
	}
	flows := slices.SortedFunc(maps.Values(s.flows), func(a, b *flow) int { return a.serial - b.serial })
	sets, first, seed := newPartition(len(flows)), map[bond]int{}, maphash.MakeSeed()
	for i, f := range flows {
		tie := func(b bond) {
			b.transport, b.over = f.Transport, f.Over
			if other, ok := first[b]; ok {
				sets.join(i, other)
			}
			first[b] = i
		}
		tie(bond{port: f.Ends[0].Port()})
		tie(bond{port: f.Ends[1].Port()})
		for _, m := range f.messages[:min(len(f.messages), packetsToShare)] {
			if len(m.data) >= shortestShared {
				tie(bond{packet: maphash.Bytes(seed, m.data)})
			}
		}
	}
	groups := make([][]*flow, len(flows))
	for i, f := range flows {
		groups[sets.root(i)] = append(groups[sets.root(i)], f)
	}
	groups = slices.DeleteFunc(groups, func(group []*flow) bool { return group == nil })
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b *flow) int { return cmp.Compare(b.promise(), a.promise()) })
	}
	slices.SortStableFunc(groups, func(a, b []*flow) int { return cmp.Compare(b[0].promise(), a[0].promise()) })
	return groups
}

// partition holds disjoint sets of the numbers below its length.
type partition []int

func newPartition(size int) partition {
	p := make(partition, size)
	for i := range p {
		p[i] = i
	}
	return p
}

func (p partition) root(i int) int {
	for p[i] != i {
		p[i] = p[p[i]]
		i = p[i]
	}
	return i
}

func (p partition) join(a, b int) { p[p.root(a)] = p.root(b) }

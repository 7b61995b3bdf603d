package run

import (
	"maps"
	"math"

	"github.com/tickshark/tickshark/dissect"
)

const (
	// maxWaiting bounds the bytes of a side's commands whose ticks are not closed yet.
	maxWaiting = 1 << 20
	// commandsOverhead is what keeping a tick's commands costs beyond their bytes.
	commandsOverhead = 64
	// maxClosed bounds the ticks that one message closes.
	maxClosed = 4096
	// nextClosed stands for the tick of commands that name none.
	nextClosed = math.MinInt64
)

// commands gathers a lane's commands until their ticks are closed.
type commands struct {
	waiting map[int64]dissect.Sample
	// next is the first tick that is still to be added. It holds while the side
	// has no more gaps than it had then.
	next     int64
	hasNext  bool
	gaps     int
	afterGap bool
	// closed is the last tick that was closed, if hasClosed.
	closed    int64
	hasClosed bool
}

// addCommand takes a sample whose role has to do with commands.
func (f *flow) addCommand(p *dissect.Packet, s *sample, l *lane, tick int64) {
	if l.commands == nil {
		l.commands = &commands{waiting: map[int64]dissect.Sample{}}
	}
	o, sender := l.commands, &f.sides[p.From]
	switch s.role.Duty {
	case OpensTicks:
		o.next, o.hasNext, o.gaps, o.afterGap, o.hasClosed = tick, true, f.gaps[p.From], true, false
	case ClosesTicks:
		f.closeTicks(p, s, l, tick)
	case HoldsCommand:
		if s.role.Tick == nil {
			tick = nextClosed
		} else if o.hasClosed && tick <= o.closed {
			f.machine.doubt = "a command for a tick that was already closed"
			return
		}
		if sender.waiting > maxWaiting {
			f.machine.doubt = "more commands than can wait for their ticks to be closed"
			f.gaps[p.From]++
			return
		}
		list, isBegun := o.waiting[tick]
		if !isBegun {
			list, sender.waiting = dissect.Sample{Tick: tick, Frame: p.Frame, Time: p.Time}, sender.waiting+commandsOverhead
		}
		list.Value, sender.waiting = append(list.Value, s.value...), sender.waiting+len(s.value)
		o.waiting[tick] = list
	}
}

// closeTicks adds a sample for each tick up to last whose commands have all been seen.
func (f *flow) closeTicks(p *dissect.Packet, s *sample, l *lane, last int64) {
	o := l.commands
	switch {
	case o.hasClosed && last <= o.closed:
		return
	case o.gaps != f.gaps[p.From]:
		o.next, o.gaps, o.afterGap = last+s.role.Ahead+1, f.gaps[p.From], true
	case !o.hasNext:
		o.next, o.afterGap = last, true
		for tick := range o.waiting {
			if tick != nextClosed {
				o.next = min(o.next, tick)
			}
		}
	}
	if o.next <= last && uint64(last-o.next) >= maxClosed {
		f.machine.doubt = "a message that closes more ticks at once than can be compared"
		o.next, o.afterGap = last-maxClosed+1, true
	}
	for ; o.next <= last && o.next != math.MaxInt64; o.next++ {
		list, hasCommands := o.waiting[o.next]
		if !hasCommands {
			list = dissect.Sample{Tick: o.next, Frame: p.Frame, Time: p.Time}
		}
		if o.next == last {
			list.Value = append(list.Value, o.waiting[nextClosed].Value...)
		}
		list.AfterGap, o.afterGap = o.afterGap, false
		l.stream.Add(list)
	}
	o.hasNext, o.closed, o.hasClosed = true, last, true
	maps.DeleteFunc(o.waiting, func(tick int64, list dissect.Sample) bool {
		if tick <= last {
			f.sides[p.From].waiting -= commandsOverhead + len(list.Value)
		}
		return tick <= last
	})
}

package job

import (
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/filter"
)

// maxFrameEvents bounds the messages and alerts of one frame that are judged together.
const maxFrameEvents = 1024

// filtered gathers what belongs to one frame, so that a message is judged with
// its frame's alerts, and an alert with its frame's messages.
type filtered struct {
	sink     Sink
	filter   *filter.Filter
	place    dissect.Place
	messages []dissect.Message
	data     []byte // of the messages
	alerts   []dissect.Alert
}

// Filtered passes on to the sink what matches the filter. A nil filter matches
// everything.
func Filtered(sink Sink, f *filter.Filter) Sink {
	if f == nil {
		return sink
	}
	return &filtered{sink: sink, filter: f}
}

func (f *filtered) Message(m *dissect.Message) {
	f.moveTo(m.Place)
	f.data = append(f.data, m.Data...)
	f.messages = append(f.messages, *m)
	f.messages[len(f.messages)-1].Data = f.data[len(f.data)-len(m.Data) : len(f.data) : len(f.data)]
}

func (f *filtered) Alert(a dissect.Alert) {
	f.moveTo(a.Place)
	f.alerts = append(f.alerts, a)
}

func (f *filtered) Flush() error {
	f.judge()
	return f.sink.Flush()
}

func (f *filtered) moveTo(at dissect.Place) {
	if at.Frame != f.place.Frame || at.Flow != f.place.Flow || len(f.messages)+len(f.alerts) >= maxFrameEvents {
		f.judge()
		f.place = at
	}
}

func (f *filtered) judge() {
	for i := range f.messages {
		if m := &f.messages[i]; f.filter.Match(filter.Subject{Place: m.Place, Message: m, Alerts: f.alerts}) {
			f.sink.Message(m)
		}
	}
	for i, alert := range f.alerts {
		if f.alertMatches(filter.Subject{Place: alert.Place, Alerts: f.alerts[i : i+1]}) {
			f.sink.Alert(alert)
		}
	}
	f.messages, f.data, f.alerts = f.messages[:0], f.data[:0], f.alerts[:0]
}

func (f *filtered) alertMatches(subject filter.Subject) bool {
	for i := range f.messages {
		subject.Message = &f.messages[i]
		if f.filter.Match(subject) {
			return true
		}
	}
	return len(f.messages) == 0 && f.filter.Match(subject)
}

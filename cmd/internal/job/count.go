package job

import (
	"context"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/filter"
)

// maxExamples is as many alerts of one code as an unfiltered summary keeps.
const maxExamples = 5

// Summarise runs the job. Its summaries count only the messages and alerts
// that match the filter, unless that is nil.
func (j *Job) Summarise(ctx context.Context, f *filter.Filter) ([]analyze.Summary, error) {
	counts := counter{}
	sink := Filtered(counts, f)
	var observer analyze.Observer
	if f != nil {
		observer = analyze.Observer{Message: sink.Message, Alert: sink.Alert}
	}
	for _, c := range j.Captures {
		counts[c.Name] = &count{messages: map[string]int{}, alerts: map[string]analyze.AlertGroup{}}
	}
	outcome, err := j.Run(ctx, observer)
	if err != nil {
		return nil, err
	}
	if f == nil {
		return outcome.Summaries, nil
	}
	err = sink.Flush()
	for i := range outcome.Summaries {
		s := &outcome.Summaries[i]
		matched := counts[s.Source]
		s.Messages = matched.messages
		for i, group := range s.Alerts {
			s.Alerts[i] = matched.alerts[group.Code]
		}
		s.Alerts = slices.DeleteFunc(s.Alerts, func(group analyze.AlertGroup) bool { return group.Count == 0 })
	}
	return outcome.Summaries, err
}

// counter is a Sink that counts, by source.
type counter map[string]*count

type count struct {
	messages map[string]int                // by protocol
	alerts   map[string]analyze.AlertGroup // by code
}

func (c counter) Message(m *dissect.Message) { c[m.Flow.Source].messages[m.Flow.Protocol]++ }

func (c counter) Alert(a dissect.Alert) {
	alerts := c[a.Flow.Source].alerts
	group := alerts[a.Code]
	group.Code, group.Severity = a.Code, a.Severity
	group.Count++
	if group.Count <= maxExamples {
		group.Examples = append(group.Examples, a)
	}
	alerts[a.Code] = group
}

func (c counter) Flush() error { return nil }

package report

import (
	"io"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
)

type checkJSON struct {
	Source    rawText        `json:"source"`
	Files     []rawText      `json:"files,omitempty"` // of a rotated capture
	Packets   int            `json:"packets"`
	Bytes     int64          `json:"bytes"`
	FirstTime *string        `json:"first_time"`
	LastTime  *string        `json:"last_time"`
	Messages  map[string]int `json:"messages"`
	Alerts    map[string]int `json:"alerts"`
	Roster    []hostJSON     `json:"roster"`

	Dropped     int `json:"dropped"`
	Truncated   int `json:"truncated"`
	Incomplete  int `json:"incomplete"`
	Undecodable int `json:"undecodable"`

	AlertExamples   []alertJSON `json:"alert_examples"`
	RecognisedFlows int         `json:"recognised_flows"`
	Flows           []flowJSON  `json:"flows"`
	Other           otherJSON   `json:"other"`
}

type hostJSON struct {
	Name      rawText  `json:"name"`
	Address   string   `json:"address"`
	RoundTrip *float64 `json:"round_trip_ms"`
	State     rawText  `json:"state"`
	Version   rawText  `json:"version"`
	Protocol  string   `json:"protocol"`
	Detail    rawText  `json:"detail,omitempty"`
}

type alertJSON struct {
	Source   rawText          `json:"source,omitempty"` // the piece of a rotated capture
	Frame    int              `json:"frame"`
	Severity dissect.Severity `json:"severity"`
	Code     string           `json:"code"`
	Text     string           `json:"text"`
}

type flowJSON struct {
	Protocol   string        `json:"protocol,omitempty"`
	Transport  string        `json:"transport"`
	Over       dissect.Layer `json:"over,omitempty"`
	Src        string        `json:"src"`
	Dst        string        `json:"dst"`
	Source     rawText       `json:"source,omitempty"` // the piece that holds the first frame
	FirstFrame int           `json:"first_frame"`
	Packets    int           `json:"packets"`
	Bytes      int           `json:"bytes"`
	Messages   int           `json:"messages"`
	Facts      []string      `json:"facts"`
	Series     []seriesJSON  `json:"series"`
}

type seriesJSON struct {
	Name   string  `json:"name"`
	Unit   string  `json:"unit"`
	Peer   string  `json:"peer"`
	Count  int     `json:"count"`
	Min    float64 `json:"min"`
	Median float64 `json:"median"`
	P95    float64 `json:"p95"`
	Max    float64 `json:"max"`
	Limit  float64 `json:"limit,omitempty"`
}

type otherJSON struct {
	Flows   int        `json:"flows"`
	Packets int        `json:"packets"`
	Busiest []flowJSON `json:"busiest"`
}

// CheckJSON writes what each capture held, one object a line.
func CheckJSON(w io.Writer, summaries []analyze.Summary) error {
	for _, s := range summaries {
		err := writeJSON(w, checkJSON{
			Source: rawText(s.Source), Files: filesJSON(s.Pieces), Packets: s.Packets, Bytes: s.Bytes,
			FirstTime: timeOrNull(s.FirstTime), LastTime: timeOrNull(s.LastTime),
			Messages: s.Messages, Alerts: alertCounts(s.Alerts), Roster: mapped(s.Roster, newHostJSON),
			Dropped: s.Dropped, Truncated: s.Truncated, Incomplete: s.Incomplete, Undecodable: s.Undecodable,
			AlertExamples:   alertExamples(s.Alerts),
			RecognisedFlows: s.RecognisedFlows, Flows: mapped(s.Flows, newFlowJSON),
			Other: otherJSON{Flows: s.OtherFlows, Packets: s.OtherPayloads, Busiest: mapped(s.Busiest, newFlowJSON)},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func filesJSON(pieces capture.Pieces) []rawText {
	return mapped(pieces, func(p capture.Piece) rawText { return rawText(p.Name) })
}

func timeOrNull(t capture.Time) *string {
	if t == 0 {
		return nil
	}
	return new(t.String())
}

func alertCounts(groups []analyze.AlertGroup) map[string]int {
	counts := map[string]int{}
	for _, g := range groups {
		counts[g.Code] = g.Count
	}
	return counts
}

func alertExamples(groups []analyze.AlertGroup) []alertJSON {
	examples := []alertJSON{}
	for _, g := range groups {
		for _, a := range g.Examples {
			file, frame := a.Flow.Pieces.Locate("", a.Frame)
			examples = append(examples, alertJSON{Source: rawText(file), Frame: frame, Severity: a.Severity, Code: a.Code, Text: a.Text})
		}
	}
	return examples
}

func newHostJSON(h dissect.Host) hostJSON {
	host := hostJSON{
		Name: rawText(h.Name), Address: h.Address.String(), State: rawText(h.State),
		Version: rawText(h.Version), Protocol: h.Flow.Protocol, Detail: rawText(h.Detail),
	}
	if h.RoundTrip != 0 {
		host.RoundTrip = new(dissect.Milliseconds(h.RoundTrip))
	}
	return host
}

func newFlowJSON(f analyze.FlowSummary) flowJSON {
	file, frame := f.Pieces.Locate("", f.FirstFrame)
	return flowJSON{
		Protocol: f.Protocol, Transport: f.Transport.String(), Over: f.Over, Src: f.Ends[0].String(), Dst: f.Ends[1].String(),
		Source: rawText(file), FirstFrame: frame, Packets: f.Payloads, Bytes: f.Bytes, Messages: f.Messages, Facts: orEmpty(f.Facts),
		Series: mapped(f.Series, func(s analyze.Series) seriesJSON {
			return seriesJSON{
				Name: s.Name, Unit: s.Unit, Peer: s.Peer.String(), Count: s.Count,
				Min: s.Min, Median: s.Median, P95: s.P95, Max: s.Max, Limit: s.Limit,
			}
		}),
	}
}

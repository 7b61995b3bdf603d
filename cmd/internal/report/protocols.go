package report

import (
	"io"
	"strings"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// ProtocolsText writes each protocol's fields, settings and alerts.
func ProtocolsText(w io.Writer, palette Palette, infos []dissect.Info) error {
	p := &page{Palette: palette}
	for _, info := range infos {
		title := info.Name + ": " + info.Title
		if transports := transportsOf(info); len(transports) > 0 {
			title += " (" + strings.Join(transports, ", ") + ")"
		}
		p.heading(dissect.Printable(title))
		if len(info.Kinds) > 0 {
			p.hang("  messages: ", dissect.Printable(strings.Join(info.Kinds, ", ")))
		}
		if info.Samples {
			p.paragraph("diff can compare its matches")
		}
		p.reference([]string{"field", "type", "meaning"}, mapped(info.Fields, func(f dissect.FieldInfo) []string {
			return []string{f.Name, string(f.Type), f.Help}
		}))
		p.reference([]string{"setting", "default", "meaning"}, mapped(info.Settings, func(s dissect.Setting) []string {
			if len(s.Choices) > 0 {
				s.Help += " (" + strings.Join(s.Choices, ", ") + ")"
			}
			return []string{s.Name, s.Default, s.Help}
		}))
		p.reference([]string{"alert", "severity", "meaning"}, mapped(info.Alerts, func(a dissect.AlertType) []string {
			return []string{a.Code, string(a.Severity), a.Help}
		}))
	}
	return p.writeTo(w)
}

func transportsOf(info dissect.Info) []string {
	layers := mapped(info.Over, func(l dissect.Layer) string { return string(l) })
	return append(mapped(info.Transports, capture.Transport.String), layers...)
}

func (p *page) reference(headings []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	t := table{headings: headings}
	for _, cells := range rows {
		t.add(mapped(cells, dissect.Printable)...)
	}
	p.gap()
	p.table(t)
}

type protocolJSON struct {
	Name       string          `json:"name"`
	Title      string          `json:"title"`
	Transports []string        `json:"transports"`
	Kinds      []string        `json:"kinds"`
	Comparable bool            `json:"comparable"`
	Fields     []fieldJSON     `json:"fields"`
	Settings   []settingJSON   `json:"settings"`
	Alerts     []alertTypeJSON `json:"alerts"`
}

type fieldJSON struct {
	Name string            `json:"name"`
	Type dissect.FieldType `json:"type"`
	Help string            `json:"help"`
}

type settingJSON struct {
	Name    string   `json:"name"`
	Default string   `json:"default"`
	Choices []string `json:"choices"`
	Help    string   `json:"help"`
}

type alertTypeJSON struct {
	Code     string           `json:"code"`
	Severity dissect.Severity `json:"severity"`
	Help     string           `json:"help"`
}

// ProtocolsJSON writes one object a line for each protocol.
func ProtocolsJSON(w io.Writer, infos []dissect.Info) error {
	for _, info := range infos {
		err := writeJSON(w, protocolJSON{
			Name: info.Name, Title: info.Title, Kinds: orEmpty(info.Kinds), Comparable: info.Samples,
			Transports: transportsOf(info),
			Fields: mapped(info.Fields, func(f dissect.FieldInfo) fieldJSON {
				return fieldJSON{Name: f.Name, Type: f.Type, Help: f.Help}
			}),
			Settings: mapped(info.Settings, func(s dissect.Setting) settingJSON {
				return settingJSON{Name: s.Name, Default: s.Default, Choices: orEmpty(s.Choices), Help: s.Help}
			}),
			Alerts: mapped(info.Alerts, func(a dissect.AlertType) alertTypeJSON {
				return alertTypeJSON{Code: a.Code, Severity: a.Severity, Help: a.Help}
			}),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

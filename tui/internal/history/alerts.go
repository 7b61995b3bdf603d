package history

import (
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
)

// MaxAlerts is how many alerts of one code are kept after their packets have gone.
const MaxAlerts = 10_000

// AlertGroup is the alerts of one code.
type AlertGroup struct {
	Code    string
	Gravity Gravity
	Count   int
	Alerts  []dissect.Alert // the first MaxAlerts
}

// Gravity ranks alerts.
type Gravity int

// The gravities, from the least.
const (
	Note Gravity = iota
	Warning
	Error
	Desync
)

// GravityOf ranks an alert.
func GravityOf(a *dissect.Alert) Gravity {
	switch {
	case strings.HasSuffix(a.Code, ".desync"):
		return Desync
	case a.Severity == dissect.Error:
		return Error
	case a.Severity == dissect.Warning:
		return Warning
	}
	return Note
}

func (h *History) addAlert(a dissect.Alert) {
	h.Lock()
	defer h.Unlock()
	gravity := GravityOf(&a)
	i := slices.IndexFunc(h.Alerts, func(g *AlertGroup) bool { return g.Code == a.Code })
	if i < 0 {
		for i = 0; i < len(h.Alerts) && h.Alerts[i].Gravity >= gravity; {
			i++
		}
		h.Alerts = slices.Insert(h.Alerts, i, &AlertGroup{Code: a.Code, Gravity: gravity})
	}
	group := h.Alerts[i]
	group.Count++
	if group.Count <= MaxAlerts {
		group.Alerts = append(group.Alerts, a)
	}

	s, c := h.locate(a.Place)
	if c == nil {
		return
	}
	if c.alerts == nil {
		c.alerts = map[int][]dissect.Alert{}
	}
	c.alerts[a.Frame-c.first] = append(c.alerts[a.Frame-c.first], a)
	c.touch(a.Frame - c.first)
	c.indexed += alertCost
	if gravity == Desync {
		return // the comparison may give another place for it
	}
	s.Alerts.add(a.Frame, float32(gravity))
	if lane := s.laneOf(a.Place); lane != nil {
		lane.Alerts.add(a.Frame, float32(gravity))
	}
}

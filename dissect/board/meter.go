package board

import (
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	// A flow is over its budget once it has been in debt for overTime, and owes
	// the bytes of allowedDebt. Jitter only moves bytes about, and builds none.
	overTime    = 2 * time.Second
	allowedDebt = 1500 * time.Millisecond
	// What a silence has saved may be spent for catchUpTime after it, since TCP
	// delivers all that waited behind a lost segment at once. A capture may
	// begin with such a burst, so its first openingTime is free.
	silence     = time.Second
	catchUpTime = 3 * time.Second
	openingTime = 250 * time.Millisecond
	// An equal datagram within duplicateTime is the network's copy.
	duplicateTime = 50 * time.Millisecond
	clockDrift    = 1.01
)

// meter measures a flow's payload bytes, and holds them against the budget.
type meter struct {
	budget float64 // bytes a second

	isRunning   bool
	first, last capture.Time
	lastDigest  uint64

	windowStart capture.Time
	windowBytes int

	debt       float64 // bytes beyond the budget; below 0, saved
	debtStart  capture.Time
	debtBytes  int // sent since then
	silenceEnd capture.Time
	isTold     bool
}

func (f *flow) measure(p *dissect.Packet) {
	m := &f.meter
	if len(p.Data) == 0 {
		return
	}
	if f.stream == nil {
		digest := xxhash.Sum64(p.Data)
		if digest == m.lastDigest && p.Time.Sub(m.last).Abs() < duplicateTime {
			return
		}
		m.lastDigest = digest
	}
	if !m.isRunning {
		m.isRunning, m.first, m.last, m.windowStart, m.debtStart = true, p.Time, p.Time, p.Time, p.Time
	}
	// A window ends after a pause if it can, so that it holds whole frames.
	if elapsed := p.Time.Sub(m.windowStart); elapsed >= time.Second && p.Time.Sub(m.last) >= senderPause || elapsed >= 2*time.Second {
		f.out.Measure(p.Place, dissect.Throughput(f.budget), float64(m.windowBytes)/elapsed.Seconds())
		m.windowStart, m.windowBytes = p.Time, 0
	}
	m.windowBytes += len(p.Data)
	if m.spend(len(p.Data), max(p.Time, m.last)) {
		lasted := m.last.Sub(m.debtStart)
		f.out.Alert(p.Place, overBudgetAlert, fmt.Sprintf("%s has sent %s %.0f bytes a second for %s; the budget is %d",
			p.Src(), p.Dst(), float64(m.debtBytes)/lasted.Seconds(), lasted.Round(100*time.Millisecond), f.budget))
	}
}

// spend reports whether these bytes take the flow over its budget.
func (m *meter) spend(bytes int, now capture.Time) bool {
	pause := now.Sub(m.last)
	m.last = now
	if now.Sub(m.first) < openingTime {
		m.debtStart = now
		return false
	}
	if pause > silence {
		m.silenceEnd = now
	}
	m.debt -= clockDrift * m.budget * pause.Seconds()
	if now.Sub(m.silenceEnd) > catchUpTime {
		m.debt = max(m.debt, -m.budget*silence.Seconds())
	}
	if m.debt < -rawSize {
		m.debtStart, m.debtBytes, m.isTold = now, 0, false
	} else {
		m.debtBytes += bytes
	}
	allowed := max(m.budget*allowedDebt.Seconds(), 2*rawSize)
	m.debt = min(m.debt+float64(bytes), 2*allowed)
	if m.isTold || m.debt <= allowed || now.Sub(m.debtStart) < overTime {
		return false
	}
	m.isTold = true
	return true
}

package report

import (
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tickshark/tickshark/dissect"
)

func grouped(n int) string { return humanize.Comma(int64(n)) }

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return dissect.Counted(n, "time")
}

func byteSize(n int64) string { return humanize.Bytes(uint64(n)) }

// share gives a count, with its percentage of the total if it is not 0.
func share(n, total int) string {
	if n == 0 || total == 0 {
		return grouped(n)
	}
	return fmt.Sprintf("%s (%s%%)", grouped(n), rounded(100*float64(n)/float64(total)))
}

// rounded keeps the digits that are worth reading.
func rounded(v float64) string {
	scale := 1.0
	switch size := math.Abs(v); {
	case size < 1:
		scale = 100
	case size < 100:
		scale = 10
	}
	return humanize.Commaf(math.Round(v*scale)/scale + 0) // adding 0 drops the sign of -0
}

func millis(d time.Duration) string { return rounded(dissect.Milliseconds(d)) + " ms" }

func span(d time.Duration) string {
	if d.Abs() < time.Second {
		return millis(d)
	}
	return d.Round(time.Millisecond).String()
}

func severityTint(s dissect.Severity) tint {
	switch s {
	case dissect.Error:
		return red
	case dissect.Warning:
		return yellow
	default:
		return cyan
	}
}

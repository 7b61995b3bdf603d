package report

import (
	"strings"

	"github.com/tickshark/tickshark/dissect/desync"
)

// gravestFirst is the order in which matches deserve room in a report.
var gravestFirst = []desync.Verdict{desync.Desync, desync.Inconclusive, desync.Agree}

// gravestMatches returns the indexes of so many matches at most, and counts the
// rest by verdict, as in "2 desync, 40 agree".
func gravestMatches(matches []desync.Match, most int) (chosen []int, rest string) {
	var counts []string
	for _, verdict := range gravestFirst {
		left := 0
		for i := range matches {
			switch {
			case matches[i].Verdict != verdict:
			case len(chosen) < most:
				chosen = append(chosen, i)
			default:
				left++
			}
		}
		if left > 0 {
			counts = append(counts, grouped(left)+" "+string(verdict))
		}
	}
	return chosen, strings.Join(counts, ", ")
}

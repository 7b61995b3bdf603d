package expr

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestSuggestion bounds the cost of comparing two names.
const longestSuggestion = 200

// Nearest returns the candidate that name most likely misspells, or "" if none
// is close. A dotted candidate is also close to its own last parts.
func Nearest(name string, candidates []string) string {
	if len(name) > longestSuggestion {
		return ""
	}
	name = strings.ToLower(name)
	best, least := "", 2*max(2, len(name)/3)+1
	for _, candidate := range candidates {
		if len(candidate) > longestSuggestion {
			continue
		}
		penalty := 0
		for tail, more := strings.ToLower(candidate), true; more; penalty = 1 {
			edits := levenshtein.ComputeDistance(name, tail)
			if cost := 2*edits + penalty; cost < least && edits < len(name) && edits < len(tail) {
				best, least = candidate, cost
			}
			_, tail, more = strings.Cut(tail, ".")
		}
	}
	return best
}

// DidYouMean returns the clause that offers a suggestion, if there is one.
func DidYouMean(suggestion string) string {
	if suggestion == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", suggestion)
}

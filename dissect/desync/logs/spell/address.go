package spell

import (
	"regexp"
	"strings"
)

// address matches what tells an object from the others of its process.
var address = regexp.MustCompile(strings.Join([]string{
	`\bat 0x[[:xdigit:]]{6,16}\b`,                                       // Python
	`\b(?:table|function|userdata|thread): (?:0x)?[[:xdigit:]]{8,16}\b`, // Lua
	`\b[A-Z]\w*(?:@[0-9a-f]{6,8}|#-?\d{9,})\b`,                          // Java and Godot
	`(?i:\b0x0*(?:[1-7][[:xdigit:]]{9,10}|c0[[:xdigit:]]{7})[08]\b)`,    // an aligned pointer into a 64-bit heap
}, "|"))

// DifferInAddresses reports whether two texts are the same but for the addresses in them.
func DifferInAddresses(x, y string) bool {
	mayHoldOne := func(text string) bool { return strings.Contains(text, "0x") || strings.ContainsAny(text, "@#:") }
	if !mayHoldOne(x) || !address.MatchString(x) {
		return false
	}
	return agreeInWords(withoutAddresses(x), withoutAddresses(y))
}

// withoutAddresses keeps the name of the type that stands before one.
func withoutAddresses(text string) string {
	return address.ReplaceAllStringFunc(text, func(found string) string {
		return found[:strings.LastIndexAny(found, " @#")+1] + "\x00"
	})
}

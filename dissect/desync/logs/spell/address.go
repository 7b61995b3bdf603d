package spell

import (
	"regexp"
	"strings"
)

// address matches what tells an object from the others of its process.
var address = regexp.MustCompile(strings.Join([]string{
	// Python, Lua, Java and Godot print it beside the type.
	`\bat 0x[[:xdigit:]]{6,16}\b`,
	`\b(?:table|function|userdata|thread): (?:0x)?[[:xdigit:]]{8,16}\b`,
	`\b[A-Z]\w*(?:@[0-9a-f]{6,8}|#-?\d{10,})\b`,
	// A bare pointer lies where 64-bit systems put their heaps.
	`(?i:\b0x0*(?:7f|5[56])[[:xdigit:]]{10}\b)`,
	`(?i:\b0x0*(?:[1-7][[:xdigit:]]{9,10}|c0[[:xdigit:]]{7})[08]\b)`,
}, "|"))

// DifferInAddresses reports whether two texts hold what may be addresses, and are the same but for those.
func DifferInAddresses(x, y string) bool {
	return address.MatchString(x) && agreeInWords(withoutAddresses(x), withoutAddresses(y))
}

// withoutAddresses keeps the name of the type that stands before one.
func withoutAddresses(text string) string {
	return address.ReplaceAllStringFunc(text, func(found string) string {
		return found[:strings.LastIndexAny(found, " @#")+1] + "\x00"
	})
}

var notNull = regexp.MustCompile(`0[xX]0*[[:xdigit:]]*[1-9a-fA-F]`)

// ShareAddress reports whether two logs have both written one address in a field, or
// another number in hex. Two processes would not, so its values are the game's.
func ShareAddress(a, b Habit) bool {
	for text := range a.texts {
		if b.texts[text] && (notNull.MatchString(text) || address.MatchString(text)) {
			return true
		}
	}
	return false
}

package dissect

import (
	"bytes"
	"regexp"
	"strings"
)

const (
	// maxName bounds a name on each side of the end of its root.
	maxName = 24
	// valueWindow is how far past a name its value is looked at.
	valueWindow = 128
)

// MaskedAfterSecret cuts a message after the first name of a secret. Its format
// is not known, so neither is where the secret ends.
func MaskedAfterSecret(data []byte) []byte {
	end := SecretNameEnd(data)
	if end < 0 || end == len(data) {
		return data
	}
	return append(data[:end:end], SecretMask...)
}

// SecretNameEnd searches text or bytes of any format for the first name of a
// secret, and returns where that name ends, or -1. The user in a URL names its password.
func SecretNameEnd[T string | []byte](text T) int {
	user := userEnd(text)
	if user >= 0 {
		text = text[:user]
	}
	if end := nameEnd(text); end >= 0 {
		return end
	}
	return user
}

var userAndPassword = regexp.MustCompile(`^([^\s:/@"]*):[^\s/@"]+@`)

// userEnd returns where the user ends in the first URL that has a password, or -1.
func userEnd[T string | []byte](text T) int {
	const mark, longest = "://", 2 * valueWindow
	for at := 0; ; {
		skipped := indexOf(text[at:], mark)
		if skipped < 0 {
			return -1
		}
		at += skipped + len(mark)
		if found := userAndPassword.FindStringSubmatchIndex(string(text[at:min(len(text), at+longest)])); found != nil {
			return at + found[3]
		}
	}
}

func indexOf[T string | []byte](text T, part string) int {
	if data, isBytes := any(text).([]byte); isBytes {
		return bytes.Index(data, []byte(part))
	}
	return strings.Index(string(text), part)
}

func nameEnd[T string | []byte](text T) int {
	isInKeyOwner := false // where a branch ends is not known
	for root := nextRoot(text, 0); root >= 0; root = nextRoot(text, root) {
		start, end := root, root
		for start > max(0, root-maxName) && isInName(text[start-1]) {
			start--
		}
		for end < min(len(text), root+maxName) && isInName(text[end]) {
			end++
		}
		after := func(at int) string { return string(text[at:min(len(text), at+valueWindow)]) }
		// A binary format has nothing between a name and its value, so the root may be the end.
		if s := SecrecyOf(string(text[start:root])); s == Secret || s == MaybeSecret && end > root && afterLetter.MatchString(after(root)) {
			return root
		}
		name := string(text[start:end])
		secrecy := SecrecyOf(name)
		if isInKeyOwner && isBareKey(name) {
			secrecy = MaybeSecret
		}
		if secrecy == Secret || secrecy == MaybeSecret && startsCredential(after(end)) {
			return end
		}
		isInKeyOwner = isInKeyOwner || OwnsKey(name) && opensBranch.MatchString(after(end))
	}
	return -1
}

func isInName(b byte) bool { return isLetter(b) || b == '_' || b == '-' }

// How a value follows its name: after a sign, as a branch, after a binary
// length or a space, or after a length that reads as a letter.
var (
	afterSign   = regexp.MustCompile(`^\d*\\?["']?[ \t]*(?:[:=>]+[ \t]*\\?(?:["']([^"'\\]*)|([^\s,&<(){}\[\]]+)))`)
	inBranch    = regexp.MustCompile(`^\d*\\?["']?[ \t]*[:=]?[ \t]*(?:[|>][-+]?[\r\n]|[{\[(\r\n](?s:.*?)[\w+/=.,-]{16})`)
	afterLength = regexp.MustCompile(`^[\x00-\x7f]?[\x00-\x1f]{0,4}([\w+/=.-]+)`)
	opensBranch = regexp.MustCompile(`^(?:\.[kK]|(?: \d+)?\\?["'\]]?[ \t]*[:=]?[ \t]*[{\r\n])`)
	afterLetter = regexp.MustCompile(`^[\w+/=.-]{65}`)
)

// startsCredential is [IsCredential] for what follows a name in an unknown format.
func startsCredential(rest string) bool {
	if rest == "" {
		return false
	}
	// These are MessagePack's long texts, bytes and 64-bit numbers.
	if tag := rest[0]; tag >= 0xa0+MinCredential && tag < 0xc0 || strings.IndexByte("\xc4\xc5\xcf\xd9\xda", tag) >= 0 {
		return true
	}
	if inBranch.MatchString(rest) {
		return true
	}
	if found := afterSign.FindStringSubmatch(rest); found != nil {
		// A cookie begins with a name of its own, which may be short.
		return isCredential(found[1]+found[2]) || strings.Contains(found[2], "=")
	}
	if found := afterLength.FindStringSubmatch(rest); found != nil && isCredential(found[1]) {
		// After a space, the next word of a sentence is none.
		return rest[0] != ' ' || strings.ContainsAny(found[1], "0123456789")
	}
	return false
}

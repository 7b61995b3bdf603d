package dissect

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect/value"
)

// SecretMask stands for a secret of any length, wherever one would be shown.
const SecretMask = "********"

const (
	// MinCredential is the length of the shortest text that is taken for a
	// credential. Shorter ones, such as "red" or "X", are a game's pieces.
	MinCredential = 6
	// longCredential is the same for a text within a branch, where the name
	// says less, and for a list of bytes.
	longCredential = 16
)

// StandInView is a View of a message with secrets, which can be passed on without them.
type StandInView interface {
	// StandIn returns the message's bytes with a made-up value in place of each
	// secret, so that it decodes and compares as before. It returns nil if that is not sure.
	StandIn() []byte
}

// Secrecy is what a field's name says of its value.
type Secrecy uint8

// Every protocol and log masks secrets, unless the user asks to see them.
const (
	Public Secrecy = iota
	// MaybeSecret is a name that games give to credentials and to state alike,
	// such as token. The value decides; see [IsCredential].
	MaybeSecret
	Secret
)

// Names are matched by their letters in lower case, so that auth_token,
// authToken and X-Auth-Token are one.
var (
	secretParts = strings.Fields(`password passwd passphrase credential apikey apisecret clientsecret
		authtoken accesstoken refreshtoken sessiontoken apitoken logintoken bearertoken`)
	secretEnds = strings.Fields("authorization authkey sessionkey secretkey authticket sessionticket")
	maybeEnds  = strings.Fields(`token ticket secret secrets cookie cookies auth authentication authcode jwt pwd passcode
		accesskey privatekey licensekey cdkey encryptionkey signingkey sharedkey aeskey hmackey psk
		userpass loginpass serverpass adminpass rconpass`)
	maybeNames = []string{"pass", "bearer"}
	// wrapperEnds add nothing to a name, as in token_string.
	wrapperEnds = strings.Fields("value string str data bytes blob hex header base b") // the last two of Base64
)

// SecrecyOf judges a field's name.
func SecrecyOf(name string) Secrecy {
	if nextRoot(name, 0) < 0 {
		return Public
	}
	letters := make([]byte, 0, 64)
	for i := range len(name) {
		if isLetter(name[i]) {
			letters = append(letters, name[i]|0x20)
		}
	}
	plain := string(letters)
	isEnd := func(end string) bool { return strings.HasSuffix(plain, end) }
	if i := slices.IndexFunc(wrapperEnds, isEnd); i >= 0 {
		plain = strings.TrimSuffix(plain, wrapperEnds[i])
	}
	switch {
	case slices.ContainsFunc(secretParts, func(part string) bool { return strings.Contains(plain, part) }), slices.ContainsFunc(secretEnds, isEnd):
		return Secret
	case slices.ContainsFunc(maybeEnds, isEnd), slices.Contains(maybeNames, plain):
		return MaybeSecret
	}
	return Public
}

// SecrecyWithin judges a member's name, which may need that of its branch, as in session.key.
func SecrecyWithin(branch, member string) Secrecy {
	if isBareKey(member) && OwnsKey(branch) {
		return MaybeSecret
	}
	return SecrecyOf(member)
}

// OwnsKey reports whether the key within a branch of this name may be a secret.
func OwnsKey(branch string) bool {
	return nextRoot(branch, 0) >= 0 && SecrecyOf(branch+"key") != Public
}

func isBareKey(name string) bool { return strings.EqualFold(name, "key") }

func isCredentialKey(item value.Value) bool { return isBareKey(item.Name) && IsCredential(&item) }

// IsSecretName reports whether all at and below a name is secret, whatever it is.
func IsSecretName(name string) bool { return SecrecyOf(name) == Secret }

// Hides reports whether a value under such a name is masked.
func (s Secrecy) Hides(v *value.Value) bool {
	return s == Secret || s == MaybeSecret && IsCredential(v)
}

// NamesOwnSecret reports whether a value holds a secret together with its name: a
// text such as a URL with a token, a pair such as ["Authorization", "Basic YTpi"], or a session with a key.
func NamesOwnSecret(v *value.Value) bool {
	switch {
	case v.Kind == value.String:
		end := SecretNameEnd(v.Text)
		return end >= 0 && end < len(v.Text) && (!isInName(v.Text[end]) || len(v.Text)-end >= longCredential)
	case v.Kind == value.List && len(v.Items) == 2:
		return SecrecyAsLabel(v.Items[0]).hidesLabelled(&v.Items[1])
	case v.Kind == value.Map && OwnsKey(v.Name) && slices.ContainsFunc(v.Items, isCredentialKey):
		return true
	case v.Kind != value.Map || !slices.ContainsFunc(v.Items, func(item value.Value) bool { return IsValueName(item.Name) }):
		return false
	}
	var secrecy Secrecy
	for _, label := range v.Items {
		if !IsValueName(label.Name) {
			secrecy = max(secrecy, SecrecyAsLabel(label))
		}
	}
	return slices.ContainsFunc(v.Items, func(item value.Value) bool { return IsValueName(item.Name) && secrecy.hidesLabelled(&item) })
}

// hidesLabelled asks more than Hides, since a game's moves may be named pass or token.
func (s Secrecy) hidesLabelled(v *value.Value) bool {
	return s == Secret || s == MaybeSecret && len(v.Text) >= longCredential && !words.MatchString(v.Text)
}

// SecrecyAsLabel judges a value that may be the name of another.
func SecrecyAsLabel(v value.Value) Secrecy {
	if v.Kind != value.String || strings.ContainsAny(v.Text, " =") {
		return Public
	}
	return SecrecyOf(v.Text)
}

// IsValueName reports whether a name is value, val, v, new_value or the like, which a label explains.
func IsValueName(name string) bool {
	endsIn := func(end string) bool {
		return len(name) >= len(end) && strings.EqualFold(name[len(name)-len(end):], end)
	}
	return endsIn("value") || endsIn("_val") || endsIn(" val") || strings.EqualFold(name, "val") || strings.EqualFold(name, "v")
}

// IsCredential reports whether a value is large enough to be a credential: a
// text of [MinCredential] bytes, an integer of over 32 bits, a long list of numbers, or a
// branch that holds one by [IsNestedCredential].
func IsCredential(v *value.Value) bool {
	if !v.IsBranch() {
		return isCredential(v.Text)
	}
	return IsByteList(v) || slices.ContainsFunc(v.Items, func(item value.Value) bool { return IsNestedCredential(v.Name, &item) })
}

// IsByteList reports whether a value may be the bytes of a credential.
func IsByteList(v *value.Value) bool {
	return v.Kind == value.List && len(v.Items) >= longCredential && v.Items[0].Kind == value.Number
}

// IsNestedCredential judges an item of a branch whose name is [MaybeSecret]. It
// goes by both names, as in auth.key, or else must be long and more than words.
func IsNestedCredential(branch string, item *value.Value) bool {
	if item.Name != "" && SecrecyOf(branch+item.Name).Hides(item) {
		return true
	}
	return IsCredential(item) && (item.IsBranch() || len(item.Text) >= longCredential && !words.MatchString(item.Text))
}

var words = regexp.MustCompile(`^\pL\p{Ll}*(?:[ _-]\pL\p{Ll}*)+$`)

func isCredential(text string) bool {
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return math.Abs(number) > math.MaxUint32 && !strings.ContainsAny(text, ".eE")
	}
	return len(text) >= MinCredential
}

func isLetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }

// roots are the words of which each name above holds one, the longer first, and
// the two that are no secret themselves but own a key.
var roots = strings.Fields("password passwd passphrase pass token ticket secret cookie authorization auth credential key jwt pwd psk bearer session api")

// startsRoot holds the first three letters of the roots, as five bits each, so
// that a long text is passed over quickly.
var startsRoot = func() (set [1 << 15]bool) {
	for _, root := range roots {
		set[int(root[0]&31)<<10|int(root[1]&31)<<5|int(root[2]&31)] = true
	}
	return set
}()

// nextRoot returns the end of the first root from an offset on, or -1.
func nextRoot[T string | []byte](text T, from int) int {
	var window uint16
	for i := from; i < len(text); i++ {
		window = (window<<5 | uint16(text[i]&31)) & (1<<15 - 1)
		if !startsRoot[window] {
			continue
		}
		start := i - 2
		for _, root := range roots {
			end := start + len(root)
			if end <= len(text) && text[start]|0x20 == root[0] && strings.EqualFold(string(text[start:end]), root) {
				return end
			}
		}
	}
	return -1
}

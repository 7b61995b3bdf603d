package dissect

import "strings"

// SecretMask stands for a secret of any length, wherever one would be shown.
const SecretMask = "********"

// IsSecretName reports whether a field of this name is a secret: the name holds
// "password" or "passwd", in any letter case. Every protocol and log masks the
// values at and below such a name, unless the user asks to see secrets.
func IsSecretName(name string) bool {
	for i := range len(name) - len("passwd") + 1 {
		if name[i]|0x20 == 'p' && (hasPrefixFold(name[i:], "password") || hasPrefixFold(name[i:], "passwd")) {
			return true
		}
	}
	return false
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

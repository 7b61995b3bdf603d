package dissect

import "bytes"

// MaskedAfterSecret cuts a message after the first name of a secret. Its format
// is not known, so neither is where the secret ends.
func MaskedAfterSecret(data []byte) []byte {
	// Every such name has "passw" in it, and its last letter is the rarest.
	const before, after = len("pass"), len("word")
	end := len(data)
	for _, letter := range []byte("wW") {
		for at := before; at < end; at++ {
			skip := bytes.IndexByte(data[at:end], letter)
			if at += skip; skip < 0 {
				break
			}
			if last := min(at+after, len(data)); data[at-1]|0x20 == 's' && IsSecretName(string(data[at-before:last])) {
				end = at + bytes.IndexAny(data[at:last], "dD") + 1
			}
		}
	}
	if end == len(data) {
		return data
	}
	return append(data[:end:end], SecretMask...)
}

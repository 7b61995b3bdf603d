package dissect

import (
	"bytes"
	"testing"
)

func TestEveryByteIsJudgedAtEveryPlace(t *testing.T) {
	for _, around := range []byte(" a~") {
		for at := range 19 {
			for b := range 256 {
				text := bytes.Repeat([]byte{around}, 19)
				text[at] = byte(b)
				if want := ' ' <= b && b <= '~'; isPlainASCII(text) != want || isPlainASCII(string(text)) != want {
					t.Fatalf("%q is plain: want %t", text, want)
				}
			}
		}
	}
}

package dissect

import (
	"slices"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/dissect/value"
)

func TestSecretNames(t *testing.T) {
	for want, names := range map[Secrecy][]string{
		Secret:      slices.Concat(secretParts, secretEnds, strings.Fields("PASSWD lobbyPassword2 auth_token accessToken X-Api-Key Authorization client_secret api_key_prod access_token_b64 credentials_json")),
		MaybeSecret: slices.Concat(maybeEnds, maybeNames, strings.Fields("Token steamTicket Set-Cookie reconnect_token token_string token_b64 keyPsk")),
		Public:      strings.Fields("passwor passengers compass tokens tokens_left token_id secrets_found authority auth_tick flag_bearer key packet credits"),
	} {
		for _, name := range names {
			if got := SecrecyOf(name); got != want {
				t.Errorf("SecrecyOf(%q) = %v, want %v", name, got, want)
			}
		}
	}
}

// Each text is cut at its bar, or else kept whole.
func TestSecretsInAnyFormat(t *testing.T) {
	for _, text := range []string{
		`{"n":1,"password|":"a"}`, "\x08password|hunter", `{"token|": "k3Jd9x"}`, `{"accessToken|":"a"}`, `{\"token|\":\"k3Jd9x\"}`,
		"GET /?room=1&ticket|=k3Jd9x&v=2", "Cookie|: id=7", "Authorization|: Basic YTpi", "AUTH| k3Jd9x", "<secret|>opensesame</secret>",
		"\x81\xa5token|\xa6k3Jd9x", "\x81\xa6ticket|\xc4\x08\x00\x01", "\x05token|\x06\x00k3Jd9x", `"token|":12345678901234567`,
		`"auth|":{"user":"bo","key":"k3Jd9xk3Jd9xk3Jd9x"}`, `"ticket|":[20,0,0,0,113,7,99,201]`,
		"\x05token|P" + strings.Repeat("k3Jd", 20),
		`{"token":7,"position":1234567}`, `{"token":"red","tokens_left":"eleven"}`, "\x82\xa5token\x03\xa8position\x01", `{"auth":{"x":1,"y":2}}`,
		`{"url":"wss://bob|:k3Jd9x@example.com/?token=k3Jd9x"}`, "token|=k3Jd9x redis://:a@b", "wss://example.com:443/a@b",
		`{"session":{"n":1,"key|":"k3Jd9x"}}`, "api.key|=k3Jd9x", "[API]\nKey| = k3Jd9x", `{"session":7,"key":"ArrowUp"}`, `{"session":{"key":3}}`,
		"token=123456.5 name=somebody", "the token returns to start", "found a secret passage", "packet: abcdef12", "password",
	} {
		want, _, isCut := strings.Cut(text, "|")
		if isCut {
			want += SecretMask
		}
		if got := string(MaskedAfterSecret([]byte(strings.Replace(text, "|", "", 1)))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestValuesThatNameTheirOwnSecret(t *testing.T) {
	for text, want := range map[string]bool{
		`"wss://h/j?token=k3Jd9x"`: true, `"wss://bob:a@h/"`: true, `"{\"password\":\"a\"}"`: true, `["Authorization","Bearer a"]`: true, `{"name":"password","value":"a"}`: true,
		`{"name":"token","old_value":"","new_value":"k3Jd9xk3Jd9xk3Jd9x"}`: true, `{"action":"pass","value":"north_1"}`: false, `{"value":"password"}`: false,
		`"password"`: false, `"passwords"`: false, `"wss://h/j?room=1"`: false, `["token",3]`: false, `{"type":"token","value":3}`: false, `{"type":"password_changed","at":7}`: false,
	} {
		v, err := value.ReadPrinted(text)
		if err != nil || NamesOwnSecret(&v) != want {
			t.Errorf("%s: want %v (%v)", text, want, err)
		}
	}
}

func FuzzMaskedAfterSecret(f *testing.F) {
	f.Add(`{"token": "k3Jd9x"}`)
	f.Fuzz(func(t *testing.T, before string) {
		if got := MaskedAfterSecret([]byte(before + " passwd=\xff\xfe\xfd")); strings.HasSuffix(string(got), "\xfd") {
			t.Errorf("%q is kept", got)
		}
	})
}

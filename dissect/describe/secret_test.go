package describe_test

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/dissect"
)

func TestSecretsAreMaskedEverywhere(t *testing.T) {
	const secret = "hunter22"
	spellings := []string{secret, hex.EncodeToString([]byte(secret)), "7527043798416896562", "104 117 110"}
	for _, c := range []struct{ layout, packet string }{
		{"fields: {n: u8, password: text}\nsetup: [password]", "\x01" + secret},
		{"fields: {n: u8, key: {type: bytes, secret: true}}\ninput: {tick: n, value: [n, key]}", "\x01" + secret},
		{"fields: {Passwd: u64, copy: {value: Passwd}}\nsetup: [copy]", secret},
		{"fields: {login: {secret: true, fields: {key: 'u8[8]'}}}\nsetup: [login.key]", secret},
		{"fields: {n: u8, all: {repeat: 1, fields: {password: text}}}\ninput: {tick: n, value: [all]}", "\x01" + secret},
		{"fields: {password: {type: 'text[8]', is: opensesa}}", secret},
		{"fields: {password: u64, more: u8}", secret},
		{"fields: {password: text, n: {value: 1}}\ninput: {player: password, tick: n, value: n}", secret},
		{"fields: {n: u8, password: text}\nplayer_name: {player: n, value: password}\nsetup: [password]", "\x01" + secret},
		{"packet_header: {n: u8}\nrepeat: rest\nfields: {password: {type: text, size: u8}}", "\x01\x01a\x09" + secret},
		{"fields: {n: u8, password: text}\nsummary: '{n} {password}'", "\x01" + secret},
		{"encoding: json", `{"name": "password", "value": "` + secret + `"}`},
		{"encoding: json\nsetup: [url]\nsummary: '{url}'", `{"url": "wss://h/?token=` + secret + `"}`},
		{"encoding: json\nsetup: [login]", `{"login": {"user": "bo", "Password": "` + secret + `"}}`},
		{"encoding: json\nsetup: [password.now]\nsummary: '{password.now} {$}'", `{"password": {"now": "` + secret + `"}}`},
		{"encoding: msgpack\nsecret: [key]\ninput: {tick: 1, value: [all]}", "\x81\xa3all\x91\x81\xa3key\xa8" + secret},
		{"fields: {body: {type: protobuf, secret: [2]}}", "\x12\x09" + secret + "!"},
		{"fields: {n: u8, token: bytes}\nsetup: [token]", "\x01" + secret},
		{"fields: {ticket: u64}\nsetup: [ticket]", secret},
		{"fields: {Cookie: 'u8[8]'}", secret},
		{"fields: {auth: {fields: {n: u8, data: text}}}", "\x01" + secret},
		{"encoding: json\nsetup: [token]\nsummary: '{token} {$}'", `{"token": "` + secret + `"}`},
		{"encoding: json\ninput: {player: secret, tick: 1, value: [secret]}\nplayer_name: {player: 1, value: secret}", `{"secret": "` + secret + `"}`},
		{"encoding: json\nsetup: [auth.key]\nsummary: '{auth.key}'", `{"auth": {"key": "` + secret + secret + `"}}`},
		{"encoding: json\nsetup: [session.key]\nsummary: '{session.key} {$}'", `{"session": {"n": 1, "key": "` + secret + `"}}`},
		{"encoding: msgpack", "\x81\xa3api\x81\xa3key\xa8" + secret},
		{"messages: {login: {fields: {password: 'text[7]'}}, other: {fields: {rest: bytes}}}", secret},
	} {
		p := parse(t, "protocol: game\n"+c.layout)
		for _, shows := range []bool{false, true} {
			flow := openWith(t, p, dissect.Config{ShowSecrets: shows})
			lines := flow.send(dissect.Packet{Data: []byte(c.packet)})
			all := fmt.Sprintf("%q %v %v %s", lines, flow.fields, flow.parts, flow.data)
			isShown := slices.ContainsFunc(spellings, func(s string) bool { return strings.Contains(all, s) })
			if isShown != shows || !p.Info().Secrets {
				t.Errorf("%s\nwith ShowSecrets %v: %s", c.layout, shows, all)
			}
		}
	}
}

func TestMaskedSecretsStillDiffer(t *testing.T) {
	flow := open(t, parse(t, "protocol: game\nfields: {password: {type: text, size: u8}, has_password: {type: bool, secret: false}}\nsetup: [password]"))
	got := flow.send(dissect.Packet{Data: []byte("\x02ab\x01")})
	if want := []string{"message: password=******** has_password=true", "= setup password: ********"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	first := flow.parts
	if flow.send(dissect.Packet{Data: []byte("\x02ac\x01")}); slices.Equal(first, flow.parts) {
		t.Errorf("two passwords both read %v", first)
	}
}

func TestStateWithASecretsWordInItsNameIsShown(t *testing.T) {
	for layout, packet := range map[string]string{
		"fields: {token: u32, tokens_left: u64, secret: bool, ticket: 'text[3]'}\nsetup: [token]": "\x00\x00\x00\x07" + "12345678\x01red",
		"encoding: json\nsetup: [token, auth]\ninput: {player: token, tick: 1, value: [ticket]}":  `{"token": 7, "tokens_left": 12345678901, "auth": {"x": 1.5}, "ticket": "red"}`,
	} {
		flow := open(t, parse(t, "protocol: game\n"+layout))
		all := fmt.Sprint(flow.send(dissect.Packet{Data: []byte(packet)}), flow.fields, flow.parts)
		if strings.Contains(all, "**") || !strings.Contains(all, "token=7") {
			t.Errorf("%s\n%s", layout, all)
		}
	}
}

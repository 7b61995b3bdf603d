package ticklog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/value"
)

// credential matches what else a game's log may hold of an account. A token or a
// secret alone may as well be a piece of the game.
var credential = regexp.MustCompile(`^auth$|"auth"|\bauth[:=]|credential|api[_ -]?(?:key|secret)|client[_ -]?secret|(?:auth|session|access|refresh|bearer|api|login)[_ .-]?token`)

// namesSecret reports whether a text holds the name of a password or another credential.
func namesSecret(text string) bool {
	if dissect.IsSecretName(text) {
		return true
	}
	const around = 16 // bytes, so that the expression never runs over a whole dump
	lower := strings.ToLower(text)
	for _, word := range [...]string{"auth", "cred", "api", "secret", "token"} {
		for at, i := 0, strings.Index(lower, word); i >= 0; i = strings.Index(lower[at:], word) {
			if at += i + len(word); credential.MatchString(lower[max(0, at-len(word)-around):min(len(lower), at+around)]) {
				return true
			}
		}
	}
	return false
}

// masked returns a String that shows the mask, and still differs from another
// where the secrets do.
func masked(v value.Value, shown string) value.Value {
	return value.Value{Kind: value.String, Name: v.Name, Text: shown, Start: v.Start, Items: []value.Value{value.OfUint(v.Hash())}}
}

// conceal masks the values at and below a secret's name, and what follows such
// a name within a text.
func conceal(values []value.Value) {
	concealLabelled(values)
	for i := range values {
		v := &values[i]
		text := concealLine(v.Text)
		switch {
		case namesSecret(v.Name) && v.Exists():
			*v = masked(*v, dissect.SecretMask).Named(concealLine(v.Name))
		case text != v.Text && !v.IsBranch():
			*v = masked(*v, text)
		default:
			v.Text = text
			conceal(v.Items)
		}
	}
}

// concealLabelled masks a secret whose name is itself a value: the "value" of a
// row such as {name: sv_password, value: x}, or the next item of a list.
func concealLabelled(values []value.Value) {
	if !slices.ContainsFunc(values, isSecretLabel) {
		return
	}
	for i, v := range slices.Backward(values) {
		isNextItem := v.Name == "" && i > 0 && isSecretLabel(values[i-1])
		if isNextItem || valueName.MatchString(v.Name) && v.Exists() {
			values[i] = masked(v, dissect.SecretMask)
		}
	}
}

func isSecretLabel(v value.Value) bool {
	return v.Kind == value.String && namesSecret(v.Text) && !strings.ContainsAny(v.Text, " =")
}

// valueName matches value, val, v, new_value and the like.
var valueName = regexp.MustCompile(`(?i)^v$|(^|[_ ])val$|value$`)

var wordAndSign = regexp.MustCompile(`\w+\W+`)

// concealLine masks all that follows a secret's name.
func concealLine(text string) string {
	if !namesSecret(text) {
		return text
	}
	for _, word := range wordAndSign.FindAllStringIndex(text, -1) {
		if word[1] < len(text) && namesSecret(text[word[0]:word[1]]) {
			return text[:word[1]] + dissect.SecretMask
		}
	}
	return text
}

package ticklog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/value"
)

// masked returns a String that shows the mask, and still differs from another
// where the secrets do.
func masked(v value.Value, shown string) value.Value {
	return value.Value{Kind: value.String, Name: v.Name, Text: shown, Start: v.Start, Items: []value.Value{value.OfUint(v.Hash())}}
}

// conceal masks a record's secrets. Its checksums, keys and player stay, since
// the verdict rests on them.
func (r *Record) conceal() {
	for _, values := range [][]value.Value{r.Fields, r.Inputs, r.Notes} {
		concealLabelled(values, r.Keys)
		conceal(values)
	}
}

// conceal masks the values at and below a secret's name, and what follows such
// a name within a text.
func conceal(values []value.Value) {
	concealLabelled(values, values)
	for i := range values {
		v := &values[i]
		if text := v.Folded(); text != "" {
			if dissect.SecrecyOf(v.Name) == dissect.Public && dissect.SecretNameEnd(text) < 0 {
				continue
			}
			*v = v.Unfold()
		}
		if v.Exists() && dissect.SecrecyOf(v.Name).Hides(v) {
			maskLeaves(v)
		}
		name, text := concealLine(v.Name), concealLine(v.Text)
		switch whole := value.OfString(v.Name + v.Text); {
		case v.IsBranch():
			conceal(v.Items)
			if name != v.Name || text != v.Text {
				v.Items = append(v.Items, masked(whole, dissect.SecretMask).Named(dissect.SecretMask))
			}
			v.Name, v.Text = name, text
		case name != v.Name:
			whole.Start, whole.Items = v.Start, v.Items
			*v = masked(whole, dissect.SecretMask).Named(name)
		case text != v.Text:
			*v = masked(*v, text)
		}
	}
}

// maskLeaves keeps a branch's shape, so that each of its fields is still judged by itself.
func maskLeaves(v *value.Value) {
	if !v.IsBranch() {
		*v = masked(*v, dissect.SecretMask)
		return
	}
	*v = v.Unfold()
	if IsHeading(*v) && v.Text != "" {
		v.Items, v.Text = append(v.Items, value.OfString(v.Text).Named(v.Name)), dissect.SecretMask
	}
	for i := range v.Items {
		maskLeaves(&v.Items[i])
	}
}

// concealLabelled masks a secret whose name is itself a value: the "value" of a
// row such as {name: sv_password, value: x}, or the next item of a list.
func concealLabelled(values, labels []value.Value) {
	var secrecy dissect.Secrecy
	for _, label := range labels {
		secrecy = max(secrecy, secrecyAsLabel(label))
	}
	if secrecy == dissect.Public {
		return
	}
	for i, v := range slices.Backward(values) {
		isNextItem := v.Name == "" && i > 0 && secrecyAsLabel(values[i-1]).Hides(&v)
		if isNextItem || valueName.MatchString(v.Name) && v.Exists() && secrecy.Hides(&v) {
			maskLeaves(&values[i])
		}
	}
}

func secrecyAsLabel(v value.Value) dissect.Secrecy {
	if v.Kind != value.String || strings.ContainsAny(v.Text, " =") {
		return dissect.Public
	}
	return dissect.SecrecyOf(v.Text)
}

// valueName matches value, val, v, new_value and the like.
var valueName = regexp.MustCompile(`(?i)^v$|(^|[_ ])val$|value$`)

var restOfName = regexp.MustCompile(`^\w*\W+`)

// concealLine masks all that follows a secret's name.
func concealLine(text string) string {
	end := dissect.SecretNameEnd(text)
	if end < 0 {
		return text
	}
	sign := len(restOfName.FindString(text[end:]))
	if sign == 0 || end+sign == len(text) {
		return text
	}
	return text[:end+sign] + dissect.SecretMask
}

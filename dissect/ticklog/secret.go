package ticklog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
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
		conceal("", values)
	}
}

// conceal masks the values at and below a secret's name, and what follows such
// a name within a text.
func conceal(branch string, values []value.Value) {
	concealLabelled(values, values)
	for i := range values {
		v := &values[i]
		secrecy := dissect.SecrecyWithin(branch, v.Name)
		if text := v.Folded(); text != "" {
			if secrecy == dissect.Public && !dissect.OwnsKey(v.Name) && dissect.SecretNameEnd(text) < 0 {
				continue
			}
			*v = v.Unfold()
		}
		if v.Exists() {
			mask(v, secrecy)
		}
		name, text := concealLine(v.Name), concealLine(v.Text)
		switch whole := value.OfString(v.Name + v.Text); {
		case v.IsBranch():
			conceal(cmp.Or(v.Name, v.Text), v.Items)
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

// mask hides a value as its name asks. A branch keeps its shape, so that each of
// its fields is still judged by itself. If it may be the game's, only its credentials go.
func mask(v *value.Value, secrecy dissect.Secrecy) {
	if secrecy == dissect.MaybeSecret && IsHeading(*v) && v.Text != "" && strings.Trim(v.Text, "|>+-") == "" { // YAML's lines of one text
		secrecy = dissect.Secret
	}
	if !secrecy.Hides(v) || secrecy == dissect.MaybeSecret && mayBeCount(v) {
		return
	}
	if !v.IsBranch() || dissect.IsByteList(v) {
		*v = masked(*v, dissect.SecretMask)
		return
	}
	*v = v.Unfold()
	if IsHeading(*v) && v.Text != "" {
		v.Items, v.Text = append(v.Items, value.OfString(v.Text).Named(v.Name)), dissect.SecretMask
	}
	for i := range v.Items {
		item := &v.Items[i]
		if secrecy == dissect.Secret || dissect.IsNestedCredential(v.Name, item) {
			mask(item, max(secrecy, dissect.SecrecyOf(v.Name+item.Name)))
		}
		if key := value.OfString(item.Name); dissect.IsNestedCredential("", &key) { // some of its hash lets the peers' items pair up
			item.Name = fmt.Sprintf("%s%08x", dissect.SecretMask, uint32(key.Hash()))
		}
	}
}

// mayBeCount reports whether a value is a number with fewer digits than a random
// one of 64 bits. Masked, it would differ from the same number in another spelling.
func mayBeCount(v *value.Value) bool {
	const randomDigits = 16
	_, err := strconv.ParseInt(v.Text, 10, 64)
	return err == nil && len(v.Text) < randomDigits
}

// concealLabelled masks a secret whose name is itself a value: the "value" of a
// row such as {name: sv_password, value: x}, or the next item of a list.
func concealLabelled(values, labels []value.Value) {
	var secrecy dissect.Secrecy
	for _, label := range labels {
		secrecy = max(secrecy, dissect.SecrecyAsLabel(label))
	}
	if secrecy == dissect.Public {
		return
	}
	for i, v := range slices.Backward(values) {
		if i > 0 && (v.Name == "" || values[i-1].Name == "key" && (v.Name == "string" || v.Name == "data")) { // the latter in a property list
			mask(&values[i], dissect.SecrecyAsLabel(values[i-1]))
		} else if dissect.IsValueName(v.Name) && v.Exists() {
			mask(&values[i], secrecy)
		}
	}
}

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

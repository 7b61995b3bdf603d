package run

import (
	"bytes"
	"hash/maphash"
	"strconv"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// secretKey makes digests of secrets that tell them apart within one run, and
// from which nobody can guess them.
var secretKey = maphash.MakeSeed()

// span is a range of bytes.
type span struct{ start, end int }

// secretSpan is where a secret lies.
type secretSpan struct {
	span
	// content is the part without lengths and quotes, if other bytes may stand there.
	content span
}

// hide notes that some bits of the packet hold a secret, or may.
func (m *machine) hide(start, end int, content span) {
	if m.hidesSecrets {
		m.secrets = append(m.secrets, secretSpan{span{start / 8, (end + 7) / 8}, content})
	}
}

// contentOf locates the value of a field that has just been read from a bit on.
func (m *machine) contentOf(f *Field, start int) span {
	switch d := m.slots[f.Slot].datum; {
	case f.Allowed != nil:
	case f.Form == TextForm || f.Form == BytesForm:
		return span{int(d.bits >> 32), int(uint32(d.bits))}
	case f.Form == NumberForm && f.Members == nil && start%8 == 0 && m.position == start+f.Width:
		return span{start / 8, m.position / 8}
	}
	return span{}
}

// secret reads a secret field, and tells a tracer only where it lies.
func (m *machine) secret(f *Field) bool {
	tracer, start := m.tracer, m.position
	m.tracer, m.hidesSecrets = nil, false
	ok := m.field(f)
	m.tracer, m.hidesSecrets = tracer, true
	if !ok || !m.isPresent(f) {
		return ok
	}
	m.hide(start, m.position, m.contentOf(f, start))
	if tracer != nil {
		tracer.secret(m, f)
	}
	return true
}

// conceal masks the secrets in a message whose Data is so far into the packet.
// Its view keeps the true bytes, since a secret may bear on the layout.
func (m *machine) conceal(message *dissect.Message, offset int) {
	var own *view
	for _, s := range m.secrets {
		start, end := max(s.start-offset, 0), min(s.end-offset, len(message.Data))
		if start >= end {
			continue
		}
		if own == nil {
			own = &view{Protocol: m.Protocol, hidesSecrets: true, original: bytes.Clone(message.Data)}
			m.masked = append(m.masked[:0], message.Data...)
			message.Data, message.View = m.masked, own
		}
		own.contents = append(own.contents, span{s.content.start - offset, s.content.end - offset})
		for i := start; i < end; i++ {
			m.masked[i] = dissect.SecretMask[0]
		}
	}
}

// StandIn implements dissect.StandInView. Equal secrets get equal letters, so
// that one which tells players or matches apart still does.
func (v *view) StandIn() []byte {
	if v.NeedsSecrets {
		return nil
	}
	data := bytes.Clone(v.original)
	for _, s := range v.contents {
		if s.end-s.start < dissect.MinCredential {
			return nil
		}
		secret := data[s.start:s.end]
		if len(bytes.Trim(secret, "\x00")) == 0 { // it stands for none
			continue
		}
		seed := maphash.Bytes(secretKey, secret)
		for i := range secret {
			secret[i] = 'a' + byte(maphash.Comparable(secretKey, seed+uint64(i))%26)
		}
	}
	return data
}

// show writes a field's value for an alert.
func (m *machine) show(f *Field, v expr.Value) string {
	if f.IsSecret && m.hidesSecrets {
		return dissect.SecretMask
	}
	return string(f.AppendValue(nil, v))
}

// digest stands for a secret where two must be told apart.
func digest(v expr.Value) uint64 {
	return maphash.Bytes(secretKey, v.Data) ^ maphash.Comparable(secretKey, v.Bits)
}

// maskedText writes a secret so that two which differ read differently.
func maskedText(v expr.Value) string {
	return dissect.SecretMask + "#" + strconv.FormatUint(digest(v)>>16, 36)
}

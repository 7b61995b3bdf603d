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

// hide notes that some bits of the packet hold a secret, or may.
func (m *machine) hide(start, end int) {
	if m.hidesSecrets {
		m.secrets = append(m.secrets, span{start / 8, (end + 7) / 8})
	}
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
	m.hide(start, m.position)
	if tracer != nil {
		tracer.secret(m, f)
	}
	return true
}

// conceal masks the secrets in a message whose Data is so far into the packet.
// Its view keeps the true bytes, since a secret may bear on the layout.
func (m *machine) conceal(message *dissect.Message, offset int) {
	var original []byte
	for _, s := range m.secrets {
		start, end := max(s.start-offset, 0), min(s.end-offset, len(message.Data))
		if start >= end {
			continue
		}
		if original == nil {
			original = bytes.Clone(message.Data)
			m.masked = append(m.masked[:0], original...)
			message.Data, message.View = m.masked, &view{Protocol: m.Protocol, hidesSecrets: true, original: original}
		}
		for i := start; i < end; i++ {
			m.masked[i] = dissect.SecretMask[0]
		}
	}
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

package codec

import "github.com/tickshark/tickshark/dissect"

// isSecret reports whether the value being read is masked. Under a name such as
// token, that is known only once it has been added.
func (p *parser) isSecret() bool { return p.item.secrecy == dissect.Secret }

// conceal overwrites the bytes of a secret with ones that parse alike, so that
// the message keeps its layout. Masked messages are shared between goroutines,
// so it writes only what differs.
func (p *parser) conceal(raw []byte, with byte) {
	if !p.isSecret() {
		return
	}
	for i := range raw {
		if raw[i] != with {
			raw[i] = with
		}
	}
}

// concealDigits leaves a number of over 32 bits one, so that it is masked again.
func (p *parser) concealDigits(raw []byte) {
	const digits = len("4294967296")
	zeros := max(0, len(raw)-digits)
	p.conceal(raw[:zeros], '0')
	p.conceal(raw[zeros:], '8')
}

// concealVarints is concealDigits for varints, which keep their lengths.
func (p *parser) concealVarints(raw []byte) {
	const byteOfBit32, bit32 = 4, 0x10
	for i := range raw {
		with := raw[i] & 0x80
		if i == byteOfBit32 && raw[0]&raw[1]&raw[2]&raw[3]&0x80 != 0 {
			with |= bit32
		}
		p.conceal(raw[i:i+1], with)
	}
}

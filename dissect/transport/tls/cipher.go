package tls

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"hash"
	"slices"

	"golang.org/x/crypto/chacha20poly1305"
)

const (
	tls12 = 0x0303
	tls13 = 0x0304

	nonceSize = 12
	// In TLS 1.2, GCM's nonce is a fixed part and a part that starts the record.
	explicitSize = 8
)

// suite is what the record layer needs of a cipher suite.
type suite struct {
	name     string
	keySize  int
	hash     func() hash.Hash
	isChaCha bool
}

var (
	aes128   = &suite{name: "AES-128-GCM", keySize: 16, hash: sha256.New}
	aes256   = &suite{name: "AES-256-GCM", keySize: 32, hash: sha512.New384}
	chaCha20 = &suite{name: "ChaCha20-Poly1305", keySize: 32, hash: sha256.New, isChaCha: true}
)

// suiteOf returns nil for a suite that cannot be read.
func suiteOf(id uint16) *suite {
	switch id {
	case 0x1301, 0x009c, 0x009e, 0x00a2, 0x00a8, 0x00aa, 0xc02b, 0xc02d, 0xc02f, 0xc031, 0xd001:
		return aes128
	case 0x1302, 0x009d, 0x009f, 0x00a3, 0x00a9, 0x00ab, 0xc02c, 0xc02e, 0xc030, 0xc032, 0xd002:
		return aes256
	case 0x1303, 0xcca8, 0xcca9, 0xccaa, 0xccab, 0xccac, 0xccad:
		return chaCha20
	}
	return nil
}

// aead cannot fail, since the key has the suite's size.
func (s *suite) aead(key []byte) (aead cipher.AEAD) {
	if s.isChaCha {
		aead, _ = chacha20poly1305.New(key)
		return aead
	}
	block, _ := aes.NewCipher(key)
	aead, _ = cipher.NewGCM(block)
	return aead
}

// key opens the records of one direction.
type key struct {
	suite  *suite
	aead   cipher.AEAD
	iv     []byte
	secret []byte // in TLS 1.3; nil in 1.2
	next   uint64 // the number of the record that is due
	lines  string // of the key log, unless it is an update of another key

	nonce [nonceSize]byte
	extra [13]byte
}

// expandLabel is HKDF-Expand-Label of RFC 8446, with no context.
func (s *suite) expandLabel(secret []byte, label string, size int) []byte {
	label = "tls13 " + label
	info := slices.Concat([]byte{0, byte(size), byte(len(label))}, []byte(label), []byte{0})
	out, _ := hkdf.Expand(s.hash, secret, string(info), size) // it fails only for a huge size
	return out
}

func (s *suite) key13(secret []byte) *key {
	return &key{suite: s, secret: secret, aead: s.aead(s.expandLabel(secret, "key", s.keySize)), iv: s.expandLabel(secret, "iv", nonceSize)}
}

// updated returns the key that follows a KeyUpdate.
func (k *key) updated() *key {
	return k.suite.key13(k.suite.expandLabel(k.secret, "traffic upd", len(k.secret)))
}

// key12 cuts one side's key from the key block of RFC 5246.
func (s *suite) key12(master, clientRandom, serverRandom []byte, isClient bool) *key {
	ivSize := nonceSize - explicitSize
	if s.isChaCha {
		ivSize = nonceSize
	}
	sum := func(data []byte) []byte {
		mac := hmac.New(s.hash, master)
		mac.Write(data)
		return mac.Sum(nil)
	}
	seed := slices.Concat([]byte("key expansion"), serverRandom, clientRandom)
	var block []byte
	for a := sum(seed); len(block) < 2*(s.keySize+ivSize); a = sum(a) {
		block = append(block, sum(slices.Concat(a, seed))...)
	}
	keys, ivs := block[:2*s.keySize], block[2*s.keySize:]
	if !isClient {
		keys, ivs = keys[s.keySize:], ivs[ivSize:]
	}
	return &key{suite: s, aead: s.aead(keys[:s.keySize]), iv: ivs[:ivSize]}
}

// open decrypts a record, taking it to have this number, and appends its content to plain.
func (k *key) open(plain, record []byte, number uint64) (kind uint8, content []byte, ok bool) {
	body, extra := record[headerSize:], record[:headerSize]
	copy(k.nonce[:], k.iv)
	counter := k.nonce[nonceSize-explicitSize:]
	if len(k.iv) == nonceSize {
		binary.BigEndian.PutUint64(counter, binary.BigEndian.Uint64(counter)^number)
	} else {
		body = body[copy(counter, body):]
	}
	if len(body) < k.aead.Overhead() {
		return 0, nil, false
	}
	if k.secret == nil {
		extra = append(binary.BigEndian.AppendUint64(k.extra[:0], number), record[:3]...)
		extra = binary.BigEndian.AppendUint16(extra, uint16(len(body)-k.aead.Overhead()))
	}
	content, err := k.aead.Open(plain, k.nonce[:], body, extra)
	if err != nil {
		return 0, nil, false
	}
	k.next = number + 1
	if k.secret == nil {
		return record[0], content, true
	}
	for kind == 0 && len(content) > 0 { // the true type comes last, before any padding
		kind, content = content[len(content)-1], content[:len(content)-1]
	}
	return kind, content, true
}

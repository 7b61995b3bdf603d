package expr

import (
	"encoding/hex"
	"errors"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// token is a piece of the text. The end of the text is an empty symbol.
type token struct {
	class  class
	offset int
	text   string
	value  Value
}

type class uint8

const (
	symbolToken class = iota
	wordToken
	literalToken
)

var (
	addressPattern = regexp.MustCompile(`^(?:[[:xdigit:]]*:[[:xdigit:]:]*(?:\.\d+){0,3}|\d+(?:\.\d+){2,}(?::\d+)?)(?:/\d+)?`)
	numberPattern  = regexp.MustCompile(`^(?:\d+(?:\.\d+)?[eE][-+]?\d+|\d+\.\d+|\d\w*)`)
	wordPattern    = regexp.MustCompile(`^[\pL_$][\pL\pN_$]*(?:[-.][\pL\pN_$]+)*\.?`)
	symbolPattern  = regexp.MustCompile(`^(?:&&|\|\||\^\^|[=!<>]=|<<|>>|\.\.|[-+*/%&|^~!<>=(){}\[\],])`)
)

func lex(text string, isName func(string) bool) ([]token, error) {
	var tokens []token
	for offset := 0; ; {
		rest := strings.TrimLeftFunc(text[offset:], unicode.IsSpace)
		offset = len(text) - len(rest)
		if rest == "" {
			return append(tokens, token{offset: offset}), nil
		}
		t, err := nextToken(rest, isName)
		if err != nil {
			return nil, errorAt(offset, "%v", err)
		}
		t.offset = offset
		tokens, offset = append(tokens, t), offset+len(t.text)
	}
}

func nextToken(rest string, isName func(string) bool) (token, error) {
	if rest[0] == '"' || rest[0] == '\'' {
		return quoted(rest)
	}
	if text := addressPattern.FindString(rest); text != "" {
		value, err := addressOrBytes(text)
		return token{class: literalToken, text: text, value: value}, err
	}
	if text := numberPattern.FindString(rest); text != "" {
		value, err := number(text)
		return token{class: literalToken, text: text, value: value}, err
	}
	if text := wordPattern.FindString(rest); text != "" {
		if strings.HasPrefix(rest[len(text)-1:], "..") {
			text = text[:len(text)-1]
		}
		// A hyphen is a minus sign unless it is part of a known name.
		for strings.Contains(text, "-") && !isName(text) {
			text = text[:strings.LastIndexByte(text, '-')]
		}
		return token{class: wordToken, text: text}, nil
	}
	if text := symbolPattern.FindString(rest); text != "" {
		return token{text: text}, nil
	}
	r, _ := utf8.DecodeRuneInString(rest)
	return token{}, errors.New(strconv.QuoteRune(r) + " has no meaning here")
}

// quoted keeps an unknown escape as it is, so that patterns need no doubled
// backslashes.
func quoted(text string) (token, error) {
	quote, data := text[0], []byte{}
	for rest := text[1:]; rest != ""; {
		if rest[0] == quote {
			return token{class: literalToken, text: text[:len(text)-len(rest)+1], value: Bytes(data)}, nil
		}
		r, isRune, tail, err := strconv.UnquoteChar(rest, quote)
		switch {
		case err != nil || rest[0] != '\\' || rest[1] == 'b':
			data, rest = append(data, rest[0]), rest[1:]
		case isRune:
			data, rest = utf8.AppendRune(data, r), tail
		default:
			data, rest = append(data, byte(r)), tail
		}
	}
	return token{}, errors.New("this quote is never closed")
}

func number(text string) (Value, error) {
	base := 0
	if strings.Trim(text, "0123456789") == "" {
		base = 10 // a leading zero does not mean octal
	}
	n, err := strconv.ParseUint(text, base, 64)
	if err == nil {
		return Uint(n), nil
	}
	if errors.Is(err, strconv.ErrRange) {
		return Value{}, errors.New(text + " does not fit in 64 bits")
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil {
		return Real(x), nil
	}
	return Value{}, errors.New(text + " is not a number; hex starts with 0x, and text needs quotes")
}

func addressOrBytes(text string) (Value, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		address = address.Unmap()
		return Value{Kind: Address, Bits: uint64(address.BitLen()), Data: address.AsSlice()}, nil
	}
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return Value{Kind: Address, Bits: uint64(prefix.Bits()), Data: prefix.Addr().AsSlice()}, nil
	}
	if _, err := netip.ParseAddrPort(text); err == nil {
		return Value{}, errors.New("test the address and the port apart, as in ip.addr == 192.0.2.10 && udp.port == 7471")
	}
	if data, ok := HexBytes(text); ok {
		return Bytes(data), nil
	}
	return Value{}, errors.New(text + " is neither an IP address nor bytes such as 0a:1b")
}

// HexBytes reads bytes in hex, with or without 0x, colons or spaces.
func HexBytes(text string) ([]byte, bool) {
	digits := strings.NewReplacer(":", "", " ", "").Replace(strings.TrimPrefix(text, "0x"))
	data, err := hex.DecodeString(digits)
	return data, err == nil && len(data) > 0
}

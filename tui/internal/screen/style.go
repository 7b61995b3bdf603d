package screen

import (
	"fmt"
	"image/color"
	"strings"

	"github.com/muesli/termenv"
)

// Color is 0xRRGGBB with a bit above it set. The zero Color is the terminal's own.
type Color uint32

// RGB returns the colour 0xRRGGBB.
func RGB(rgb uint32) Color { return Color(rgb | 1<<24) }

// ColorOf converts an opaque colour.
func ColorOf(c color.RGBA) Color { return RGB(uint32(c.R)<<16 | uint32(c.G)<<8 | uint32(c.B)) }

// Ink returns black or white, whichever can be read on c.
func (c Color) Ink() Color {
	if luma := 299*(c>>16&0xff) + 587*(c>>8&0xff) + 114*(c&0xff); luma > 135_000 {
		return RGB(0x000000)
	}
	return RGB(0xffffff)
}

// Attributes are the looks that a terminal without colour has too.
type Attributes uint8

// The attributes.
const (
	Bold Attributes = 1 << iota
	Underline
	Reverse
	// Highlight is Reverse where there is no colour, and nothing elsewhere.
	Highlight
)

// Style is the look of a cell.
type Style struct {
	Fg, Bg Color
	Attributes
}

// With returns the style with more attributes.
func (s Style) With(a Attributes) Style {
	s.Attributes |= a
	return s
}

// Encoder turns styles into the escape sequences that one terminal knows.
type Encoder struct {
	profile termenv.Profile
	cache   map[Style]string
}

// NewEncoder returns an Encoder for a terminal with these colours.
func NewEncoder(profile termenv.Profile) *Encoder {
	return &Encoder{profile: profile, cache: map[Style]string{}}
}

// HasColor reports whether colours will be seen.
func (e *Encoder) HasColor() bool { return e.profile != termenv.Ascii }

func (e *Encoder) sequence(s Style) string {
	const maxCached = 1 << 14
	if cached, ok := e.cache[s]; ok {
		return cached
	}
	if len(e.cache) >= maxCached {
		clear(e.cache)
	}
	codes := []string{termenv.ResetSeq}
	if s.Attributes&Bold != 0 {
		codes = append(codes, termenv.BoldSeq)
	}
	if s.Attributes&Underline != 0 {
		codes = append(codes, termenv.UnderlineSeq)
	}
	if s.Attributes&Reverse != 0 || s.Attributes&Highlight != 0 && !e.HasColor() {
		codes = append(codes, termenv.ReverseSeq)
	}
	for i, c := range []Color{s.Fg, s.Bg} {
		if c != 0 && e.HasColor() {
			codes = append(codes, e.profile.Color(fmt.Sprintf("#%06x", uint32(c&0xffffff))).Sequence(i == 1))
		}
	}
	e.cache[s] = termenv.CSI + strings.Join(codes, ";") + "m"
	return e.cache[s]
}

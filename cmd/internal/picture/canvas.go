// Package picture draws the protocols' neutral shapes as images: boards, with
// the differences between peers' versions marked, and terrain.
package picture

import (
	"image"
	"image/color"
	"image/draw"
	"math"
	"strings"
	"sync"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomedium"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

const (
	margin     = 20
	lineHeight = 19
)

var (
	paper  = color.RGBA{0x14, 0x17, 0x1c, 0xff}
	ground = color.RGBA{0x23, 0x29, 0x33, 0xff}
	rule   = color.RGBA{0x36, 0x3e, 0x4b, 0xff}
	ink    = color.RGBA{0xee, 0xf1, 0xf5, 0xff}
	faint  = color.RGBA{0xa0, 0xa9, 0xb8, 0xff}
	amber  = color.RGBA{0xff, 0xc4, 0x4d, 0xff}
	alarm  = color.RGBA{0xff, 0x4f, 0x9a, 0xff}
)

var typeface = sync.OnceValue(func() *opentype.Font {
	parsed, err := opentype.Parse(gomedium.TTF)
	if err != nil {
		panic(err) // the font is part of the program
	}
	return parsed
})

// pen writes in one size.
type pen struct{ face font.Face }

func newPen(size float64) pen {
	face, err := opentype.NewFace(typeface(), &opentype.FaceOptions{Size: size, DPI: 72, Hinting: font.HintingFull})
	if err != nil {
		panic(err) // the font is part of the program
	}
	return pen{face}
}

func (p pen) width(text string) int { return font.MeasureString(p.face, text).Ceil() }

// fit shortens text to a width. It keeps both ends, which tell paths and addresses apart.
func (p pen) fit(text string, width int) string {
	if p.width(text) <= width {
		return text
	}
	runes := []rune(text)
	for keep := min(len(runes), width) / 2; keep > 0; keep-- {
		if short := string(runes[:keep]) + "…" + string(runes[len(runes)-keep:]); p.width(short) <= width {
			return short
		}
	}
	return "…"
}

// wrap breaks text into at most limit lines.
func (p pen) wrap(text string, width, limit int) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && (len(lines) == limit || p.width(lines[last]+" "+word) <= width) {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// canvas is an image with the means to draw on it.
type canvas struct {
	*image.RGBA
	tiny, small, large pen
}

func newCanvas() *canvas { return &canvas{tiny: newPen(9), small: newPen(13), large: newPen(16)} }

func (c *canvas) clear(size image.Point) {
	c.RGBA = image.NewRGBA(image.Rectangle{Max: size})
	c.fill(c.Rect, paper)
}

func (c *canvas) fill(r image.Rectangle, colour color.RGBA) {
	draw.Draw(c.RGBA, r, image.NewUniform(colour), image.Point{}, draw.Src)
}

// write puts a line of at most this width below and to the right of a point.
func (c *canvas) write(p pen, at image.Point, width int, colour color.RGBA, text string) {
	dot := fixed.P(at.X, at.Y+p.face.Metrics().Ascent.Ceil())
	(&font.Drawer{Dst: c.RGBA, Src: image.NewUniform(colour), Face: p.face, Dot: dot}).DrawString(p.fit(text, width))
}

func (c *canvas) stamp(at image.Point, shape *image.Alpha, colour color.RGBA) {
	draw.DrawMask(c.RGBA, shape.Rect.Add(at), image.NewUniform(colour), image.Point{}, shape, image.Point{}, draw.Over)
}

// newShape makes a square stamp with smooth edges. depth says how many pixels
// inside the shape a point lies, whose coordinates count from the middle.
func newShape(size int, depth func(x, y float64) float64) *image.Alpha {
	shape := image.NewAlpha(image.Rect(0, 0, size, size))
	middle := float64(size-1) / 2
	for i := range shape.Pix {
		cover := depth(float64(i%size)-middle, float64(i/size)-middle) + 0.5
		shape.Pix[i] = uint8(math.Round(255 * min(1, max(0, cover))))
	}
	return shape
}

func mix(a, b color.RGBA, share float64) color.RGBA {
	blend := func(x, y uint8) uint8 { return uint8(math.Round(float64(x) + share*(float64(y)-float64(x)))) }
	return color.RGBA{blend(a.R, b.R), blend(a.G, b.G), blend(a.B, b.B), 0xff}
}

// legibleOn returns the colour for text on a background.
func legibleOn(background color.RGBA) color.RGBA {
	if color.GrayModel.Convert(background).(color.Gray).Y > 0x88 {
		return paper
	}
	return ink
}

//go:build unix

package main

import (
	"image"
	"image/color"
	"image/draw"
	"strings"

	"github.com/hinshun/vt10x"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomono"
	"golang.org/x/image/font/gofont/gomonobold"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// The size of a cell, and of the margin, in pixels.
const (
	cellWidth, cellHeight = 10, 20
	fontSize, baseline    = 16.5, 15
	margin                = 12
)

// The bits of vt10x.Glyph.Mode.
const (
	underline = 1 << 1
	bold      = 1 << 2
)

func paint(screen vt10x.View, isLight bool) (image.Image, error) {
	var faces [2]font.Face
	for i, data := range [][]byte{gomono.TTF, gomonobold.TTF} {
		parsed, err := opentype.Parse(data)
		if err != nil {
			return nil, err
		}
		if faces[i], err = opentype.NewFace(parsed, &opentype.FaceOptions{Size: fontSize, DPI: 72}); err != nil {
			return nil, err
		}
	}
	defaults := map[vt10x.Color]vt10x.Color{vt10x.DefaultFG: 0xd8d8d8, vt10x.DefaultBG: 0x16181d}
	if isLight {
		defaults = map[vt10x.Color]vt10x.Color{vt10x.DefaultFG: 0x202020, vt10x.DefaultBG: 0xffffff}
	}
	ink := func(c vt10x.Color) image.Image {
		if actual, ok := defaults[c]; ok {
			c = actual
		}
		return image.NewUniform(color.RGBA{uint8(c >> 16), uint8(c >> 8), uint8(c), 255})
	}

	screen.Lock()
	defer screen.Unlock()
	columns, rows := screen.Size()
	picture := image.NewRGBA(image.Rect(0, 0, columns*cellWidth, rows*cellHeight).Inset(-margin))
	draw.Draw(picture, picture.Rect, ink(vt10x.DefaultBG), image.Point{}, draw.Src)
	for i := range columns * rows {
		glyph, corner := screen.Cell(i%columns, i/columns), image.Pt(i%columns*cellWidth, i/columns*cellHeight)
		draw.Draw(picture, image.Rect(0, 0, cellWidth, cellHeight).Add(corner), ink(glyph.BG), image.Point{}, draw.Src)
		shapes := shapesOf(glyph.Char)
		if shapes == nil {
			pen := font.Drawer{Dst: picture, Src: ink(glyph.FG), Face: faces[glyph.Mode&bold/bold], Dot: fixed.P(corner.X, corner.Y+baseline)}
			pen.DrawString(string(glyph.Char))
		}
		if glyph.Mode&underline != 0 {
			shapes = append(shapes, image.Rect(0, cellHeight-3, cellWidth, cellHeight-2))
		}
		for _, shape := range shapes {
			draw.Draw(picture, shape.Add(corner), ink(glyph.FG), image.Point{}, draw.Src)
		}
	}
	return picture, nil
}

// shapesOf draws the characters that must fill their cell exactly, as terminals do.
func shapesOf(r rune) (shapes []image.Rectangle) {
	const w, h = cellWidth, cellHeight
	for arm, characters := range map[image.Rectangle]string{
		image.Rect(0, h/2, w/2+1, h/2+1): "─┐┘┤┬┴┼",
		image.Rect(w/2, h/2, w, h/2+1):   "─┌└├┬┴┼",
		image.Rect(w/2, 0, w/2+1, h/2+1): "│└┘├┤┴┼",
		image.Rect(w/2, h/2, w/2+1, h):   "│┌┐├┤┬┼",
		image.Rect(0, 0, w, h/2):         "▀",
		image.Rect(0, 0, w/2, h):         "▌",
	} {
		if strings.ContainsRune(characters, r) {
			shapes = append(shapes, arm)
		}
	}
	if r >= '▁' && r <= '█' {
		shapes = append(shapes, image.Rect(0, h-h*int(r-'▁'+1)/8, w, h))
	}
	for i := 0; r == '░' && i < w*h/4; i++ {
		x, y := i%(w/2)*2+i/(w/2)%2, i/(w/2)*2
		shapes = append(shapes, image.Rect(x, y, x+1, y+1))
	}
	return shapes
}

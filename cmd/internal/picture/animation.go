package picture

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"image"
	"image/color"
	"image/gif"
	"maps"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
)

const (
	maxFrames = 400
	// maxPixels bounds the memory of an animation, which takes a byte for each.
	maxPixels = 160_000_000

	shortestFrame = 100 * time.Millisecond
	longestFrame  = time.Second
	heldFrame     = 3 * time.Second // the first difference, and the end
)

// Animation draws the boards at each change. If there are too many changes it
// takes them at even intervals, with the first difference and the last one.
func (b *Boards) Animation() (animation *gif.GIF, changes int) {
	_, size := layOut(b.subjects)
	all := b.moments()
	times := spaced(all, max(2, min(maxFrames, maxPixels/(size.X*size.Y))-1))
	difference, differs := b.FirstDifference()
	if i, found := slices.BinarySearch(times, difference); differs && !found {
		times = slices.Insert(times, i, difference)
	}

	animation = &gif.GIF{Config: image.Config{Width: size.X, Height: size.Y}}
	p := newPainter(b)
	var previous *image.RGBA
	for i, t := range times {
		scene := p.scene(b.subjects, t)
		delay := heldFrame
		if i+1 < len(times) && (!differs || t != difference) {
			delay = min(longestFrame, max(shortestFrame, times[i+1].Sub(t)))
		}
		animation.Image = append(animation.Image, changesOf(scene, previous))
		animation.Delay = append(animation.Delay, int(delay/(10*time.Millisecond)))
		animation.Disposal = append(animation.Disposal, gif.DisposalNone)
		previous = scene
	}
	return animation, len(all)
}

// spaced returns at most limit of the times, with the first and the last.
func spaced(times []capture.Time, limit int) []capture.Time {
	if len(times) <= limit {
		return slices.Clone(times)
	}
	chosen := make([]capture.Time, limit)
	for i := range chosen {
		chosen[i] = times[i*(len(times)-1)/(limit-1)]
	}
	return chosen
}

// changesOf returns a frame that is transparent wherever the scene is as
// before. Its palette is the colours that it uses most, so flat areas stay exact.
func changesOf(scene, previous *image.RGBA) *image.Paletted {
	eachChange := func(visit func(pixel int, colour uint32)) {
		for start := 0; start < len(scene.Pix); start += scene.Stride {
			end := start + scene.Stride
			if previous != nil && bytes.Equal(scene.Pix[start:end], previous.Pix[start:end]) {
				continue
			}
			for i := start; i < end; i += 4 {
				if colour := binary.BigEndian.Uint32(scene.Pix[i:]); previous == nil || colour != binary.BigEndian.Uint32(previous.Pix[i:]) {
					visit(i/4, colour)
				}
			}
		}
	}
	rgba := func(c uint32) color.RGBA { return color.RGBA{uint8(c >> 24), uint8(c >> 16), uint8(c >> 8), 0xff} }

	uses := map[uint32]int{}
	eachChange(func(_ int, colour uint32) { uses[colour]++ })
	colours := slices.SortedFunc(maps.Keys(uses), func(a, b uint32) int { return cmp.Or(uses[b]-uses[a], cmp.Compare(a, b)) })
	palette := color.Palette{color.Transparent}
	for _, c := range colours[:min(len(colours), 255)] {
		palette = append(palette, rgba(c))
	}
	indexes := make(map[uint32]uint8, len(colours))
	for _, c := range colours {
		indexes[c] = uint8(1 + palette[1:].Index(rgba(c)))
	}
	frame := image.NewPaletted(scene.Rect, palette)
	eachChange(func(pixel int, colour uint32) { frame.Pix[pixel] = indexes[colour] })
	return frame
}

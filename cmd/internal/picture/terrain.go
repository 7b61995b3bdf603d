package picture

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"strconv"

	"github.com/tickshark/tickshark/dissect"
)

const (
	maxTerrains = 12
	reliefSize  = 480
	typesSize   = 240
	scaleWidth  = 110
	// steepness is the span of the heights as a share of the edge, for shading.
	// It is fixed so that gentle terrain shows its shape too.
	steepness = 0.25
)

var (
	heightRamp = []color.RGBA{
		{0x2b, 0x5d, 0x7a, 0xff}, {0x3f, 0x8f, 0x6b, 0xff}, {0x9d, 0xb8, 0x5e, 0xff}, {0xd9, 0xb8, 0x76, 0xff}, {0xfa, 0xf3, 0xe6, 0xff},
	}
	typeColours = []color.RGBA{
		{0x5b, 0x8f, 0xd9, 0xff}, {0xf0, 0x9a, 0x3e, 0xff}, {0x59, 0xb3, 0x6b, 0xff}, {0xe0, 0x5c, 0x62, 0xff},
		{0xa8, 0x7c, 0xd6, 0xff}, {0xe8, 0xd8, 0x5a, 0xff}, {0x5c, 0xcf, 0xd0, 0xff}, {0xe6, 0x9a, 0xc4, 0xff},
	}
)

// Terrains gathers the height maps of a capture. The zero Terrains is empty.
type Terrains struct {
	messages []dissect.Message
	// LeftOut counts the different maps that do not fit in a picture.
	LeftOut int
}

// Add keeps a message if it carries terrain and is no repeat. It fits [analyze.Observer].
func (t *Terrains) Add(m *dissect.Message) {
	_, isTerrain := m.View.(dissect.HeightMapView)
	switch {
	case !isTerrain, slices.ContainsFunc(t.messages, func(kept dissect.Message) bool { return bytes.Equal(kept.Data, m.Data) }):
	case len(t.messages) == maxTerrains:
		t.LeftOut++
	default:
		t.messages = append(t.messages, *m)
		t.messages[len(t.messages)-1].Data = bytes.Clone(m.Data)
	}
}

// IsEmpty reports whether the capture holds no terrain.
func (t *Terrains) IsEmpty() bool { return len(t.messages) == 0 }

// Still draws each map as shaded relief, beside its scale of heights and its types.
func (t *Terrains) Still() image.Image {
	panel := image.Pt(reliefSize+margin+scaleWidth+typesSize+2*margin, headerHeight+reliefSize+2*lineHeight+margin)
	across := min(2, len(t.messages))
	c := newCanvas()
	c.clear(image.Pt(across*panel.X, margin+(len(t.messages)+across-1)/across*panel.Y))
	var terrains []dissect.HeightMap
	for i, m := range t.messages {
		terrains = append(terrains, m.View.(dissect.HeightMapView).HeightMap(&t.messages[i]))
	}
	types := commonestTypes(terrains)
	for i, terrain := range terrains {
		m := &t.messages[i]
		at := image.Pt(margin+i%across*panel.X, margin+i/across*panel.Y)
		c.write(c.large, at, panel.X-2*margin, ink, dissect.Printable(terrain.Name))
		c.write(c.small, at.Add(image.Pt(0, 24)), panel.X-2*margin, faint,
			fmt.Sprintf("%s, from %s; %d by %[3]d points", dissect.Printable(m.Flow.Pieces.Cite(m.Frame)), m.Src(), terrain.EdgePoints))
		if terrain.EdgePoints > 0 {
			c.relief(at.Add(image.Pt(0, headerHeight)), &terrain)
			c.types(at.Add(image.Pt(reliefSize+margin+scaleWidth, headerHeight)), &terrain, types)
		}
	}
	return c.RGBA
}

func number(v float64) string { return strconv.FormatFloat(v, 'g', 6, 64) }

func (c *canvas) relief(at image.Point, terrain *dissect.HeightMap) {
	r := newRelief(terrain)
	for y := range reliefSize {
		for x := range reliefSize {
			c.SetRGBA(at.X+x, at.Y+y, r.shade((float64(x)+0.5)/reliefSize, (float64(y)+0.5)/reliefSize))
		}
	}
	below := at.Add(image.Pt(0, reliefSize+8))
	c.fill(image.Rect(0, 3, reliefSize, 4).Add(below), faint)
	c.fill(image.Rect(0, 0, 1, 7).Add(below), faint)
	c.fill(image.Rect(reliefSize-1, 0, reliefSize, 7).Add(below), faint)
	caption := "edge length " + number(terrain.EdgeLength)
	if r.overflows > 0 {
		caption += fmt.Sprintf("; %d heights are too large to draw", r.overflows)
	}
	c.write(c.small, below.Add(image.Pt((reliefSize-c.small.width(caption))/2, 8)), reliefSize, faint, caption)

	const barWidth, marks = 14, 4
	scale := at.Add(image.Pt(reliefSize+margin/2, 0))
	for y := range reliefSize {
		c.fill(image.Rect(0, y, barWidth, y+1).Add(scale), rampAt(1-float64(y)/reliefSize))
	}
	for i := range marks + 1 {
		share := float64(i) / marks
		label := scale.Add(image.Pt(barWidth+6, int((1-share)*(reliefSize-lineHeight+4))))
		c.write(c.small, label, scaleWidth-barWidth, faint, number(r.low*(1-share)+r.high*share))
	}
}

// commonestTypes returns the types that get a colour each, in order.
func commonestTypes(terrains []dissect.HeightMap) (types []uint8) {
	var counts [256]int
	for _, terrain := range terrains {
		for _, kind := range terrain.Types {
			counts[kind]++
			if counts[kind] == 1 {
				types = append(types, kind)
			}
		}
	}
	slices.SortFunc(types, func(a, b uint8) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	types = types[:min(len(types), len(typeColours))]
	slices.Sort(types)
	return types
}

// types draws what is at each point.
func (c *canvas) types(at image.Point, terrain *dissect.HeightMap, named []uint8) {
	n := terrain.EdgePoints
	for y := range typesSize {
		for x := range typesSize {
			colour := rule
			if i := slices.Index(named, terrain.Types[y*n/typesSize*n+x*n/typesSize]); i >= 0 {
				colour = typeColours[i]
			}
			c.SetRGBA(at.X+x, at.Y+y, colour)
		}
	}
	at.Y += typesSize + 10
	key := func(colour color.RGBA, text string) {
		c.fill(image.Rect(0, 2, 12, 14).Add(at), colour)
		c.write(c.small, at.Add(image.Pt(18, 0)), typesSize-18, faint, text)
		at.Y += lineHeight
	}
	rarer := n * n
	for i, kind := range named {
		if count := bytes.Count(terrain.Types, []byte{kind}); count > 0 {
			key(typeColours[i], fmt.Sprintf("type %d: %d of %d points", kind, count, n*n))
			rarer -= count
		}
	}
	if rarer > 0 {
		key(rule, fmt.Sprintf("other types: %d of %d points", rarer, n*n))
	}
}

// relief is a height map scaled to heights from 0 to 1.
type relief struct {
	edge      int
	levels    []float64
	low, high float64
	overflows int
}

func newRelief(terrain *dissect.HeightMap) *relief {
	r := &relief{edge: terrain.EdgePoints, levels: make([]float64, len(terrain.Heights))}
	finite := slices.DeleteFunc(slices.Clone(terrain.Heights), func(h float64) bool { return math.IsInf(h, 0) || math.IsNaN(h) })
	r.overflows = len(r.levels) - len(finite)
	if len(finite) > 0 {
		r.low, r.high = slices.Min(finite), slices.Max(finite)
	}
	for i, h := range terrain.Heights {
		level := (h/2 - r.low/2) / (r.high/2 - r.low/2) // halved, so that the span cannot overflow
		if math.IsNaN(level) {
			level = 0.5
		}
		r.levels[i] = min(1, max(0, level))
	}
	return r
}

// level interpolates between the points. Both coordinates run from 0 to 1.
func (r *relief) level(u, v float64) float64 {
	last := r.edge - 1
	split := func(t float64) (before, after int, share float64) {
		t = min(1, max(0, t)) * float64(last)
		return int(t), min(int(t)+1, last), t - math.Floor(t)
	}
	left, right, across := split(u)
	top, bottom, down := split(v)
	inRow := func(row int) float64 { return r.levels[row*r.edge+left]*(1-across) + r.levels[row*r.edge+right]*across }
	return inRow(top)*(1-down) + inRow(bottom)*down
}

// shade colours a place by its height, and lights it from the top left.
func (r *relief) shade(u, v float64) color.RGBA {
	step := 0.5 / float64(r.edge)
	dx := steepness * (r.level(u+step, v) - r.level(u-step, v)) / (2 * step)
	dy := steepness * (r.level(u, v+step) - r.level(u, v-step)) / (2 * step)
	light := (dx/2 + dy/2 + 1/math.Sqrt2) / math.Sqrt(dx*dx+dy*dy+1) * math.Sqrt2 // 1 on the flat
	colour := rampAt(r.level(u, v))
	if light > 1 {
		return mix(colour, ink, (light-1)/2)
	}
	return mix(colour, paper, min(0.7, 0.6*(1-light)))
}

func rampAt(level float64) color.RGBA {
	at := min(1, level) * float64(len(heightRamp)-1)
	i := min(int(at), len(heightRamp)-2)
	return mix(heightRamp[i], heightRamp[i+1], at-float64(i))
}

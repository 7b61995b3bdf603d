package atlas

import (
	"encoding/hex"
	"math"
	"strconv"

	"github.com/tickshark/tickshark/dissect"
)

const (
	requestKind = "get-planar-model"
	modelKind   = "planar-model"
)

var planarFields = []dissect.FieldInfo{
	{Name: "atlas.id", Type: dissect.AnyField, Help: "The object that a planar message is about, as 32 hex digits"},
	{Name: "atlas.edge_length", Type: dissect.NumberField, Help: "The side of the square"},
	{Name: "atlas.edge_points", Type: dissect.NumberField, Help: "The points along one side"},
	{Name: "atlas.origin", Type: dissect.NumberField, Help: "The square's corner: x, y, z"},
	{Name: "atlas.u", Type: dissect.NumberField, Help: "The unit vector along which points run first"},
	{Name: "atlas.v", Type: dissect.NumberField, Help: "The unit vector along the other side"},
	{Name: "atlas.height_exponent", Type: dissect.NumberField, Help: "The exponent that all heights share"},
	{Name: "atlas.types", Type: dissect.NumberField, Help: "What is at each point"},
	{Name: "atlas.heights", Type: dissect.NumberField, Help: "The height of each point"},
	{Name: "atlas.base", Type: dissect.NumberField, Help: "The base in which the exponents were read"},
}

// requestView shows a request, and the part of a model that repeats it. The
// Memo is the base.
type requestView struct{}

func (requestView) AppendSummary(line []byte, m *dissect.Message) []byte {
	p, base := planar(m.Data), Base(m.Memo)
	line = append(hex.AppendEncode(line, p[:16]), ": "...)
	line = append(strconv.AppendInt(line, int64(p.edgePoints()), 10), 'x')
	line = append(strconv.AppendInt(line, int64(p.edgePoints()), 10), " points, edge "...)
	line = append(appendShort(line, p.real(edgeLengthOffset).Float(base)), " at ("...)
	for i, r := range p.vector(originOffset) {
		if i > 0 {
			line = append(line, ", "...)
		}
		line = appendShort(line, r.Float(base))
	}
	return append(line, ')')
}

func appendShort(line []byte, value float64) []byte {
	return strconv.AppendFloat(line, value, 'g', 6, 64)
}

func (requestView) Fields(m *dissect.Message) []dissect.Field {
	p, base := planar(m.Data), Base(m.Memo)
	return []dissect.Field{
		byteField("id", hex.EncodeToString(p[:16]), 0, 16),
		p.realField("edge_length", edgeLengthOffset, base),
		byteField("edge_points", uint64(p.edgePoints()), edgePointsOffset, 1),
		p.vectorField("origin", originOffset, base),
		{Name: "base", Value: m.Memo},
	}
}

// modelView shows a model. The Memo is the base.
type modelView struct{}

func (modelView) AppendSummary(line []byte, m *dissect.Message) []byte {
	p, base := planar(m.Data), Base(m.Memo)
	low, high := Real{math.MaxInt32, p.heightExponent()}, Real{math.MinInt32, p.heightExponent()}
	for i := range p.points() {
		height := p.height(i).Integer
		low.Integer, high.Integer = min(low.Integer, height), max(high.Integer, height)
	}
	line = append(requestView{}.AppendSummary(line, m), ", heights "...)
	return appendShort(append(appendShort(line, low.Float(base)), " to "...), high.Float(base))
}

func (modelView) Fields(m *dissect.Message) []dissect.Field {
	p, base := planar(m.Data), Base(m.Memo)
	types, heights := make([]dissect.Field, p.points()), make([]dissect.Field, p.points())
	for i := range types {
		types[i] = byteField("", uint64(p[pointOffset(i)]), pointOffset(i), 1)
		heights[i] = byteField("", p.height(i).Float(base), pointOffset(i)+1, 4)
	}
	return append(requestView{}.Fields(m),
		p.vectorField("u", uOffset, base),
		p.vectorField("v", vOffset, base),
		byteField("height_exponent", int64(p.heightExponent()), heightExponentOffset, 2),
		listField("types", types, modelHeaderSize, len(p)-modelHeaderSize),
		listField("heights", heights, modelHeaderSize, len(p)-modelHeaderSize),
	)
}

// HeightMap implements dissect.HeightMapView.
func (modelView) HeightMap(m *dissect.Message) dissect.HeightMap {
	p, base := planar(m.Data), Base(m.Memo)
	terrain := dissect.HeightMap{
		Name: hex.EncodeToString(p[:16]), EdgePoints: p.edgePoints(), EdgeLength: p.real(edgeLengthOffset).Float(base),
		Heights: make([]float64, p.points()), Types: make([]uint8, p.points()),
	}
	for i := range terrain.Heights {
		terrain.Heights[i], terrain.Types[i] = p.height(i).Float(base), p[pointOffset(i)]
	}
	return terrain
}

func byteField(name string, value any, offset, size int) dissect.Field {
	return dissect.Field{Name: name, Value: value, Offset: 8 * offset, Bits: 8 * size}
}

func listField(name string, items []dissect.Field, offset, size int) dissect.Field {
	return dissect.Field{Name: name, Form: dissect.List, Children: items, Offset: 8 * offset, Bits: 8 * size}
}

func (p planar) realField(name string, offset int, base Base) dissect.Field {
	r := p.real(offset)
	field := byteField(name, r.Float(base), offset, realSize)
	field.Children = []dissect.Field{
		byteField("integer", int64(r.Integer), offset, 4),
		byteField("exponent", int64(r.Exponent), offset+4, 2),
	}
	return field
}

func (p planar) vectorField(name string, offset int, base Base) dissect.Field {
	items := make([]dissect.Field, 3)
	for i := range items {
		items[i] = p.realField("", offset+i*realSize, base)
		items[i].Note = "xyz"[i : i+1]
	}
	return listField(name, items, offset, 3*realSize)
}

package atlas

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	requestSize     = 41
	modelHeaderSize = 79
	pointSize       = 5
	realSize        = 6

	edgeLengthOffset     = 16
	edgePointsOffset     = 22
	originOffset         = 23
	uOffset              = 41
	vOffset              = 59
	heightExponentOffset = 77

	maxRequestedPoints = 15
	maxEdgePoints      = 100
	planeTolerance     = 0.001
)

// Base is what the exponents of planar messages are powers of. It is not on
// the wire.
type Base int

// The two bases.
const (
	Binary  Base = 2
	Decimal Base = 10
)

// Real is the number Integer × base^Exponent.
type Real struct {
	Integer  int32
	Exponent int16
}

// NewReal rounds a value to a whole multiple of base^exponent, which must fit
// in 32 bits.
func NewReal(value float64, base Base, exponent int16) Real {
	return Real{int32(math.Round(value * math.Pow(float64(base), -float64(exponent)))), exponent}
}

// Float returns the number's value.
func (r Real) Float(base Base) float64 {
	switch {
	case base == Binary || r.Integer == 0:
		return math.Ldexp(float64(r.Integer), int(r.Exponent))
	case r.Exponent < 0: // dividing gives 0.3651 where multiplying gives 0.36510000000000004
		return float64(r.Integer) / math.Pow10(-int(r.Exponent))
	}
	return float64(r.Integer) * math.Pow10(int(r.Exponent))
}

// Vector is x, y and z.
type Vector [3]Real

func (v Vector) dot(w Vector, base Base) (sum float64) {
	for i := range v {
		sum += v[i].Float(base) * w[i].Float(base)
	}
	return sum
}

func (v Vector) length(base Base) float64 { return math.Sqrt(v.dot(v, base)) }

func (v Vector) isUnit(base Base) bool { return math.Abs(v.length(base)-1) <= planeTolerance }

// PlanarRequest is GET PLANAR MODEL: it asks for a square of an object's surface.
type PlanarRequest struct {
	ID         [16]byte
	EdgeLength Real
	EdgePoints uint8 // 1 to 15, though up to 100 are read
	Origin     Vector
}

// PlanarModel is PLANAR MODEL, the answer to the request that it repeats.
type PlanarModel struct {
	PlanarRequest
	U, V           Vector // perpendicular unit vectors along the edges
	HeightExponent int16
	Points         []Point // EdgePoints² of them, along U first
}

// Point is one point of a PlanarModel.
type Point struct {
	Type   uint8
	Height int32 // times base^HeightExponent
}

// AppendBinary appends the 41 bytes of the request.
func (r PlanarRequest) AppendBinary(b []byte) ([]byte, error) {
	if r.EdgePoints < 1 || r.EdgePoints > maxEdgePoints {
		return b, fmt.Errorf("atlas: %d edge points; want 1 to %d", r.EdgePoints, maxEdgePoints)
	}
	b = appendReals(append(b, r.ID[:]...), r.EdgeLength)
	return appendReals(append(b, r.EdgePoints), r.Origin[:]...), nil
}

// AppendBinary appends the 79 + 5n² bytes of the model.
func (m PlanarModel) AppendBinary(b []byte) ([]byte, error) {
	if n := int(m.EdgePoints); len(m.Points) != n*n {
		return b, fmt.Errorf("atlas: %d edge points need %d points, not %d", n, n*n, len(m.Points))
	}
	b, err := m.PlanarRequest.AppendBinary(b)
	if err != nil {
		return b, err
	}
	b = appendReals(appendReals(b, m.U[:]...), m.V[:]...)
	b = binary.BigEndian.AppendUint16(b, uint16(m.HeightExponent))
	for _, p := range m.Points {
		b = binary.BigEndian.AppendUint32(append(b, p.Type), uint32(p.Height))
	}
	return b, nil
}

func appendReals(b []byte, reals ...Real) []byte {
	for _, r := range reals {
		b = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint32(b, uint32(r.Integer)), uint16(r.Exponent))
	}
	return b
}

// UnmarshalBinary fails on a wrong length or number of edge points.
func (r *PlanarRequest) UnmarshalBinary(data []byte) error {
	if len(data) != requestSize {
		return wire.Errorf(min(len(data), requestSize), "a request has %d bytes, not %d", requestSize, len(data))
	}
	if err := planar(data).check(); err != nil {
		return err
	}
	*r = planar(data).request()
	return nil
}

// planar is the bytes of a request or a model. Its other methods need check to
// have passed.
type planar []byte

func (p planar) check() error {
	if len(p) < requestSize {
		return wire.Errorf(len(p), "a planar message has at least %d bytes, not %d", requestSize, len(p))
	}
	if n := p.edgePoints(); n < 1 || n > maxEdgePoints {
		return wire.Errorf(edgePointsOffset, "%d edge points are outside 1 to %d", n, maxEdgePoints)
	}
	if !p.hasKnownSize() {
		return wire.Errorf(min(len(p), p.modelSize()), "%d bytes are neither a request (%d) nor a model of %d edge points (%d)",
			len(p), requestSize, p.edgePoints(), p.modelSize())
	}
	return nil
}

func (p planar) hasKnownSize() bool {
	return len(p) == requestSize || len(p) > modelHeaderSize && len(p) == p.modelSize()
}

func (p planar) isModel() bool   { return len(p) > requestSize }
func (p planar) id() [16]byte    { return [16]byte(p) }
func (p planar) edgePoints() int { return int(p[edgePointsOffset]) }
func (p planar) points() int     { return p.edgePoints() * p.edgePoints() }
func (p planar) modelSize() int  { return modelHeaderSize + pointSize*p.points() }

func (p planar) request() PlanarRequest {
	return PlanarRequest{ID: p.id(), EdgeLength: p.real(edgeLengthOffset), EdgePoints: p[edgePointsOffset], Origin: p.vector(originOffset)}
}

func (p planar) real(offset int) Real {
	return Real{int32(binary.BigEndian.Uint32(p[offset:])), int16(binary.BigEndian.Uint16(p[offset+4:]))}
}

func (p planar) vector(offset int) Vector {
	return Vector{p.real(offset), p.real(offset + realSize), p.real(offset + 2*realSize)}
}

func (p planar) heightExponent() int16 {
	return int16(binary.BigEndian.Uint16(p[heightExponentOffset:]))
}

func pointOffset(index int) int { return modelHeaderSize + pointSize*index }

func (p planar) height(index int) Real {
	return Real{int32(binary.BigEndian.Uint32(p[pointOffset(index)+1:])), p.heightExponent()}
}

func (p planar) hasUnitVectors(base Base) bool {
	return p.vector(uOffset).isUnit(base) && p.vector(vOffset).isUnit(base)
}

// provenBase returns the only base in which u and v are unit vectors, or 0.
func (p planar) provenBase() Base {
	switch inBinary, inDecimal := p.hasUnitVectors(Binary), p.hasUnitVectors(Decimal); {
	case inBinary == inDecimal:
		return 0
	case inBinary:
		return Binary
	}
	return Decimal
}

// nearestBase returns the base in which u and v are nearer to unit vectors.
func (p planar) nearestBase() Base {
	distance := func(base Base) (sum float64) {
		for _, offset := range [...]int{uOffset, vOffset} {
			if length := p.vector(offset).length(base); length > 0 {
				sum += math.Abs(math.Log(length))
			}
		}
		return sum
	}
	if !p.hasUnitVectors(Decimal) && distance(Binary) < distance(Decimal) {
		return Binary
	}
	return Decimal
}

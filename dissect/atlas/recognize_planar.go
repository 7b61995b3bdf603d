package atlas

import "github.com/tickshark/tickshark/dissect"

// plausibleExponent passes 1 in 400 random exponents, and any that a sender
// would use for a distance.
const plausibleExponent = 80

// recognizePlanar needs one model, whose length and vectors are proof enough,
// or one operation.
// A request is mostly free bytes, so requests alone count only if the flow
// holds nothing else.
func recognizePlanar(probe dissect.Probe) dissect.Recognition {
	var requests, models, others int
	var speaks [2]bool
	for i := range probe.Packets {
		p := planar(probe.Packets[i].Data)
		switch {
		case isObservation(p):
			return dissect.Yes
		case !p.isPlausible():
			others++
		case !p.isModel():
			requests++
			speaks[probe.Packets[i].From] = true
		case p.hasUnitVectors(Binary) || p.hasUnitVectors(Decimal) || answers(&probe.Packets[i], probe.Packets[:i]):
			return dissect.Yes
		default:
			models++
		}
	}
	switch {
	case others > 2*(requests+models) || speaks[0] && speaks[1]:
		return dissect.No
	case probe.Final && others == 0:
		return dissect.Yes
	}
	return dissect.Maybe
}

func answers(model *dissect.Packet, earlier []dissect.Packet) bool {
	for i := range earlier {
		if p := planar(earlier[i].Data); earlier[i].From != model.From && len(p) == requestSize && p.id() == planar(model.Data).id() {
			return true
		}
	}
	return false
}

func (p planar) isPlausible() bool {
	if !p.hasKnownSize() || p.edgePoints() < 1 || p.edgePoints() > maxEdgePoints {
		return false
	}
	edge := p.real(edgeLengthOffset)
	if edge.Integer <= 0 || !edge.isPlausible() {
		return false
	}
	for offset := originOffset; offset < min(len(p), heightExponentOffset); offset += realSize {
		if !p.real(offset).isPlausible() {
			return false
		}
	}
	return true
}

func (r Real) isPlausible() bool {
	return -plausibleExponent <= r.Exponent && r.Exponent <= plausibleExponent
}

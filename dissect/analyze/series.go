package analyze

import (
	"math"
	"net/netip"

	"github.com/tickshark/tickshark/dissect"
)

// Series sums up the measurements of one metric about one peer of a flow.
type Series struct {
	dissect.Metric
	Peer     netip.AddrPort
	Count    int
	Min, Max float64
	// Median and P95 are within 2% of the true values.
	Median, P95 float64
}

// Buckets are spaced like floats that have bucketBits of mantissa, from
// lowestBucket up.
const (
	bucketBits   = 5
	bucketShift  = 52 - bucketBits
	lowestBucket = 1.0 / 256
	bucketCount  = 32 << bucketBits
)

// series is a histogram, so that its memory does not grow with the capture.
type series struct {
	count    int
	min, max float64
	first    int      // the number of the lowest bucket in use
	buckets  []uint32 // from there to the highest
	metric   dissect.Metric
}

func (f *flow) seriesOf(from dissect.Side, metric dissect.Metric) *series {
	all := f.series[from]
	for i := range all {
		if all[i].metric.Name == metric.Name {
			return &all[i]
		}
	}
	f.series[from] = append(all, series{metric: metric, min: math.Inf(1), max: math.Inf(-1)})
	return &f.series[from][len(all)]
}

// add takes a finite value.
func (s *series) add(value float64) {
	s.count++
	if value < s.min {
		s.min = value
	}
	if value > s.max {
		s.max = value
	}
	bucket := 0
	if value > lowestBucket {
		bucket = int(min((math.Float64bits(value)-math.Float64bits(lowestBucket))>>bucketShift, bucketCount-1))
	}
	if uint(bucket-s.first) >= uint(len(s.buckets)) {
		s.reach(bucket)
	}
	s.buckets[bucket-s.first]++
}

// reach adds the buckets up or down to the nth.
func (s *series) reach(n int) {
	switch {
	case s.buckets == nil:
		s.first, s.buckets = n, make([]uint32, 1)
	case n < s.first:
		s.first, s.buckets = n, append(make([]uint32, s.first-n), s.buckets...)
	default:
		s.buckets = append(s.buckets, make([]uint32, n+1-s.first-len(s.buckets))...)
	}
}

func (s *series) quantile(q float64) float64 {
	left := int(math.Ceil(q * float64(s.count)))
	for bucket, count := range s.buckets {
		left -= int(count)
		if left <= 0 {
			middle := math.Float64frombits(math.Float64bits(lowestBucket) + uint64(s.first+bucket)<<bucketShift + 1<<(bucketShift-1))
			return min(max(middle, s.min), s.max)
		}
	}
	return s.max
}

func (s *series) summary(peer netip.AddrPort) Series {
	return Series{
		Metric: s.metric, Peer: peer, Count: s.count,
		Min: s.min, Max: s.max, Median: s.quantile(0.5), P95: s.quantile(0.95),
	}
}

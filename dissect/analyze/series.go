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
	Series
	from    dissect.Side
	first   int      // the number of the lowest bucket in use
	buckets []uint32 // from there to the highest
}

func (f *flow) seriesOf(from dissect.Side, metric *dissect.Metric) *series {
	for _, s := range f.series {
		if s.from == from && s.Name == metric.Name {
			return s
		}
	}
	s := &series{from: from, Series: Series{Metric: *metric, Peer: f.info.Ends[from]}}
	f.series = append(f.series, s)
	return s
}

func (s *series) add(value float64) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return
	}
	if s.Count == 0 || value < s.Min {
		s.Min = value
	}
	if s.Count == 0 || value > s.Max {
		s.Max = value
	}
	s.Count++
	bucket := (int64(math.Float64bits(value)>>bucketShift) - int64(math.Float64bits(lowestBucket)>>bucketShift))
	if value < lowestBucket {
		bucket = 0
	}
	*s.bucket(int(min(bucket, bucketCount-1)))++
}

func (s *series) bucket(n int) *uint32 {
	switch {
	case s.buckets == nil:
		s.first, s.buckets = n, make([]uint32, 1)
	case n < s.first:
		s.first, s.buckets = n, append(make([]uint32, s.first-n), s.buckets...)
	case n >= s.first+len(s.buckets):
		s.buckets = append(s.buckets, make([]uint32, n+1-s.first-len(s.buckets))...)
	}
	return &s.buckets[n-s.first]
}

func (s *series) quantile(q float64) float64 {
	left := int(math.Ceil(q * float64(s.Count)))
	for bucket, count := range s.buckets {
		if left -= int(count); left <= 0 {
			middle := math.Float64frombits(math.Float64bits(lowestBucket) + uint64(s.first+bucket)<<bucketShift + 1<<(bucketShift-1))
			return min(max(middle, s.Min), s.Max)
		}
	}
	return s.Max
}

func (s *series) summary() Series {
	sum := s.Series
	sum.Median, sum.P95 = s.quantile(0.5), s.quantile(0.95)
	return sum
}

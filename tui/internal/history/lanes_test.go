package history

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestHistogramEqualsCounting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		frames, bounds := make(Frames, random.IntN(300)), make([]int, 1+random.IntN(20))
		for i := range frames {
			frames[i] = uint32(random.IntN(1 + random.IntN(500))) // uneven, with repeats
		}
		for i := range bounds {
			bounds[i] = random.IntN(600) - 20
		}
		slices.Sort(frames)
		slices.Sort(bounds)
		want := make([]int, len(bounds)-1)
		for i := range want {
			for _, frame := range frames {
				if bounds[i] <= int(frame) && int(frame) < bounds[i+1] {
					want[i]++
				}
			}
		}
		if got := frames.Histogram(bounds); !slices.Equal(got, want) {
			t.Fatalf("%v between %v: got %v, want %v", frames, bounds, got, want)
		}
	}
}

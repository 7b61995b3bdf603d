package codec

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tickshark/tickshark/dissect/value"
)

// everyday makes values of which most, but not all, are ordinary.
func everyday(random *rand.Rand, depth int) any {
	keys := []string{"id", "di", "idd", "ind", "pos", "_x", "9", "", "a b", "a/b", "myPassword"}
	switch choice := random.IntN(7); {
	case choice == 0:
		return int64(random.Uint64()) >> random.IntN(64)
	case choice == 1:
		return float64(int64(random.Uint64())>>random.IntN(64)) / math.Pow10(random.IntN(16))
	case choice == 2:
		return randomValue(random, Packed, 1)
	case choice >= 5 && depth > 0:
		return []any{everyday(random, depth-1), everyday(random, depth-1), everyday(random, 0)}[random.IntN(4):]
	case choice >= 3 && depth > 0:
		members := map[string]any{}
		for range random.IntN(5) {
			members[keys[random.IntN(len(keys))]] = everyday(random, depth-1)
		}
		return members
	}
	return keys[random.IntN(len(keys))]
}

// A Reader that searches never skims.
func TestSkimmingChangesNothing(t *testing.T) {
	describe := func(c Codec, data []byte, isSearching bool) string {
		r := NewReader(c, true)
		defer r.Close()
		r.SetSearching(isSearching)
		data = bytes.Clone(data)
		root, err := r.Parse(data)
		text := fmt.Sprintf("%q %v %v", data, err, r.Misreading())
		if err == nil {
			walk(root, func(v *value.Value) {
				text += fmt.Sprintf("\n%s %q %#v %d %d %d", KindOf(v), v.Name, v.Scalar(), v.Start, v.End, len(v.Items))
			})
		}
		return text
	}
	for _, c := range []Codec{Packed, XML, Bach, BachBeta2} {
		for seed := range uint64(2000) {
			random := rand.New(rand.NewPCG(seed, 0))
			data := c.Append(nil, map[string]any{"args": []any{everyday(random, 4)}})
			if seed%2 == 0 {
				data[len(data)/2+random.IntN(len(data)/2)] = data[random.IntN(len(data))]
			}
			skimmed, parsed := describe(c, data, false), describe(c, data, true)
			if skimmed != parsed && !bytes.Contains([]byte(parsed), []byte("an unlikely key")) {
				t.Fatalf("%s, seed %d\nskimmed: %s\nparsed: %s", c, seed, skimmed, parsed)
			}
		}
	}
}

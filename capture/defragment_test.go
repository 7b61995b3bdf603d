package capture

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"
)

// alphabet makes three fragments of 16 bytes and, with the UDP header, a last
// one of a single byte.
const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNO"

func bothVersions(t *testing.T, test func(r *rig, f [][]byte)) {
	for name, ends := range map[string][2]netip.AddrPort{"IPv4": {near, far}, "IPv6": {near6, far6}} {
		t.Run(name, func(t *testing.T) { test(newRig(t), fragmentsOf(ends[0], ends[1], 1, 16, []byte(alphabet))) })
	}
}

func TestFragmentsInAnyOrder(t *testing.T) {
	bothVersions(t, func(r *rig, f [][]byte) {
		r.feed(f[3], f[1], f[0])
		r.expect()
		r.feed(f[2])
		r.expect("4:" + alphabet)
	})
}

func TestDoubledFragmentsAreNoLoss(t *testing.T) {
	bothVersions(t, func(r *rig, f [][]byte) {
		r.feed(f[0], f[0], f[1], f[1], f[2], f[2], f[3], f[3])
		r.pass(time.Minute)
		r.expect("7:" + alphabet)
		r.feed(f...)
		r.feed(f...)
		r.Flush()
		r.expect("12:"+alphabet, "16:"+alphabet)
	})
}

func TestFragmentsOutlastAStepOfTheClock(t *testing.T) {
	for _, step := range []time.Duration{time.Hour, -time.Hour} {
		bothVersions(t, func(r *rig, f [][]byte) {
			r.feed(f[0], f[1])
			r.leap(step)
			r.feed(f[2], f[3])
			r.expect("4:" + alphabet)
		})
	}
}

func TestStaleFragmentJoinsNothingAfterASilence(t *testing.T) {
	r := newRig(t)
	old, fresh := fragmentsOf(near, far, 1, 16, []byte("old-old-OLD")), fragmentsOf(near, far, 1, 16, []byte("new-new-NEW"))
	r.feed(old[1])
	r.leap(time.Minute)
	r.feed(fresh...)
	r.expect("1: incomplete", "3:new-new-NEW")
}

func TestMissingFragments(t *testing.T) {
	bothVersions(t, func(r *rig, f [][]byte) {
		r.feed(f[0], f[1], f[3])
		r.pass(fragmentWait)
		r.expect()
		r.pass(time.Millisecond)
		if len(r.payloads) != 1 || r.payloads[0].Dst.Port() != far.Port() {
			r.t.Errorf("got %+v", r.payloads)
		}
		r.expect("3:" + alphabet[:24] + " incomplete")

		r.feed(f[1:]...)
		r.Flush()
		if len(r.payloads) != 1 || r.payloads[0].Src.Port() != 0 || r.payloads[0].Dst.Port() != 0 {
			r.t.Errorf("without the first fragment: %+v", r.payloads)
		}
		r.expect("6: incomplete")
	})
}

func TestFragmentCutBySnapLength(t *testing.T) {
	bothVersions(t, func(r *rig, f [][]byte) {
		r.feedCut(f[0], len(f[0])-3)
		r.feed(f[1:]...)
		r.expect("4:abcde truncated")
	})
}

func TestReusedIdentifierMixesNothing(t *testing.T) {
	r := newRig(t)
	old, fresh := fragmentsOf(near, far, 1, 16, []byte("old-old-OLD")), fragmentsOf(near, far, 1, 16, []byte("new-new-NEW"))
	r.feed(old[0], fresh[0], fresh[1])
	r.expect("1:old-old- incomplete", "3:new-new-NEW")

	r.feed(old[0], old[1], old[1]) // leaves over a copy of the last fragment
	r.pass(2 * copyWithin)
	r.feed(fresh...)
	r.Flush()
	r.expect("5:old-old-OLD", "8:new-new-NEW")
}

func TestFragmentedSegment(t *testing.T) {
	segment := tcpFrame(near, far, 0, 1, 0, "hello, world")[ethernetHeader+ipv4Header:]
	r := newRig(t)
	r.feed(frameOf(near, far, TCP, piece{1, 24, false}, segment[24:]), frameOf(near, far, TCP, piece{1, 0, true}, segment[:24]))
	r.expect("2:hello, world gap")
}

func TestEndlessFragmentsAreBounded(t *testing.T) {
	for _, size := range []int{8, 8000} {
		r := newRig(t)
		r.emit = func(*Payload) {}
		before := memory().HeapAlloc
		for id := range 20_000 {
			r.feed(frameOf(near6, far6, UDP, piece{id, 50_000, true}, make([]byte, size)))
		}
		if grown := int(memory().HeapAlloc - before); grown > 2*maxFragmentBytes || r.limits[tooManyDatagrams] == 0 {
			t.Errorf("fragments of %d bytes: %d bytes held, limits %v", size, grown, r.limits)
		}
	}
	r := newRig(t)
	r.feed(fragmentsOf(near, far, 1, 8, make([]byte, 8*maxFragments))...)
	if r.limits[tooManyFragments] != 1 {
		t.Errorf("limits %v", r.limits)
	}
}

// FuzzDefragmenter cuts one datagram as the script says. However the pieces
// overlap, repeat or expire, what comes out is the datagram or a start of it.
func FuzzDefragmenter(f *testing.F) {
	f.Add([]byte{0, 16, 16, 16})
	f.Add([]byte{20, 12, 4, 20, 4, 20, 0, 5, 0, 0, 31, 1})
	data := make([]byte, 32*8-udpHeader)
	must(rand.NewChaCha8([32]byte{}).Read(data))(f)
	whole := datagramOf(near, far, data)
	f.Fuzz(func(t *testing.T, script []byte) {
		r := newRig(t)
		for ; len(script) >= 2; script = script[2:] {
			start := int(script[0]%32) * 8
			end := min(start+int(script[1]%32)*8, len(whole))
			r.feed(frameOf(near, far, UDP, piece{1, start, end < len(whole)}, whole[start:end]))
			r.pass(time.Duration(script[1]/32) * fragmentWait / 4)
		}
		r.Flush()
		for _, p := range r.payloads {
			if !bytes.HasPrefix(data, p.Data) || !p.Incomplete && len(p.Data) != len(data) {
				t.Fatalf("emitted %+v", p)
			}
		}
		if r.fragments.bytes != 0 {
			t.Fatalf("%d bytes are still counted", r.fragments.bytes)
		}
	})
}

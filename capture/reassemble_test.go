package capture

import (
	"math"
	"math/rand/v2"
	"net/netip"
	"runtime"
	"strings"
	"testing"
	"time"
)

func syn(seq uint32) []byte               { return tcpFrame(near, far, flagSYN, seq, 0, "") }
func push(seq uint32, data string) []byte { return tcpFrame(near, far, flagACK, seq, 0, data) }
func fin(seq uint32, data string) []byte  { return tcpFrame(near, far, flagACK|flagFIN, seq, 0, data) }
func ack(seq uint32) []byte               { return tcpFrame(far, near, flagACK, 0, seq, "") }

func urgent(seq uint32, pointer uint16, data string) []byte {
	frame := tcpFrame(near, far, flagACK|flagURG, seq, 0, data)
	be.PutUint16(frame[ethernetHeader+ipv4Header+18:], pointer)
	return frame
}

func TestStreams(t *testing.T) {
	for name, c := range map[string]struct {
		frames [][]byte
		want   []string
	}{
		"in order":                  {[][]byte{syn(0), push(1, "ab"), push(3, ""), fin(3, "c")}, []string{"2:ab start", "4:c end"}},
		"reordered":                 {[][]byte{syn(0), fin(5, ""), push(3, "cd"), push(1, "ab")}, []string{"4:ab start", "4:cd", "4: end"}},
		"acknowledged early":        {[][]byte{syn(0), ack(5), push(3, "cd"), push(1, "ab")}, []string{"4:ab start", "4:cd"}},
		"retransmitted":             {[][]byte{syn(0), push(1, "ab"), push(1, "abcd"), push(2, "b")}, []string{"2:ab start", "3:cd"}},
		"each packet twice":         {[][]byte{syn(0), syn(0), push(1, "a"), push(1, "a"), fin(2, ""), fin(2, "")}, []string{"3:a start", "5: end"}},
		"missed SYN":                {[][]byte{push(500, "ab"), push(502, "c")}, []string{"1:ab gap", "2:c"}},
		"late SYN":                  {[][]byte{push(1, "ab"), syn(0), push(3, "c")}, []string{"1:ab gap", "3:c"}},
		"data on the SYN":           {[][]byte{tcpFrame(near, far, flagSYN, 0, 0, "ab"), push(3, "c")}, []string{"1:ab start", "2:c"}},
		"keep-alive":                {[][]byte{syn(0), push(1, "ab"), push(2, "?"), push(3, "c")}, []string{"2:ab start", "4:c"}},
		"wrapping":                  {[][]byte{syn(math.MaxUint32 - 2), push(1, "de"), push(math.MaxUint32-1, "abc")}, []string{"3:abc start", "3:de"}},
		"ports used again":          {[][]byte{syn(0), push(1, "a"), syn(900), push(901, "b")}, []string{"2:a start", "3: end", "4:b start"}},
		"again, with lower numbers": {[][]byte{syn(900), fin(901, "a"), push(1, "b")}, []string{"2:a start end", "3:b gap"}},
		"again, FIN missed":         {[][]byte{syn(900), push(901, "a"), push(1, "b")}, []string{"2:a start", "3:b gap"}},
		"again, and answered":       {[][]byte{syn(0), push(1, "a"), syn(900), tcpFrame(far, near, flagSYN|flagACK, 0, 901, "")}, []string{"2:a start", "3: end"}},
		"stray SYN":                 {[][]byte{syn(0), push(1, "a"), syn(900), ack(2), push(2, "b")}, []string{"2:a start", "5:b"}},
		"stale reset":               {[][]byte{syn(900), push(901, "a"), tcpFrame(near, far, flagRST, 5, 0, ""), push(902, "b")}, []string{"2:a start", "4:b"}},
		"keep-alive first":          {[][]byte{push(0, "\x00"), push(1, "ab")}, []string{"2:ab gap"}},
		"urgent byte":               {[][]byte{syn(0), urgent(1, 2, "a!b"), push(4, "c")}, []string{"2:ab start", "3:c"}},
		"again, SYN missed":         {[][]byte{syn(0), fin(1, "a"), push(901, "b")}, []string{"2:a start end", "3:b gap"}},
		"one wild number":           {[][]byte{syn(0), push(1, "a"), push(1<<30, "?"), push(2, "b")}, []string{"2:a start", "3:? gap", "4:b gap"}},
		"reset by the far end":      {[][]byte{syn(0), push(2, "b"), tcpFrame(far, near, flagRST, 0, 0, "")}, []string{"2:b gap", "3: end"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.feed(c.frames...)
			r.expect(c.want...)
		})
	}
}

func TestReconnectingWithTheSameNumbers(t *testing.T) {
	r := newRig(t)
	r.feed(syn(0), fin(1, "a"))
	r.pass(reconnectAfter)
	r.feed(syn(0), fin(1, "b"))
	r.expect("2:a start end", "4:b start end")
}

func TestHolesAreGivenUpOnCaptureTime(t *testing.T) {
	r := newRig(t)
	r.feed(syn(0), push(3, "cd"), push(5, "e"))
	r.pass(holeWait)
	r.expect()
	if frame, since := r.Waiting(); frame != 2 || since != epoch {
		t.Errorf("frame %d waits since %v", frame, since)
	}
	r.pass(time.Millisecond)
	r.expect("2:cd gap", "3:e")

	r.feed(push(8, "h"), ack(9))
	r.pass(ackedHoleWait + time.Millisecond)
	r.expect("4:h gap")

	r.feed(push(20, "t"), push(30, "z"))
	r.Flush()
	r.expect("6:t gap", "7:z gap")
	if frame, _ := r.Waiting(); frame != 0 {
		t.Errorf("frame %d still waits", frame)
	}
}

func TestHoleOutlastsAStepOfTheClock(t *testing.T) {
	for _, step := range []time.Duration{time.Hour, -time.Hour} {
		r := newRig(t)
		r.feed(syn(0), push(3, "cd"))
		r.leap(step)
		r.pass(time.Second)
		r.feed(push(1, "ab"))
		r.expect("3:ab start", "3:cd")
	}
}

func TestSegmentCutBySnapLength(t *testing.T) {
	r := newRig(t)
	first := push(1, "abcd")
	r.feed(syn(0))
	r.feedCut(first, len(first)-3)
	r.feed(push(5, "e"), push(6, "f"))
	r.expect("2:a start truncated", "3:e gap", "4:f")
}

func TestShuffledStreamsComeOutWhole(t *testing.T) {
	text := strings.Repeat(alphabet, 20)
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		first := -random.Uint32N(1000) // so that it often wraps
		var frames [][]byte
		for at := 0; at < len(text); {
			start, end := max(at-random.IntN(20), 0), min(at+1+random.IntN(40), len(text))
			for range 1 + random.IntN(2) {
				frames = append(frames, push(first+uint32(start), text[start:end]))
			}
			at = end
		}
		random.Shuffle(len(frames), func(i, j int) { frames[i], frames[j] = frames[j], frames[i] })
		r := newRig(t)
		r.feed(syn(first - 1))
		r.feed(frames...)
		var got []byte
		for _, p := range r.payloads {
			got = append(got, p.Data...)
		}
		if string(got) != text {
			t.Fatalf("seed %d: got %q", seed, got)
		}
	}
}

func TestAMillionConnectionsAreBounded(t *testing.T) {
	limits, emitted := 0, 0
	decoder, p := NewDecoder(func(*Payload) { emitted++ }), ethernet(push(1, "x"))
	decoder.OnLimit = func(string) { limits++ }
	before := memory().HeapAlloc
	const connections = 1_000_000
	for host := range uint32(connections) {
		be.PutUint32(p.Data[26:], host)
		check(t, decoder.Decode(p))
	}
	if grown := int(memory().HeapAlloc - before); grown > 24<<20 || limits != connections-maxStreams || emitted != connections {
		t.Errorf("%d bytes held, %d limits, %d payloads", grown, limits, emitted)
	}
	runtime.KeepAlive(decoder)
}

func TestHolesThatNeverFillAreBounded(t *testing.T) {
	for _, c := range []struct{ streams, segments, size int }{{1, 20_000, 1}, {100, 20, 30_000}} {
		r := newRig(t)
		emitted := 0
		r.streams.emit = func(p *Payload) { emitted += len(p.Data) }
		before, data := memory().HeapAlloc, strings.Repeat("x", c.size)
		for i := range c.streams * c.segments {
			src := netip.AddrPortFrom(near.Addr(), uint16(i%c.streams))
			r.feed(tcpFrame(src, far, 0, uint32(i/c.streams*(c.size+1)), 0, data))
		}
		if grown := int(memory().HeapAlloc - before); grown > 2*maxHeldBytes || r.limits[tooMuchHeld] == 0 {
			t.Errorf("%+v: %d bytes held, limits %v", c, grown, r.limits)
		}
		r.Flush()
		if emitted != c.streams*c.segments*c.size {
			t.Errorf("%+v: only %d bytes came out", c, emitted)
		}
	}
}

// FuzzReassembler sends bytes that are their own sequence numbers. So whatever
// the script does, each byte must follow the one before unless a break is marked.
func FuzzReassembler(f *testing.F) {
	f.Add([]byte{0, 0, flagSYN, 9, 4, 0, 1, 8, flagACK, 13, 0, flagFIN})
	f.Add([]byte{5, 5, 0x80, 20, 9, 0xe0, 0, 0, flagRST})
	f.Fuzz(func(t *testing.T, script []byte) {
		r := newRig(t)
		for ; len(script) >= 3; script = script[3:] {
			data, flags := make([]byte, script[1]%32), script[2]&0x1f
			for i := range data {
				data[i] = script[0] + byte(i) + flags&flagSYN/flagSYN
			}
			frame := tcpFrame(near, far, flags, uint32(int8(script[0])), 0, string(data))
			r.feedCut(frame, len(frame)-min(int(script[1]/64), len(data)))
			r.pass(time.Duration(script[2]>>5) * holeWait / 4)
		}
		r.Flush()
		next := -1
		for _, p := range r.payloads {
			if p.Start || p.Gap {
				next = -1
			}
			for _, b := range p.Data {
				if next >= 0 && int(b) != next {
					t.Fatalf("byte %d where %d belongs, in %+v", b, next, r.payloads)
				}
				next = int(b + 1)
			}
		}
		if r.streams.heldBytes != 0 {
			t.Fatalf("%d bytes are still counted", r.streams.heldBytes)
		}
	})
}

package capture

import (
	"bytes"
	"net/netip"
	"reflect"
	"testing"
)

// twins feeds two decoders alike, of which one never takes the short way.
type twins struct {
	usual, general *rig
	taken          int
}

func (w *twins) feed(frame []byte) {
	w.usual.frame++
	p := Packet{Frame: w.usual.frame, Time: epoch + Time(w.usual.frame), Link: linkEthernet, Length: len(frame), Data: frame}
	if w.usual.decodeUsual(&p) {
		w.taken++
	} else {
		_ = w.usual.decodeAny(&p)
	}
	_ = w.general.decodeAny(&p)
}

func (w *twins) areAlike() bool {
	a, b := w.usual, w.general
	isAlike := reflect.DeepEqual(a.payloads, b.payloads) && reflect.DeepEqual(a.damaged, b.damaged) &&
		a.copies.recent == b.copies.recent && reflect.DeepEqual(a.copies.directions.byKey, b.copies.directions.byKey)
	a.payloads, b.payloads = nil, nil
	return isAlike
}

// Every value of every header byte, at every length that matters, and each packet twice.
func TestTheUsualPacketIsDecodedAsAnyOther(t *testing.T) {
	offloaded := func(frame []byte) []byte {
		var ip ipPacket
		_ = ip.parse(ethernet(frame))
		sum, _ := ip.pseudoHeader()
		le.PutUint16(ip.payload[6:], fold(sum))
		return frame
	}
	for name, sound := range map[string][]byte{
		"summed":    sealed(udpFrame(near, far, "12345678")),
		"offloaded": offloaded(udpFrame(near, far, "12345678")),
		"no sum":    udpFrame(near, far, "12345678"),
	} {
		sound = append(sound, "padding"...)
		taken := 0
		for at := range usualData + 1 {
			w := twins{usual: newRig(t), general: newRig(t)}
			for value := range 256 {
				w.feed(withID(uint16(value), bytes.Clone(sound)))
				for _, cut := range []int{0, len("padding"), len("8padding"), len(sound) - at} {
					frame := withID(uint16(1000+value+cut<<8), bytes.Clone(sound))
					frame[at] = byte(value)
					w.feed(frame[:len(frame)-cut])
					w.feed(frame[:len(frame)-cut])
				}
			}
			if !w.areAlike() {
				t.Fatalf("%s: the decoders differ after changes to byte %d", name, at)
			}
			taken += w.taken
		}
		if taken < usualData*256/2 {
			t.Errorf("%s: only %d packets were taken for usual ones", name, taken)
		}
	}
}

func TestATunnelsPortIsNeverUsual(t *testing.T) {
	port := netip.AddrPortFrom(far.Addr(), portVXLAN)
	vxlan := "\x08\x00\x00\x00\x00\x00\x01\x00" + string(udpFrame(near, far, "inner"))
	r := newRig(t)
	r.feed(udpFrame(near, port, "no tunnel"), udpFrame(near, port, vxlan))
	if got := string(r.payloads[1].Data); got != "inner" {
		t.Errorf("got %q", got)
	}
}

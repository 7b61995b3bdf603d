package capture

import (
	"bytes"
	"reflect"
	"testing"
)

// Every value of every header byte, at every length that matters.
func TestTheUsualPacketIsParsedAsAnyOther(t *testing.T) {
	sound := append(sealed(udpFrame(near, far, "12345678")), "padding"...)
	taken := 0
	for at := range ethernetHeader + ipv4Header + udpHeader {
		for value := range 256 {
			for _, cut := range []int{0, len("padding"), len("8padding"), len(sound) - at} {
				p := ethernet(bytes.Clone(sound))
				p.Data[at] = byte(value)
				p.Data = p.Data[:len(sound)-cut]
				var usual, general ipPacket
				if !usual.parseUsual(p) {
					continue
				}
				taken++
				check(t, general.parse(p))
				check(t, general.parseTransport())
				if !reflect.DeepEqual(usual, general) {
					t.Fatalf("with byte %d at %#x:\n got %+v\nwant %+v", at, value, usual, general)
				}
			}
		}
	}
	if taken == 0 {
		t.Error("no packet was taken for a usual one")
	}
}

func TestAPacketThatEndsInItsUDPHeaderHasNoSum(t *testing.T) {
	whole := sealed(udpFrame(near, far, ""))
	for cut, want := range map[int]uint16{0: 0xffff, 1: 0, udpHeader: 0} {
		if got := ethernet(whole[:len(whole)-cut]).TransportSum(); got != want {
			t.Errorf("without %d bytes: got %#x, want %#x", cut, got, want)
		}
	}
}

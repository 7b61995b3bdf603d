package capture

import "testing"

func TestAPacketThatEndsInItsUDPHeaderHasNoSum(t *testing.T) {
	whole := sealed(udpFrame(near, far, ""))
	for cut, want := range map[int]uint16{0: 0xffff, 1: 0, udpHeader: 0} {
		if got := ethernet(whole[:len(whole)-cut]).TransportSum(); got != want {
			t.Errorf("without %d bytes: got %#x, want %#x", cut, got, want)
		}
	}
}

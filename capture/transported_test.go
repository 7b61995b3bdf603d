package capture

import (
	"bytes"
	"testing"
)

func TestOverwritingKeepsOnlyARightChecksumRight(t *testing.T) {
	for _, c := range []struct{ frame, want []byte }{
		{sealed(udpFrame(near, far, "secret")), sealed(udpFrame(near, far, "public"))},
		{sealed(tcpFrame(near6, far6, flagACK, 1, 1, "secret")), sealed(tcpFrame(near6, far6, flagACK, 1, 1, "public"))},
		{udpFrame(near, far, "secret"), udpFrame(near, far, "public")},
	} {
		p := ethernet(c.frame)
		p.Overwrite(p.Transported().Offset, []byte("public"))
		if !bytes.Equal(p.Data, c.want) || !bytes.HasSuffix(c.frame, []byte("secret")) {
			t.Errorf("got %x, want %x", p.Data, c.want)
		}
	}
}

func TestAPacketThatEndsInItsUDPHeaderHasNoSum(t *testing.T) {
	whole := sealed(udpFrame(near, far, ""))
	for cut := 1; cut <= udpHeader; cut++ {
		p := ethernet(whole[:len(whole)-cut])
		p.Overwrite(0, nil)
		if !bytes.Equal(p.Data, whole[:len(whole)-cut]) {
			t.Errorf("without %d bytes: got %x", cut, p.Data)
		}
	}
}

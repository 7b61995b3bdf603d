//go:build !libpcap

package capture

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestFragmentsMulticastAndDirections(t *testing.T) {
	isolate(t)
	sources := map[Direction]Source{Outbound: listenOn(t, "left"), Inbound: listenOn(t, "right")}
	all, long := listenOn(t, "any"), strings.Repeat("x", 4000)
	if details := runIP(t, "-details link show right"); !strings.Contains(details, "promiscuity 1") {
		t.Errorf("not promiscuous: %s", details)
	}
	sender(t, "239.1.2.3")(long)
	for direction, source := range sources {
		if got := drain(t, source); len(got) != 1 || string(got[0].Data) != long || got[0].Direction != direction {
			t.Errorf("direction %d: got %+v", direction, got)
		}
	}
	drain(t, all)
	sender(t, "192.0.2.2")("to a third host")
	if got := drain(t, all); len(got) != 1 || got[0].Direction != Outbound || got[0].Dst != far {
		t.Errorf("any: got %+v", got)
	}
}

func TestInterfaceGoesDownAndAway(t *testing.T) {
	isolate(t)
	source := listenOn(t, "right")
	runIP(t, "link set right down")
	if _, err := listen("right", ListenOptions{}); err == nil || !strings.Contains(err.Error(), "is down") {
		t.Errorf("got %v", err)
	}
	drain(t, source)
	runIP(t, "link delete right")
	if err := source.Next(&Packet{}); err == nil || !strings.Contains(err.Error(), "was removed") {
		t.Errorf("got %v", err)
	}
}

func TestRefusalGivesTheSetcapCommand(t *testing.T) {
	runtime.LockOSThread() // capabilities belong to the thread, which ends with the test
	var none [2]unix.CapUserData
	check(t, unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
	_, err := listen("lo", ListenOptions{})
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "sudo setcap cap_net_raw=ep ") || !strings.Contains(err.Error(), must(os.Executable())(t)) {
		t.Errorf("got %v", err)
	}
}

func TestAnyKeepsVLANTags(t *testing.T) {
	isolate(t)
	source := listenOn(t, "any")
	socket := must(unix.Socket(unix.AF_PACKET, unix.SOCK_RAW, 0))(t)
	defer unix.Close(socket)
	frame := slices.Insert(udpFrame(near, far, "tagged"), 12, 0x81, 0, 0, 42)
	check(t, unix.Sendto(socket, frame, 0, &unix.SockaddrLinklayer{Ifindex: must(net.InterfaceByName("left"))(t).Index}))
	var p Packet
	for tries := 0; tries < 50 && (p.Frame == 0 || p.Direction == Outbound); tries++ {
		_ = source.Next(&p)
	}
	if o := Headers(&p); len(o.Headers) != 4 || o.Headers[1].Name != "VLAN" || o.Headers[1].Summary != "42" || o.Dst != far {
		t.Errorf("got %+v", o)
	}
}

package capture

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// isolate moves the test's thread into a new network namespace, with loopback
// and a veth pair, left and right. Only left has an address. The thread stays
// locked, so it and the namespace end with the test.
func isolate(t testing.TB) {
	if _, err := exec.LookPath("ip"); err != nil {
		t.Skip("iproute2 is not installed")
	}
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		t.Skipf("cannot make a network namespace: %v", err)
	}
	for _, command := range []string{
		"link set lo up",
		"link add left type veth peer name right",
		"link set left up",
		"link set right up",
		"address add 192.0.2.1/24 dev left",
		"neighbour add 192.0.2.2 lladdr 02:00:00:00:00:99 dev left",
		"route add 224.0.0.0/4 dev left",
	} {
		runIP(t, command)
	}
}

func runIP(t testing.TB, command string) string {
	out, err := exec.Command("ip", strings.Fields(command)...).CombinedOutput()
	if err != nil {
		t.Fatalf("ip %s: %v: %s", command, err, out)
	}
	return string(out)
}

func listenOn(t testing.TB, name string) Source {
	source := must(listen(name, ListenOptions{Ports: []uint16{far.Port()}}))(t)
	t.Cleanup(func() { check(t, source.Close()) })
	return source
}

func sender(t testing.TB, host string) func(data string) {
	conn := must(net.ListenUDP("udp4", nil))(t)
	t.Cleanup(func() { conn.Close() })
	to := netip.AddrPortFrom(netip.MustParseAddr(host), far.Port())
	return func(data string) { must(conn.WriteToUDPAddrPort([]byte(data), to))(t) }
}

// drain decodes packets until the source has been idle three times in a row.
func drain(t testing.TB, source Source) []Payload {
	r := newRig(t)
	for idle := 0; idle < 3; idle++ {
		var p Packet
		if err := source.Next(&p); !errors.Is(err, ErrIdle) {
			check(t, errors.Join(err, r.Decode(&p)))
			idle = 0
		}
	}
	r.Flush()
	return r.payloads
}

func TestLoopbackShowsEachPacketOnce(t *testing.T) {
	isolate(t)
	sources := map[string]Source{"lo": listenOn(t, "lo"), "any": listenOn(t, "any")}
	largest := strings.Repeat("x", 65507)
	before := time.Now()
	sender(t, "127.0.0.1")(largest)
	after := time.Now()
	time.Sleep(2 * batchDelay)
	for name, source := range sources {
		got := drain(t, source)
		if len(got) != 1 || string(got[0].Data) != largest || got[0].Frame != 1 || got[0].Direction != UnknownDirection {
			t.Fatalf("%s: %d payloads", name, len(got))
		}
		if at := got[0].Time.UTC(); at.Before(before) || at.After(after) {
			t.Errorf("%s: stamped %v, but sent from %v to %v", name, at, before, after)
		}
	}
}

func TestVLANTagIsPutBack(t *testing.T) {
	isolate(t)
	source := listenOn(t, "right")
	socket := must(unix.Socket(unix.AF_PACKET, unix.SOCK_RAW, 0))(t)
	defer unix.Close(socket)
	frame := slices.Insert(udpFrame(near, far, "tagged"), 12, 0x81, 0, 0, 42)
	check(t, unix.Sendto(socket, frame, 0, &unix.SockaddrLinklayer{Ifindex: must(net.InterfaceByName("left"))(t).Index}))
	var p Packet
	for tries := 0; tries < 50 && p.Frame == 0; tries++ {
		_ = source.Next(&p)
	}
	if !slices.Equal(p.Data, frame) || p.Length != len(frame) {
		t.Errorf("got %+v, want %v", p, frame)
	}
}

func TestBurstIsKeptAndOverflowIsCounted(t *testing.T) {
	isolate(t)
	source, send := listenOn(t, "right"), sender(t, "192.0.2.2")
	for range 50_000 {
		send("12345678")
	}
	if got := len(drain(t, source)); got != 50_000 || source.Status().Dropped != 0 {
		t.Errorf("kept %d of the burst, with %+v", got, source.Status())
	}

	source, send = listenOn(t, "lo"), sender(t, "127.0.0.1")
	const sent = 1000
	for range sent {
		send(strings.Repeat("x", 60_000))
	}
	if got, dropped := len(drain(t, source)), source.Status().Dropped; dropped == 0 || got+dropped < sent {
		t.Errorf("of %d packets, %d were kept and %d counted as dropped", sent, got, dropped)
	}
}

func TestIdleTimePassesAndCloseEndsARead(t *testing.T) {
	isolate(t)
	source := listenOn(t, "lo")
	var first, second Packet
	if a, b := source.Next(&first), source.Next(&second); !errors.Is(a, ErrIdle) || !errors.Is(b, ErrIdle) || second.Time <= first.Time {
		t.Errorf("%v at %v, then %v at %v", a, first.Time, b, second.Time)
	}
	time.AfterFunc(idleAfter/2, func() { source.Close() })
	err := ErrIdle
	for errors.Is(err, ErrIdle) {
		err = source.Next(&first)
	}
	if !errors.Is(err, io.EOF) || !source.Status().Live {
		t.Errorf("got %v", err)
	}
}

func TestUnknownInterfaceListsTheKnown(t *testing.T) {
	if _, err := listen("no such one", ListenOptions{}); err == nil || !strings.Contains(err.Error(), "lo, ") {
		t.Errorf("got %v", err)
	}
}

func TestSeveralInterfacesComeInOrderOfTime(t *testing.T) {
	isolate(t)
	source := must(ListenOn([]string{"lo", "right", "lo"}, ListenOptions{Ports: []uint16{far.Port()}}))(t)
	defer source.Close()
	near, distant := sender(t, "127.0.0.1"), sender(t, "192.0.2.2")
	distant("1")
	near("2")
	distant("3")
	var got []string
	for idle := 0; idle < 10; {
		var p Packet
		if err := source.Next(&p); errors.Is(err, ErrIdle) {
			idle++
		} else if check(t, err); p.Frame == len(got)+1 {
			got = append(got, source.Interface()+" "+string(p.Data[len(p.Data)-1:]))
		}
	}
	if want := []string{"right 1", "lo 2", "right 3"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

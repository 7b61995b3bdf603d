//go:build (windows && !arm64) || (!windows && cgo && (!linux || libpcap))

package capture

import (
	"errors"
	"fmt"
	"net/netip"
	"runtime"

	"github.com/gopacket/gopacket/pcap"
)

// The flags of libpcap's list of interfaces.
const (
	pcapLoopback = 1
	pcapUp       = 2
)

func listInterfaces() ([]Interface, error) {
	devices, err := pcap.FindAllDevs()
	if err != nil {
		return nil, withAdvice(err)
	}
	var all []Interface
	for _, d := range devices {
		i := Interface{Name: d.Name, Description: d.Description, IsUp: d.Flags&pcapUp != 0, IsLoopback: d.Flags&pcapLoopback != 0}
		for _, address := range d.Addresses {
			if ip, ok := netip.AddrFromSlice(address.IP); ok {
				i.Addresses = append(i.Addresses, ip.Unmap())
			}
		}
		all = append(all, i)
	}
	return all, nil
}

func withAdvice(err error) error {
	if runtime.GOOS == "windows" {
		return fmt.Errorf("%w (live capture needs Npcap, which may ask for an administrator's terminal)", err)
	}
	return fmt.Errorf("%w (live capture needs an interface that is up, and root or access to /dev/bpf*)", err)
}

// libpcapDevice captures through libpcap, or Npcap on Windows. The build tag
// libpcap selects it on Linux too, so that it can be tested there.
type libpcapDevice struct {
	handle *pcap.Handle
	link   LinkType
}

func openDevice(name string) (device, error) {
	handle, err := activate(name, true)
	if err != nil { // many wireless and tunnel interfaces refuse promiscuous mode
		handle, err = activate(name, false)
	}
	if err != nil {
		return nil, withAdvice(err)
	}
	return &libpcapDevice{handle: handle, link: LinkType(handle.LinkType())}, nil
}

func activate(name string, isPromiscuous bool) (*pcap.Handle, error) {
	inactive, err := pcap.NewInactiveHandle(name)
	if err != nil {
		return nil, err
	}
	defer inactive.CleanUp()
	err = errors.Join(
		inactive.SetSnapLen(snapLength),
		inactive.SetPromisc(isPromiscuous),
		inactive.SetBufferSize(kernelBuffer),
		inactive.SetTimeout(batchDelay),
	)
	if err != nil {
		return nil, err
	}
	followSystemClock(inactive)
	return inactive.Activate()
}

// followSystemClock asks for precise stamps from the system's clock. By default
// Npcap reads that clock once and then counts CPU ticks, which drift from it.
// Where there is no such choice, as before Npcap 1.20, the default stays.
func followSystemClock(inactive *pcap.InactiveHandle) {
	if source, err := pcap.TimestampSourceFromString("host_hiprec"); err == nil {
		_ = inactive.SetTimestampSource(source)
	}
}

func (d *libpcapDevice) read(p *Packet) error {
	data, info, err := d.handle.ReadPacketData()
	if errors.Is(err, pcap.NextErrorTimeoutExpired) {
		return ErrIdle
	}
	if err != nil {
		return err
	}
	*p = Packet{Time: Time(info.Timestamp.UnixNano()), Link: d.link, Length: info.Length, Data: data}
	p.Direction = linkDirection(p)
	return nil
}

func (d *libpcapDevice) linkType() LinkType { return d.link }

func (d *libpcapDevice) dropped() int {
	stats, err := d.handle.Stats()
	if err != nil {
		return 0
	}
	return stats.PacketsDropped
}

func (d *libpcapDevice) close() error {
	d.handle.Close()
	return nil
}

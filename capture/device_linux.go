//go:build !libpcap

package capture

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

const (
	anyInterface = "any"
	// A block holds the largest ordinary packet. At a low rate the kernel uses
	// one block in each batchDelay, so many small ones outlast few large ones.
	ringBlock  = 128 << 10
	ringBlocks = kernelBuffer / ringBlock
)

func listInterfaces() ([]Interface, error) {
	system, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var all []Interface
	for _, s := range system {
		i := Interface{Name: s.Name, IsUp: s.Flags&net.FlagUp != 0, IsLoopback: s.Flags&net.FlagLoopback != 0}
		addresses, _ := s.Addrs() // an interface that has just gone has none
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				i.Addresses = append(i.Addresses, prefix.Addr())
			}
		}
		all = append(all, i)
	}
	return append(all, Interface{Name: anyInterface, Description: "every interface at once", IsUp: true}), nil
}

// ring is a packet socket whose packets the kernel puts into shared memory, a
// block at a time (TPACKET_V3). gopacket's afpacket does not say which way a packet
// went, and its EthernetHandle loses most of a burst.
type ring struct {
	socket   int
	isCooked bool // the kernel strips the link's header, and we write an SLL2 one
	memory   []byte
	block    int // the one being read, or waited for
	at       int // the offset in memory of its next packet
	left     int // packets in it
	data     []byte
	drops    int
}

func openDevice(name string) (device, error) {
	r := &ring{}
	var target net.Interface // index 0 stands for all
	if name != anyInterface {
		found, err := net.InterfaceByName(name)
		if err != nil {
			return nil, err
		}
		target = *found
	}
	// With protocol 0 nothing arrives before bind, which names the interface.
	var err error
	if r.socket, err = unix.Socket(unix.AF_PACKET, socketType(target), 0); err != nil {
		return nil, explainRefusal(err)
	}
	r.isCooked = !hasEthernetHeader(target)
	if err := r.start(target); err != nil {
		_ = r.close()
		return nil, err
	}
	return r, nil
}

func hasEthernetHeader(i net.Interface) bool {
	return len(i.HardwareAddr) == 6 || i.Flags&net.FlagLoopback != 0
}

func socketType(i net.Interface) int {
	if hasEthernetHeader(i) {
		return unix.SOCK_RAW | unix.SOCK_CLOEXEC
	}
	return unix.SOCK_DGRAM | unix.SOCK_CLOEXEC
}

func explainRefusal(err error) error {
	if !errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("opening a packet socket: %w", err)
	}
	program, pathErr := os.Executable()
	if pathErr != nil {
		program = os.Args[0]
	}
	if strings.ContainsAny(program, " \t\n'\"\\$`&|;<>()*?[]{}!#~") {
		program = "'" + strings.ReplaceAll(program, "'", `'\''`) + "'"
	}
	return fmt.Errorf("%w; run as root, or grant the privilege once with:\n  sudo setcap cap_net_raw=ep %s", fs.ErrPermission, program)
}

func (r *ring) start(target net.Interface) error {
	if target.Index != 0 && target.Flags&net.FlagUp == 0 {
		return errors.New("the interface is down")
	}
	if err := r.dropLoopbackDoubles(); err != nil {
		return fmt.Errorf("attaching a filter: %w", err)
	}
	if err := r.mapRing(); err != nil {
		return fmt.Errorf("setting up a %d MiB packet ring: %w", kernelBuffer>>20, err)
	}
	// This makes the kernel stamp packets as they arrive, once for all sniffers.
	if err := unix.SetsockoptInt(r.socket, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1); err != nil {
		return fmt.Errorf("asking for timestamps: %w", err)
	}
	if target.Index != 0 {
		promiscuous := &unix.PacketMreq{Ifindex: int32(target.Index), Type: unix.PACKET_MR_PROMISC}
		if err := unix.SetsockoptPacketMreq(r.socket, unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, promiscuous); err != nil {
			return fmt.Errorf("entering promiscuous mode: %w", err)
		}
	}
	everything := binary.NativeEndian.Uint16(be.AppendUint16(nil, unix.ETH_P_ALL))
	return unix.Bind(r.socket, &unix.SockaddrLinklayer{Protocol: everything, Ifindex: target.Index})
}

// dropLoopbackDoubles leaves out the outgoing copy of a packet on loopback,
// since the same packet then comes in.
func (r *ring) dropLoopbackDoubles() error {
	program, err := bpf.Assemble([]bpf.Instruction{
		bpf.LoadExtension{Num: bpf.ExtType},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: packetOutgoing, SkipTrue: 3},
		bpf.LoadExtension{Num: bpf.ExtLinkLayerType},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: deviceLoopback, SkipTrue: 1},
		bpf.RetConstant{Val: 0},
		bpf.RetConstant{Val: snapLength},
	})
	if err != nil {
		return err
	}
	filter := make([]unix.SockFilter, len(program))
	for i, step := range program {
		filter[i] = unix.SockFilter{Code: step.Op, Jt: step.Jt, Jf: step.Jf, K: step.K}
	}
	return unix.SetsockoptSockFprog(r.socket, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
}

func (r *ring) mapRing() (err error) {
	if err := unix.SetsockoptInt(r.socket, unix.SOL_PACKET, unix.PACKET_VERSION, unix.TPACKET_V3); err != nil {
		return err
	}
	request := &unix.TpacketReq3{
		Block_size: ringBlock, Block_nr: ringBlocks, Frame_size: ringBlock, Frame_nr: ringBlocks,
		Retire_blk_tov: uint32(batchDelay.Milliseconds()),
	}
	if err := unix.SetsockoptTpacketReq3(r.socket, unix.SOL_PACKET, unix.PACKET_RX_RING, request); err != nil {
		return err
	}
	r.memory, err = unix.Mmap(r.socket, 0, kernelBuffer, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return err
}

func (r *ring) blockHeader() *unix.TpacketHdrV1 {
	return (*unix.TpacketHdrV1)(unsafe.Pointer(&r.memory[r.block*ringBlock+int(unsafe.Offsetof(unix.TpacketBlockDesc{}.Hdr))]))
}

func (r *ring) read(p *Packet) error {
	for r.left == 0 {
		header := r.blockHeader()
		if atomic.LoadUint32(&header.Block_status)&unix.TP_STATUS_USER == 0 {
			if err := r.wait(); err != nil {
				return err
			}
			continue
		}
		r.at, r.left = r.block*ringBlock+int(header.Offset_to_first_pkt), int(header.Num_pkts)
		r.returnEmptyBlock()
	}
	header := (*unix.Tpacket3Hdr)(unsafe.Pointer(&r.memory[r.at]))
	from := (*unix.RawSockaddrLinklayer)(unsafe.Pointer(&r.memory[r.at+unix.SizeofTpacket3Hdr]))
	r.copyOut(p, header, from, r.memory[r.at+int(header.Mac):][:header.Snaplen])
	r.at += int(header.Next_offset)
	r.left--
	r.returnEmptyBlock()
	return nil
}

func (r *ring) returnEmptyBlock() {
	if r.left == 0 {
		atomic.StoreUint32(&r.blockHeader().Block_status, unix.TP_STATUS_KERNEL)
		r.block = (r.block + 1) % ringBlocks
	}
}

// copyOut copies the frame, so that it outlives both its block and the ring.
func (r *ring) copyOut(p *Packet, header *unix.Tpacket3Hdr, from *unix.RawSockaddrLinklayer, frame []byte) {
	const addresses = 12 // at the start of an Ethernet header
	b := r.data[:0]
	p.Link = r.linkType()
	isTagged := header.Status&unix.TP_STATUS_VLAN_VALID != 0 // and the kernel took the tag off
	switch {
	case r.isCooked:
		b = append(binary.NativeEndian.AppendUint16(b, from.Protocol), 0, 0)
		b = be.AppendUint16(be.AppendUint32(b, uint32(from.Ifindex)), from.Hatype)
		var sender [8]byte
		copy(sender[:], from.Addr[:min(from.Halen, 8)])
		b = append(append(b, from.Pkttype, from.Halen), sender[:]...)
		if isTagged {
			b = append(be.AppendUint16(b, uint16(header.Hv1.Vlan_tci)), b[:2]...)
			be.PutUint16(b, header.Hv1.Vlan_tpid)
		}
	case isTagged && len(frame) >= addresses:
		b = be.AppendUint16(append(b, frame[:addresses]...), header.Hv1.Vlan_tpid)
		b, frame = be.AppendUint16(b, uint16(header.Hv1.Vlan_tci)), frame[addresses:]
	}
	b = append(b, frame...)
	r.data, p.Data, p.Length = b, b, len(b)+int(header.Len)-int(header.Snaplen)
	p.Time = Time(header.Sec)*1e9 + Time(header.Nsec)
	p.Direction = linuxDirection(from.Hatype, from.Pkttype)
}

// wait returns nil when the ring is worth another look. An interface that goes
// down is waited for, and one that is removed is an error.
func (r *ring) wait() error {
	polled := []unix.PollFd{{Fd: int32(r.socket), Events: unix.POLLIN}}
	ready, err := unix.Poll(polled, int(idleAfter.Milliseconds()))
	switch {
	case errors.Is(err, unix.EINTR):
		return nil
	case err != nil:
		return err
	case polled[0].Revents&unix.POLLERR != 0:
		_, err := unix.GetsockoptInt(r.socket, unix.SOL_SOCKET, unix.SO_ERROR) // clears it
		return err
	case ready > 0:
		return nil
	}
	bound, _ := unix.Getsockname(r.socket)
	if link, ok := bound.(*unix.SockaddrLinklayer); ok && link.Ifindex < 0 {
		return errors.New("the interface was removed")
	}
	return ErrIdle
}

func (r *ring) linkType() LinkType {
	if r.isCooked {
		return linkSLL2
	}
	return linkEthernet
}

func (r *ring) dropped() int {
	if since, err := unix.GetsockoptTpacketStatsV3(r.socket, unix.SOL_PACKET, unix.PACKET_STATISTICS); err == nil {
		r.drops += int(since.Drops) // reading the count resets it
	}
	return r.drops
}

func (r *ring) close() error {
	var err error
	if r.memory != nil {
		err = unix.Munmap(r.memory)
	}
	return errors.Join(err, unix.Close(r.socket))
}

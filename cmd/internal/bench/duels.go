//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect/lockstep"
)

// duels is matches of the game in duel.yaml.
type duels struct {
	matches, players, ticks int
	// viaServer runs all matches at once through one port. Otherwise the players
	// form a mesh, and the matches follow each other, each on ports of its own.
	viaServer bool
	divergeAt int // from this tick on, the last player's checksum differs; 0 for never
	// lockstep, if set, has two players speak that protocol instead.
	lockstep seating
}

// seating says whether matches share their ports.
type seating string

const (
	apart     seating = "-lockstep"
	onOneFlow seating = "-rematches"
)

const (
	duelTick   = 16667 * time.Microsecond
	serverHost = 255
	serverPort = 7000
)

// duelTaps writes the captures of the server, and of the first match's players' hosts.
type duelTaps struct {
	writers map[byte]*capture.Writer
	now     capture.Time
	err     error
}

// write returns the captures, which it makes unless they are there.
func (d duels) write(parent string) (paths []string, err error) {
	dir := filepath.Join(parent, fmt.Sprintf("duels-%d-%d-%d-%t-%d%s", d.matches, d.players, d.ticks, d.viaServer, d.divergeAt, d.lockstep))
	paths, _ = filepath.Glob(filepath.Join(dir, "*.pcap"))
	if len(paths) > 0 {
		return paths, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	taps := duelTaps{writers: map[byte]*capture.Writer{}, now: capture.Time(1e18)}
	for host := range byte(d.players + 1) {
		if host == byte(d.players) && !d.viaServer {
			break
		} else if host == byte(d.players) {
			host = serverHost
		}
		file, err := os.Create(filepath.Join(dir, fmt.Sprintf("%d.pcap", host)))
		if err != nil {
			return nil, err
		}
		defer file.Close()
		taps.writers[host], paths = capture.NewPcapWriter(file), append(paths, file.Name())
	}
	for step := range d.matches * d.ticks {
		match, tick := step/d.ticks, step%d.ticks
		if d.viaServer {
			match, tick = step%d.matches, step/d.matches
		}
		if d.lockstep == "" {
			d.play(&taps, match, tick)
		} else {
			d.playLockstep(&taps, match, tick)
		}
	}
	for _, w := range taps.writers {
		taps.err = errors.Join(taps.err, w.Close())
	}
	return paths, taps.err
}

func (d duels) address(match, player int) netip.AddrPort {
	host := player
	if d.viaServer && match > 0 {
		host += d.players
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, byte(match >> 16), byte(match >> 8), byte(host)}), uint16(8000+match&0xff))
}

func (d duels) play(taps *duelTaps, match, tick int) {
	chance := func(player, turn int) uint32 {
		return rand.New(rand.NewPCG(uint64(match<<8|player), uint64(turn))).Uint32()
	}
	server, pause := netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, 0, serverHost}), serverPort), duelTick/time.Duration(4*d.players*d.players)
	if d.viaServer {
		pause /= time.Duration(d.matches)
	}
	for player := range d.players {
		sum := chance(serverHost, tick)
		if d.divergeAt > 0 && tick >= d.divergeAt && player == d.players-1 {
			sum++
		}
		input := binary.LittleEndian.AppendUint16([]byte{0xe1, 0xd0, 1, byte(player), byte(tick), byte(tick >> 8)}, uint16(chance(player, tick/5)))
		sync := binary.LittleEndian.AppendUint32([]byte{0xe1, 0xd0, 2, byte(player), byte(tick), byte(tick >> 8)}, sum)
		for _, message := range [][]byte{input, sync} {
			from := d.address(match, player)
			if d.viaServer {
				taps.send(from, server, message, pause)
				from = server
			}
			for other := range d.players {
				if other != player {
					taps.send(from, d.address(match, other), message, pause)
				}
			}
		}
	}
}

// playLockstep has each player offer a word, and echo the other's latest.
func (d duels) playLockstep(taps *duelTaps, match, tick int) {
	offer := func(player, turn int) (word uint16, signum uint32) {
		if turn < 0 {
			return 0, 0
		}
		word = uint16(rand.New(rand.NewPCG(uint64(match<<8|player), uint64(turn))).Uint32N(16))
		return word, uint32(1<<(20+player) + 16*(match*d.ticks+turn))
	}
	place := match
	if d.lockstep == onOneFlow {
		place = 0
	}
	for player := range 2 {
		var status lockstep.Status
		status.Word, status.Signum = offer(player, tick)
		status.Echo, status.EchoSignum = offer(1-player, tick-1+player)
		message, _ := status.AppendBinary(nil) // it never fails
		taps.send(d.address(place, player), d.address(place, 1-player), message, duelTick/4)
	}
}

// send shows a datagram at its sender now, and at its receiver after a pause.
func (t *duelTaps) send(from, to netip.AddrPort, payload []byte, pause time.Duration) {
	const rawIP = 101
	data := []byte{0x45, 0, 0, byte(28 + len(payload)), 0, 0, 0, 0, 64, byte(capture.UDP), 0, 0}
	data = append(append(data, from.Addr().AsSlice()...), to.Addr().AsSlice()...)
	for _, word := range []uint16{from.Port(), to.Port(), uint16(8 + len(payload)), 0} {
		data = binary.BigEndian.AppendUint16(data, word)
	}
	data = append(data, payload...)
	for _, end := range []netip.AddrPort{from, to} {
		if w := t.writers[end.Addr().As4()[3]]; w != nil && t.err == nil {
			t.err = w.Write(&capture.Packet{Time: t.now, Link: rawIP, Length: len(data), Data: data})
		}
		t.now = t.now.Add(max(pause, 5*time.Microsecond))
	}
}

package live

import (
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/tickshark/tickshark/capture"
)

// stampSlack is how far apart a piece's name, its first packet and the end of
// the piece before may be, as tcpdump buffers packets for a second.
const stampSlack = 2 * time.Second

// stampLayouts are the digits with which the names of tcpdump -G end, the longest first.
var stampLayouts = []string{"20060102150405", "060102150405", "200601021504", "0102150405", "2006010215", "150405", "1504"}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

// shape is a name with every digit a zero.
func shape(name string) string {
	return strings.Map(func(r rune) rune {
		if isDigit(r) {
			return '0'
		}
		return r
	}, name)
}

// followsInTime reports whether a capture goes on from another, as with tcpdump -G.
// Two peers' names may differ only in digits too, so these must be the time of its
// first packet, and the other must not have been written since.
func followsInTime(path, earlier string, info fs.FileInfo) bool {
	if path == earlier || shape(path) != shape(earlier) {
		return false
	}
	began, ok := firstPacketTime(path)
	if !ok || info.ModTime().After(began.Add(stampSlack)) {
		return false
	}
	for at := began.Add(-stampSlack); !at.After(began.Add(stampSlack)); at = at.Add(time.Second) {
		stamps := []string{strconv.FormatInt(at.Unix(), 10)}
		for _, layout := range stampLayouts {
			stamps = append(stamps, at.Local().Format(layout), at.Format(layout))
		}
		for _, stamp := range stamps {
			if before, ok := cutStamp(path, stamp); ok && strings.HasPrefix(earlier, before) {
				return true
			}
		}
	}
	return false
}

// cutStamp returns what stands before a name's last digits, if those are the stamp's.
func cutStamp(name, stamp string) (before string, ok bool) {
	for i := len(stamp) - 1; i >= 0; i-- {
		last := strings.LastIndexFunc(name, isDigit)
		if last < 0 || name[last] != stamp[i] {
			return "", false
		}
		name = name[:last]
	}
	return name, true
}

func firstPacketTime(path string) (_ time.Time, ok bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return time.Time{}, false
	}
	source, err := capture.Open(path)
	if err != nil {
		return time.Time{}, false
	}
	defer source.Close()
	var p capture.Packet
	err = source.Next(&p)
	return p.Time.UTC(), err == nil
}

package capture

import (
	"bytes"
	"errors"
	"slices"
)

// errForeign is wrapped by the error for a file that is known for what it is,
// and holds no readable capture or log. The error says what to do.
var errForeign = errors.New("cannot be read")

const (
	unpackIt  = "it is an archive; unpack it, and name the files in it"
	convertIt = "; convert it with editcap, which comes with Wireshark"
	viaTTY    = "it went through a terminal, which added text or turned each LF into CRLF; copy the file with scp, or capture with no terminal in the way (ssh -T, and no -t for docker or kubectl)"
	viaText   = "it was saved as text, as by PowerShell's > redirection, which loses bytes; capture again with -w FILE, or redirect in cmd.exe"
)

var foreignFormats = []struct {
	at          int
	magic, what string
}{
	{0, "PK\x03\x04", unpackIt},
	{0, "7z\xbc\xaf\x27\x1c", unpackIt},
	{0, "Rar!\x1a\x07", unpackIt},
	{0, "MSCF\x00\x00", unpackIt},
	{257, "ustar\x00", unpackIt},
	{257, "ustar  \x00", unpackIt},
	{0, "\xfd7zXZ\x00", "it is compressed with xz; unpack it, or use gzip, zstd or lz4"},
	{4, "1AY&SY", "it is compressed with bzip2; unpack it, or use gzip, zstd or lz4"},
	{0, "GMBU", "it is a Network Monitor capture" + convertIt},
	{0, "RTSS\x01\x01", "it is a Network Monitor capture" + convertIt},
	{0, "snoop\x00\x00\x00", "it is a snoop capture" + convertIt},
	{0, "\r\n\r\r\r\n", viaTTY},
}

// Parts of a file's header that are the same in any code page.
const (
	pcapVersion  = "\x02\x00\x04\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	sectionOrder = "M<+\x1a\x01\x00\x00\x00"
)

// whyForeign takes the start of a file whose header is no capture's, and
// returns nothing unless it knows the cause.
func whyForeign(start []byte) string {
	const headerWithin, bannerWithin = 64, 4096
	for _, f := range foreignFormats {
		if bytes.HasPrefix(start[min(f.at, len(start)):], []byte(f.magic)) {
			return f.what
		}
	}
	holds := func(within int, marks ...string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(start[:min(within, len(start))], []byte(mark)) })
	}
	switch {
	case holds(bannerWithin, "\xd4\xc3\xb2\xa1"+pcapVersion, "\x4d\x3c\xb2\xa1"+pcapVersion):
		return viaTTY
	case holds(headerWithin, pcapVersion, sectionOrder, inUTF16(pcapVersion), inUTF16(sectionOrder)):
		return viaText
	case holds(bannerWithin, sectionOrder):
		return viaTTY
	case holds(bannerWithin, inUTF16(".etl\x00"), inUTF16("tzres.dll")) && !bytes.HasPrefix(start, []byte("\xff\xfe")):
		return "it is a Windows event trace; convert it with 'pktmon etl2pcap', or with etl2pcapng if netsh wrote it"
	}
	return ""
}

func inUTF16(ascii string) string {
	var wide []byte
	for _, c := range []byte(ascii) {
		wide = append(wide, c, 0)
	}
	return string(wide)
}

// hasOnlyCRLF reports whether bytes look as a terminal leaves them.
func hasOnlyCRLF(b []byte) bool {
	lines := bytes.Count(b, []byte("\n"))
	return lines > 0 && bytes.Count(b, []byte("\r\n")) == lines
}

// wentThroughTerminal takes the start of a file whose header is sound. Text
// in its packets may have only CRLF too, so undoing that must also mend records.
func wentThroughTerminal(start []byte) bool {
	return hasOnlyCRLF(start) && recordsIn(bytes.ReplaceAll(start, []byte("\r\n"), []byte("\n"))) > recordsIn(start)
}

func recordsIn(start []byte) int {
	trial := &file{in: window{reader: bytes.NewReader(start)}}
	format, err := trial.readHeader()
	var p Packet
	for err == nil {
		err = format.next(&p)
	}
	return p.Frame
}

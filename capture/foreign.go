package capture

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// errForeign is wrapped by the error for a file that is known for what it is,
// and holds no readable capture or log. The error says what to do.
var errForeign = errors.New("cannot be read")

const (
	unpackIt   = "it is an archive; unpack it, and name the files in it"
	convertIt  = "; convert it with editcap, which comes with Wireshark"
	viaTTY     = "it went through a terminal, which added text or turned each LF into CRLF; copy the file with scp, or capture with no terminal in the way (ssh -T, and no -t for docker or kubectl)"
	inBase64   = "it is a capture in Base64; decode it with 'base64 -d'"
	printedOut = "it is a printout of packets; give the capture itself, as tcpdump -w FILE writes it or Wireshark saves it"
	viaText    = "it was saved as text, as by PowerShell's > redirection, which loses bytes; capture again with -w FILE, or redirect in cmd.exe"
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
	{0, "1MOyoQIABA", inBase64},
	{0, "TTyyoQIABA", inBase64},
	{0, "Cg0NC", inBase64},
	{0, "version https://git-lfs.", "it is Git LFS's pointer to a file; fetch that with 'git lfs pull'"},
}

// printout matches the start of what tcpdump, tshark and Wireshark print by default.
var printout = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\x{feff}?(?:` + strings.Join([]string{
		`tcpdump: (?:verbose output|listening on) `,
		`reading from file .*, link-type `,
		`[\d:. -]*(?:\S+ +(?:In|Out|[BMP]) +)?(?:IP6? \((?:tos|class|flowlabel|hlim) |IP6? \S+ > \S+: |ARP, Re|\S+ > \S+, ethertype )`,
		` *\d+ +[\d:. -]+ [[:xdigit:].:]{7,} +(?:→|->) +[[:xdigit:].:]{7,} +[A-Z]\S* +\d+ `,
		`Frame \d+: .*\d+ bytes on wire`,
		`"?No\."?[, ]+"?Time"?[, ]+"?Source"?[, ]+"?Destination"?[, ]+"?Protocol"?[, ]+"?Length"?[, ]+"?Info"?\s*\n`,
		`\[\s*\{\s*"_index": "packets-(?s:.*)"frame\.encap_type"`,
	}, "|") + ")")
})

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
	case holdsSectionStart(start[:min(bannerWithin, len(start))]):
		return viaTTY
	case holds(headerWithin, pcapVersion, sectionOrder, inUTF16(pcapVersion), inUTF16(sectionOrder)):
		return viaText
	case holds(bannerWithin, sectionOrder):
		return viaTTY
	case holds(bannerWithin, inUTF16(".etl\x00"), inUTF16("tzres.dll")) && !bytes.HasPrefix(start, []byte("\xff\xfe")):
		return "it is a Windows event trace; convert it with 'pktmon etl2pcap', or with etl2pcapng if netsh wrote it"
	case printout().Match(start[:min(bannerWithin, len(start))]):
		return printedOut
	}
	return ""
}

// holdsSectionStart reports whether a pcapng file begins, unharmed, after more than a byte order mark.
func holdsSectionStart(b []byte) bool {
	const orderAt = 8
	at := bytes.Index(b, []byte(sectionOrder)) - orderAt
	return at > len("\ufeff") && be.Uint32(b[at:]) == sectionBlock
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

package capture

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCountsAndTimesOfEveryFormat(t *testing.T) {
	checkFolder(t, formatsFolder, "")
}

func TestPublicPcapngFiles(t *testing.T) {
	const folder = "../../shared/captures/formats/"
	if _, err := os.Stat(folder); err != nil {
		t.Skip("the files of pcapng-test-generator are not beside the checkout")
	}
	checkFolder(t, folder, "ptg-")
}

func checkFolder(t *testing.T, folder, prefix string) {
	table := must(os.ReadFile(folder + "expected.tsv"))(t)
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		row := strings.Split(line, "\t")
		name, count, first, last, tsharkExit := row[0], row[1], row[2], row[3], row[4]
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			source := must(Open(folder + name))(t)
			defer source.Close()
			packets, err := readAll(source)
			if _, isDamage := errors.AsType[*DamageError](err); isDamage != (tsharkExit != "0") || !isDamage && err != nil {
				t.Errorf("ended with %v, and tshark with exit %s", err, tsharkExit)
			}
			if strconv.Itoa(len(packets)) != count {
				t.Fatalf("%d packets, want %s", len(packets), count)
			}
			if first != "-" && seconds(packets[0].Time) != first {
				t.Errorf("first time %s, want %s", seconds(packets[0].Time), first)
			}
			if last != "-" && seconds(packets[len(packets)-1].Time) != last {
				t.Errorf("last time %s, want %s", seconds(packets[len(packets)-1].Time), last)
			}
			if status := source.Status(); status.Size == 0 || status.Read != status.Size {
				t.Errorf("at the end the status is %+v", status)
			}
		})
	}
}

func seconds(t Time) string { return fmt.Sprintf("%d.%09d", t/1e9, t%1e9) }

func samplePaths(t testing.TB) []string {
	return must(filepath.Glob(formatsFolder + "*.pcap*"))(t)
}

// payloadLines lists each payload as frame, source port, UDP bytes, TCP bytes.
func payloadLines(t *testing.T, packets []Packet) (lines []string) {
	decoder := NewDecoder(func(p *Payload) {
		switch {
		case len(p.Data) == 0:
		case p.Transport == UDP:
			lines = append(lines, fmt.Sprintf("%d\t%d\t%x\t\t", p.Frame, p.Src.Port(), p.Data))
		default:
			lines = append(lines, fmt.Sprintf("%d\t\t\t%d\t%x", p.Frame, p.Src.Port(), p.Data))
		}
	})
	for i := range packets {
		check(t, decoder.Decode(&packets[i]))
	}
	decoder.Flush()
	return lines
}

func tshark(t *testing.T, file []byte, args ...string) []string {
	t.Helper()
	if _, err := exec.LookPath("tshark"); err != nil {
		t.Skip("tshark is not installed")
	}
	path := filepath.Join(t.TempDir(), "capture")
	check(t, os.WriteFile(path, file, 0o600))
	out := must(exec.Command("tshark", append([]string{"-n", "-r", path, "-T", "fields"}, args...)...).Output())(t)
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
}

// tshark takes long to start, so it reads all the samples as one file.
func TestPayloadsEqualTsharks(t *testing.T) {
	var merged bytes.Buffer
	writer := NewMergedWriter(&merged, "")
	var got []string
	frame := 0
	for _, path := range samplePaths(t) {
		packets, _ := readBytes(must(os.ReadFile(path))(t))
		for i := range packets {
			frame++
			packets[i].Frame = frame
			check(t, writer.WriteFrom(path, &packets[i]))
		}
		lines := payloadLines(t, packets)
		if len(lines) == 0 {
			t.Errorf("%s has no payloads", path)
		}
		got = append(got, lines...)
	}
	check(t, writer.Close())
	rows := tshark(t, merged.Bytes(), "-Y", "(udp.payload or tcp.payload) and not icmp and not icmpv6",
		"-e", "frame.number", "-e", "udp.srcport", "-e", "udp.payload", "-e", "tcp.srcport", "-e", "tcp.payload",
		"-e", "frame.interface_name", "-e", "tcp.seq_raw", "-e", "ip.id")
	var want []string
	seen := map[[2]string]bool{}
	for _, row := range rows { // tshark also shows the packets that a sample holds twice
		cells := strings.Split(row, "\t")
		path, key := cells[5], cells[3]+" "+cells[6]
		if isUDP := cells[3] == ""; isUDP {
			key = cells[1] + " " + cells[2] + " " + cells[7]
		}
		if key := [2]string{path, key}; !seen[key] {
			seen[key] = true
			want = append(want, strings.Join(cells[:5], "\t"))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-tshark +ours:\n%s", diff)
	}
}

func TestPublicCapturesGiveTsharksDatagrams(t *testing.T) {
	paths := must(filepath.Glob("../../shared/captures/public/*.pcap*"))(t)
	if len(paths) == 0 {
		t.Skip("nDPI's captures are not beside the checkout")
	}
	for _, path := range paths {
		file := must(os.ReadFile(path))(t)
		got := slices.DeleteFunc(payloadLines(t, must(readBytes(file))(t)), func(line string) bool { return strings.Contains(line, "\t\t\t") })
		want := tshark(t, file, "-Y", "udp.payload and not tcp and not icmp", "-E", "occurrence=l",
			"-e", "frame.number", "-e", "udp.srcport", "-e", "udp.payload", "-e", "tcp.srcport", "-e", "tcp.payload")
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: -tshark +ours:\n%s", path, diff)
		}
	}
}

func TestResavedSamplesKeepTheirPayloads(t *testing.T) {
	linesOf := func(name string) []string { return payloadLines(t, must(readBytes(sample(t, name)))(t)) }
	for original, copies := range map[string]string{
		"ipv6.pcap": "null-ipv6-darwin.pcap null-ipv6-npcap.pcap raw-ipv6-229.pcap",
		"eth.pcap": "big-endian.pcap big-endian.pcapng comments.pcapng eth.pcap.gz eth.pcapng eth.pcapng.gz eth.pcapng.lz4 eth.pcapng.zst " +
			"loop-108.pcap modified.pcap null.pcap qinq-9100.pcap qinq.pcap raw-101.pcap raw-ipv4-228.pcap snaplen-0.pcap " +
			"snaplen-understated.pcap tso-len0.pcap tsoffset.pcapng tsresol-2pow10.pcapng version-1.2.pcapng vlan.pcap",
	} {
		for name := range strings.FieldsSeq(copies) {
			if diff := cmp.Diff(linesOf(original), linesOf(name)); diff != "" {
				t.Errorf("-%s +%s:\n%s", original, name, diff)
			}
		}
	}
}

func TestCookedCapturesHaveDirections(t *testing.T) {
	for _, name := range []string{"any-sll.pcap", "any-sll2.pcap", "any-sll2.pcapng"} {
		senders := map[Direction]map[string]bool{Inbound: {}, Outbound: {}, UnknownDirection: {}}
		for _, p := range must(readBytes(sample(t, name)))(t) {
			senders[p.Direction][Headers(&p).Src.Addr().String()] = true
		}
		if len(senders[Inbound]) != 1 || len(senders[Outbound]) != 1 || len(senders[UnknownDirection]) != 0 {
			t.Errorf("%s: senders by direction are %v", name, senders)
		}
	}
}

func TestDropsCountedWithPacketsAndInTotals(t *testing.T) {
	packet := func(drops uint32) []byte {
		return words(packetBlock, 48, 0, 0, 0, 0, 0, 8<<16|dropsOption, drops, 0, 0, 48)
	}
	totals := words(statisticsBlock, 40, 0, 0, 0, 8<<16|interfaceDropsOption, 25, 0, 0, 40)
	source := must(NewReader(bytes.NewReader(slices.Concat(sample(t, "eth.pcapng"), packet(20), packet(5), totals, packet(1)))))(t)
	if must(readAll(source))(t); source.Status().Dropped != 26 {
		t.Errorf("got %+v", source.Status())
	}
}

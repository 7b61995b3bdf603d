package describe_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tickshark/tickshark/dissect"
)

// example is a description of the reference, with packets and what each gives.
type example struct {
	description string
	packets     []dissect.Packet
	outputs     [][]string
}

func readDoc(t testing.TB, name string) string {
	t.Helper()
	return readPage(t, "../../docs/"+name)
}

func readPage(t testing.TB, path string) string {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func examples(t testing.TB) (all []example) {
	page := readDoc(t, "describe-reference.md") + readPage(t, "testdata/examples.md")
	for _, blocks := range regexp.MustCompile("```yaml\n([^`]*)```\n\n```text\n([^`]*)```").FindAllStringSubmatch(page, -1) {
		e := example{description: blocks[1]}
		if i := slices.IndexFunc(all, func(earlier example) bool { return strings.HasPrefix(earlier.description, e.description) }); i >= 0 {
			e.description = all[i].description
		}
		for line := range strings.Lines(blocks[2]) {
			text, output, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " -> ")
			if p := packet(t, text); len(p.Data) > 0 {
				e.packets, e.outputs = append(e.packets, p), append(e.outputs, nil)
			}
			e.outputs[len(e.outputs)-1] = append(e.outputs[len(e.outputs)-1], output)
		}
		all = append(all, e)
	}
	if written := strings.Count(page, "```yaml"); len(all) != written || written == 0 {
		t.Fatalf("%d of %d descriptions have packets", len(all), written)
	}
	return all
}

func TestReferenceExamples(t *testing.T) {
	for _, e := range examples(t) {
		flow := open(t, parse(t, e.description))
		for i, packet := range e.packets {
			if diff := cmp.Diff(e.outputs[i], flow.send(packet)); diff != "" {
				t.Errorf("%s, packet %x (-manual +got):\n%s", flow.flow.Protocol, packet.Data, diff)
			}
		}
	}
}

func TestReferenceChecksums(t *testing.T) {
	rows := regexp.MustCompile("(?m)^\\| `(.*?)` \\|.*\\| 0x([[:xdigit:]]+) \\|$").FindAllStringSubmatch(readDoc(t, "describe-reference.md"), -1)
	if len(rows) < 19 {
		t.Fatalf("found only %d checksums", len(rows))
	}
	for _, row := range rows {
		flow := open(t, parse(t, fmt.Sprintf("protocol: sums\nfields:\n  line: text[9]\n  sum: {type: u%d, checksum: %s}", 4*len(row[2]), row[1])))
		packet := append([]byte("123456789"), unhex(t, row[2])...)
		if got := flow.send(dissect.Packet{Data: packet}); len(got) != 1 {
			t.Errorf("%s: %q", row[1], got)
		}
		packet[4] ^= 1
		if got := flow.send(dissect.Packet{Data: packet}); len(got) != 2 || !strings.HasPrefix(got[1], "! sums.sum") {
			t.Errorf("%s misses a flipped bit: %q", row[1], got)
		}
	}
}

package doom_test

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

func TestThreeRealPlayersWithTicdup(t *testing.T) {
	const players, headerSize, recordSize = 3, 13, 4
	read := func(name string) []byte {
		data, err := os.ReadFile("testdata/three-players/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	records := read("carol.lmp")[headerSize:]
	recorded := func(player string, tic int64) map[string]string {
		number, _ := strconv.Atoi(player)
		at := (int(tic)*players + number) * recordSize
		if at+recordSize > len(records) {
			return nil
		}
		r := records[at:]
		return map[string]string{
			"forwardmove": fmt.Sprint(int8(r[0])), "sidemove": fmt.Sprint(int8(r[1])),
			"angleturn": fmt.Sprint(256 * int(int8(r[2]))), "buttons": fmt.Sprint(r[3]),
		}
	}
	var captures []prototest.Capture
	for _, host := range []string{"alice", "bob", "carol"} {
		c := prototest.Parse(t, host+".pcap", read(host+".pcap.gz"))
		if equal, all := matchesOf(t, c)[0].check(t, recorded, 2), len(records)/2; equal != all {
			t.Errorf("%s: %d fields equal the demo, want %d", host, equal, all)
		}
		captures = append(captures, c)
	}
	expect(t, "agree", captures...)
}

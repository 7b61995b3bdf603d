package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestDebianVersionsSortAsTheyWereMade(t *testing.T) {
	if _, err := exec.LookPath("dpkg"); err != nil {
		t.Skip("needs dpkg")
	}
	earlier := "0~"
	for _, version := range strings.Fields(`0.0.0-dev 1.2.3-beta-2 1.2.3-beta-2-1-gabc1234 1.2.3-rc1 1.2.3-rc1-4-gabc1234
		1.2.3-rc1.1 1.2.3-rc2 1.2.3 1.2.3-9-gfff1234 1.2.3-10-g0001234 1.2.4-rc1 1.2.4`) {
		output, err := exec.Command("../../.ci/debian-version", version).Output()
		if err != nil {
			t.Fatal(err)
		}
		later := strings.TrimSpace(string(output))
		if err := exec.Command("dpkg", "--compare-versions", earlier, "lt", later).Run(); err != nil {
			t.Errorf("%s does not sort before %s: %v", earlier, later, err)
		}
		earlier = later
	}
}

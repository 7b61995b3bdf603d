package main

import (
	"encoding/xml"
	"os/exec"
	"strings"
	"testing"
)

func TestTheNightlyJobOfTheManual(t *testing.T) {
	_, job, _ := strings.Cut(string(contentOf(t, "../../docs/guide/ci.md")), "a nightly job")
	_, script, _ := strings.Cut(job, "```sh\n")
	script, _, _ = strings.Cut(script, "```")
	cmd := exec.CommandContext(t.Context(), toolNamed(t, "sh"), "-ec", script)
	cmd.Dir = t.TempDir()
	if got := runToEnd(t, cmd); got.status != 0 {
		t.Fatalf("status %d: %s%s", got.status, got.stdout, got.stderr)
	}
	var report struct {
		Cases []struct{} `xml:"testsuite>testcase"`
	}
	must(t, xml.Unmarshal(contentOf(t, cmd.Dir, "report.xml"), &report))
	if len(report.Cases) != 6 {
		t.Errorf("%d test cases, want 6", len(report.Cases))
	}
}

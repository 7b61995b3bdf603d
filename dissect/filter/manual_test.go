package filter_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/filter"
)

func TestManual(t *testing.T) {
	page, err := os.ReadFile("../../docs/filters.md")
	if err != nil {
		t.Fatal(err)
	}
	analysis, err := analyze.New(analyze.Options{})
	if err != nil {
		t.Fatal(err)
	}
	introduction, _, _ := strings.Cut(string(page), "\n## ")
	examples := regexp.MustCompile("(?m)^\\| `(.*?)` \\|").FindAllStringSubmatch(introduction, -1)
	if len(examples) == 0 {
		t.Fatal("the manual has no examples")
	}
	for _, example := range examples {
		if _, err := filter.Compile(example[1], analysis.Protocols()); err != nil {
			t.Errorf("%s: %v", example[1], err)
		}
	}
}

package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"strings"

	"github.com/tickshark/tickshark/cmd/internal/soak"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

// FoldersJUnit writes a test case for each folder. An inconclusive one is a
// failure, since CI servers count a skipped test as no fault.
func FoldersJUnit(w io.Writer) Folders { return &junit{w: w} }

// junit holds the cases until the end, since their counts come first.
type junit struct {
	w     io.Writer
	cases []junitCase
}

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name     string        `xml:"name,attr"`
	Class    string        `xml:"classname,attr"`
	Failure  *junitProblem `xml:"failure"`
	Error    *junitProblem `xml:"error"`
	Warnings string        `xml:"system-err,omitempty"`
}

type junitProblem struct {
	Type    desync.Verdict `xml:"type,attr"`
	Message string         `xml:"message,attr"`
	Text    string         `xml:",chardata"`
}

func (j *junit) Add(f *soak.Folder) error {
	c := junitCase{Name: dissect.Printable(f.Name), Class: "tickshark.diff", Warnings: strings.Join(mapped(f.Warnings, dissect.Printable), "\n")}
	problem := &junitProblem{Type: f.Verdict(), Message: folderSummary(f)}
	switch f.Verdict() {
	case desync.Agree:
	case soak.Failed:
		c.Error, problem.Text = problem, problem.Message
	default:
		var text strings.Builder
		if err := DiffText(&text, false, f.Result, f.Summaries); err != nil {
			return err
		}
		c.Failure, problem.Text = problem, text.String()
	}
	j.cases = append(j.cases, c)
	return nil
}

func (j *junit) End(tally *soak.Tally) error {
	counts := junitCounts{
		Name: "tickshark diff", Tests: tally.Folders,
		Failures: tally.Verdicts[desync.Desync] + tally.Verdicts[desync.Inconclusive], Errors: tally.Verdicts[soak.Failed],
	}
	if _, err := io.WriteString(j.w, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(j.w)
	encoder.Indent("", "  ")
	err := encoder.Encode(junitSuites{junitCounts: counts, Suite: junitSuite{counts, j.cases}})
	_, newlineErr := io.WriteString(j.w, "\n")
	return cmp.Or(err, newlineErr)
}

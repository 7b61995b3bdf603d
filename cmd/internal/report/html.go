package report

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"html/template"
	"image/png"
	"io"
	"strings"

	"github.com/tickshark/tickshark/cmd/internal/picture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
)

// What a page shows at most.
const (
	maxMatchesInPage = 20
	maxLanesInPage   = 24  // of a match
	maxRangesInPage  = 200 // of a match
)

var (
	//go:embed html.tmpl
	pageSource string
	//go:embed html.css
	pageStyle string
)

type htmlPage struct {
	*desync.Result
	Style       template.CSS
	Shown       []htmlMatch
	MoreMatches string // counts, by verdict
	Unknown     []htmlFlow
	MoreUnknown int
	Boards      *htmlBoards
	Summaries   []analyze.Summary
}

type htmlMatch struct {
	*desync.Match
	First      *desync.Difference
	Ranges     []desync.Difference
	MoreRanges int
	Strips     []laneStrip
	MoreLanes  int
	Plots      []networkPlot
	Tree       *htmlState
}

type htmlBoards struct {
	Picture   template.URL
	Caption   string
	Omissions []string
}

// Shortener returns a function that makes a text printable, and drops from the
// sources' names in it the folders that they all share.
func Shortener(result *desync.Result) func(text string) string {
	names := shortener(mapped(result.Sources, func(s desync.Source) string { return s.Name }))
	return func(text string) string { return names.Replace(dissect.Printable(text)) }
}

// DiffHTML writes the comparison as a page that needs no other file and has no
// script. The summaries are those of the sources that are captures.
func DiffHTML(w io.Writer, result *desync.Result, summaries []analyze.Summary, album *picture.Album) error {
	result = inFiles(result, summaries)
	page := htmlPage{Result: result, Style: template.CSS(pageStyle), Summaries: summaries}
	chosen, rest := gravestMatches(result.Matches, maxMatchesInPage)
	page.MoreMatches = rest
	for _, i := range chosen {
		page.Shown = append(page.Shown, newHTMLMatch(&result.Matches[i]))
	}
	flows, more := firstOf(result.Flows, maxFlowsShown)
	page.Unknown, page.MoreUnknown = mapped(flows, newHTMLFlow), more
	if boards := album.Boards(result, Shortener(result)); !boards.IsEmpty() {
		var file bytes.Buffer
		moment := boards.Telling()
		if err := png.Encode(&file, boards.Still(moment)); err != nil {
			return err
		}
		page.Boards = &htmlBoards{
			Picture: template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes())),
			Caption: boards.Caption(moment), Omissions: boards.Omissions(),
		}
	}
	layout, err := template.New("page").Funcs(pageFunctions(result, summaries)).Parse(pageSource + stateSource)
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := layout.Execute(&text, page); err != nil {
		return err
	}
	_, err = io.WriteString(w, strings.ReplaceAll(text.String(), glue, " ")) // from the phrases shared with the text
	return err
}

func pageFunctions(result *desync.Result, summaries []analyze.Summary) template.FuncMap {
	names := shortener(fileNames(result, summaries))
	return template.FuncMap{
		"short":       func(text string) string { return names.Replace(dissect.Printable(text)) },
		"packetsIn":   packetsIn,
		"frameOf":     func(at dissect.Place) string { return strings.TrimPrefix(cited(at.Flow.Pieces, at.Frame), "frame ") },
		"capitalised": capitalised, "grouped": grouped, "counted": dissect.Counted, "share": share, "millis": millis, "span": span,
		"compared": comparedText, "column": columnTitle, "clipped": clipped, "takenAt": takenAt,
		"changes": changesText, "difference": differenceText, "player": playerName, "basis": guessBasis,
		"fieldsTitle": fieldsTitle, "newFields": newFieldsText, "setAside": setAsideTexts,
		"unit": (&diffPage{summaries: summaries}).unitOf,
		"summary": func(source string) *analyze.Summary {
			if s, isCapture := summaryOf(summaries, source); isCapture {
				return &s
			}
			return nil
		},
	}
}

// firstOf returns the first items up to a limit, and counts the rest.
func firstOf[T any](items []T, limit int) (first []T, more int) {
	return items[:min(len(items), limit)], max(0, len(items)-limit)
}

func newHTMLMatch(m *desync.Match) htmlMatch {
	shown := htmlMatch{Match: m, Plots: networkPlots(m.Directions), Tree: newHTMLState(m)}
	shown.Ranges, shown.MoreRanges = firstOf(m.Differences, maxRangesInPage)
	telling := -1
	if len(m.Differences) > 0 {
		shown.First = &m.Differences[0]
		telling = shown.First.Lane
	}
	if telling >= 0 && telling < len(m.Lanes) {
		shown.Strips = append(shown.Strips, newLaneStrip(&m.Lanes[telling], &shown.First.Tick))
	}
	for i := range m.Lanes {
		switch {
		case i == telling:
		case len(shown.Strips) == maxLanesInPage:
			shown.MoreLanes++
		default:
			shown.Strips = append(shown.Strips, newLaneStrip(&m.Lanes[i], nil))
		}
	}
	if len(shown.Strips) > 0 {
		shown.Strips[0].Open = true
	}
	return shown
}

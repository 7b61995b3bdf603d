package picture

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

var paints = map[rune]color.RGBA{'r': {0xc0, 0x10, 0x10, 0xff}, 'g': {0x10, 0xc0, 0x10, 0xff}, 'b': {0x10, 0x10, 0xc0, 0xff}}

// rowView shows a message's Data as a board of one row: a letter is a colour,
// a dot is empty and a question mark is fog. The Memo is the step.
type rowView struct {
	dissect.View
	doubt string
}

func (v rowView) Grids(m *dissect.Message) []dissect.Grid {
	var row dissect.Row
	for _, letter := range string(m.Data) {
		cell := dissect.Cell{Hidden: letter == '?'}
		if colour, ok := paints[letter]; ok {
			cell.Symbol, cell.Color = letter, colour
		}
		row.Cells = append(row.Cells, cell)
	}
	return []dissect.Grid{{Name: "x", Viewer: m.Flow.Source, Step: int64(m.Memo), Columns: len(row.Cells), Rows: []dissect.Row{row}, Doubt: v.doubt}}
}

// film is a capture with a board each second.
type film struct {
	boards   string // with spaces between
	start    time.Duration
	numbered bool
	doubt    string
}

const epoch = capture.Time(1_700_000_000 * time.Second)

func boardsOf(result *desync.Result, films ...film) *Boards {
	var album Album
	for i, f := range films {
		flow := &dissect.Flow{Source: string(rune('A' + i))}
		if i < len(result.Matches) {
			result.Matches[i].Flows = []*dissect.Flow{flow}
		}
		for n, board := range strings.Fields(f.boards) {
			m := dissect.Message{Data: []byte(board), View: rowView{doubt: f.doubt}}
			m.Flow, m.Frame, m.Time = flow, n+1, epoch.Add(f.start+time.Duration(n)*time.Second)
			if f.numbered {
				m.Memo = uint64(n + 1)
			}
			album.Add(&m)
		}
	}
	return album.Boards(result, dissect.Printable)
}

func TestWhichCellsDiffer(t *testing.T) {
	const play = "r... rg.. rgb. rgbr ggbr gbbr"
	for name, test := range map[string]struct {
		a, b    film
		matches int
		frame   int // of the first difference; 0 for none
		columns []int
	}{
		"by step, whatever the clocks": {a: film{boards: play, numbered: true}, b: film{boards: "r... rg.. rgr. rgrr", numbered: true, start: time.Hour}, frame: 3, columns: []int{2}},
		"one capture ends first":       {a: film{boards: play, numbered: true}, b: film{boards: "r... rg..", numbered: true}},
		"by content, an hour apart":    {a: film{boards: play}, b: film{boards: "rg.. rgb. rgbr ggbr gbbr", start: time.Hour}},
		"by content, a wrong cell":     {a: film{boards: play}, b: film{boards: "r... rg.. rgb. rgbr ggbr gbbb", start: -time.Hour}, frame: 6, columns: []int{3}},
		"fog agrees with anything":     {a: film{boards: play}, b: film{boards: "r.?? rg?? rg?? rg?? gg?? gb??"}},
		"doubt without steps":          {a: film{boards: play}, b: film{boards: "bbbb bbbb bbbb", doubt: "partial"}},
		"two matches":                  {a: film{boards: play, numbered: true}, b: film{boards: "bbbb", numbered: true}, matches: 2},
	} {
		boards := boardsOf(&desync.Result{Matches: make([]desync.Match, test.matches)}, test.a, test.b)
		frame, columns := 0, []int(nil)
		if moment, found := boards.FirstDifference(); found {
			panels := boards.subjects[0].panelsAt(moment)
			frame = panels[0].state.message.Frame
			for _, c := range panels[1].differing {
				columns = append(columns, c.X)
			}
		}
		if frame != test.frame || !slices.Equal(columns, test.columns) {
			t.Errorf("%s: columns %v differ at frame %d, want %v at %d", name, columns, frame, test.columns, test.frame)
		}
	}
}

// cellsOf reads the first row of a panel back from a picture. A marked cell is in upper case.
func cellsOf(picture image.Image, panel image.Rectangle, columns int) string {
	var row []byte
	for x := range columns {
		corner := panel.Min.Add(image.Pt(gridPadding+x*cellSize, headerHeight+gridPadding))
		letter := byte('.')
		for l, colour := range paints {
			if picture.At(corner.X+8, corner.Y+cellSize-8) == colour {
				letter = byte(l)
			}
		}
		if picture.At(corner.X+cellSize/2, corner.Y) == alarm {
			letter = bytes.ToUpper([]byte{letter})[0]
		}
		row = append(row, letter)
	}
	return string(row)
}

func TestAStillMarksBothVersions(t *testing.T) {
	boards := boardsOf(new(desync.Result), film{boards: "r... rgb. rgbr", numbered: true}, film{boards: "r... rrb. rrbr", numbered: true})
	places, _ := layOut(boards.subjects)
	atFrame, _ := boards.AtFrame("B", 1)
	for moment, want := range map[capture.Time]string{boards.Telling(): "rGb. rRb.", atFrame: "r... r..."} {
		still := boards.Still(moment)
		if got := cellsOf(still, places[0][0], 4) + " " + cellsOf(still, places[0][1], 4); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnAnimationPlaysEveryBoard(t *testing.T) {
	const play = "r... rg.. .gb. ...r"
	boards := boardsOf(new(desync.Result), film{boards: play})
	animation, _ := boards.Animation()
	var file bytes.Buffer
	if err := gif.EncodeAll(&file, animation); err != nil {
		t.Fatal(err)
	}
	read, err := gif.DecodeAll(&file)
	if err != nil {
		t.Fatal(err)
	}
	places, size := layOut(boards.subjects)
	screen := image.NewRGBA(image.Rectangle{Max: size})
	var seen []string
	for _, frame := range read.Image {
		draw.Draw(screen, frame.Rect, frame, frame.Rect.Min, draw.Over)
		seen = append(seen, cellsOf(screen, places[0][0], 4))
	}
	if got := strings.Join(seen, " "); got != play {
		t.Errorf("got %s, want %s", got, play)
	}
}

func TestALongCaptureStaysBounded(t *testing.T) {
	boards := boardsOf(new(desync.Result), film{boards: strings.Repeat("r. .g ", 2*maxMessages) + "rr bb", numbered: true})
	if kept := len(boards.subjects[0].versions[0].states); kept > maxMessages || kept < maxMessages/4 || len(boards.Omissions()) != 1 {
		t.Errorf("%d boards are kept, with the notes %q", kept, boards.Omissions())
	}
	places, _ := layOut(boards.subjects)
	if last := cellsOf(boards.Still(boards.Telling()), places[0][0], 2); last != "bb" {
		t.Errorf("the last board is %s", last)
	}
	if animation, _ := boards.Animation(); len(animation.Image) > maxFrames {
		t.Errorf("the animation has %d frames", len(animation.Image))
	}
}

type terrainView struct {
	dissect.View
	heights []float64
}

func (v terrainView) HeightMap(*dissect.Message) dissect.HeightMap {
	edge := int(math.Sqrt(float64(len(v.heights))))
	return dissect.HeightMap{EdgePoints: edge, EdgeLength: 10, Heights: v.heights, Types: make([]uint8, len(v.heights))}
}

// brightness draws terrain, and measures the relief at shares of its width, halfway down.
func brightness(heights []float64, shares ...float64) (levels []uint8) {
	var terrains Terrains
	terrains.Add(&dissect.Message{Place: dissect.Place{Flow: new(dissect.Flow)}, View: terrainView{heights: heights}})
	still := terrains.Still()
	for _, share := range shares {
		at := still.At(margin+int(share*reliefSize), margin+headerHeight+reliefSize/2)
		levels = append(levels, color.GrayModel.Convert(at).(color.Gray).Y)
	}
	return levels
}

func TestARidgeIsLitFromTheLeft(t *testing.T) {
	for _, top := range []float64{1e-9, 5, math.MaxFloat64} {
		levels := brightness(slices.Repeat([]float64{-top, top, -top}, 3), 0.25, 0.5, 0.75)
		if left, crest, right := levels[0], levels[1], levels[2]; crest <= left || left <= right {
			t.Errorf("height %g: the left slope, the crest and the right slope have brightness %v", top, levels)
		}
	}
}

func TestTerrainWithNoSpanIsFlat(t *testing.T) {
	for _, heights := range [][]float64{{7}, {7, 7, 7, 7}, {math.NaN()}, {math.Inf(1), math.Inf(1), math.Inf(1), math.Inf(1)}} {
		if levels := brightness(heights, 0.1, 0.9); levels[0] != levels[1] || levels[0] < 0x40 {
			t.Errorf("%v: brightness %v", heights, levels)
		}
	}
}

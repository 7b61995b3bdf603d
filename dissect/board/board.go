// Package board reads the frames in which a server sends a client its view of
// a 16 x 16 board: raw or run-length coded, over UDP or TCP.
//
// Frames carry no number, so they yield no samples. Two clients' views are
// compared by time and content, and a difference is only a warning.
package board

import (
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

var (
	encodingSetting = dissect.Setting{Name: "board.encoding", Default: "auto", Choices: encodingNames, Help: "How frames are written"}
	vectorsSetting  = dissect.Setting{Name: "board.vectors", Default: "nsew", Choices: []string{"nsew", "nesw"}, Help: "The directions of a cell's bits 5 to 2"}
	budgetSetting   = dissect.Setting{Name: "board.budget", Default: "1024", Help: "The bytes a second that a server may send to one client"}

	fogLeakAlert    = dissect.AlertType{Code: "board.fog-leak", Severity: dissect.Error, Help: "A cell in the fog is not all zeros, and so gives its content away"}
	strayBitsAlert  = dissect.AlertType{Code: "board.stray-bits", Severity: dissect.Note, Help: "A cell sets bits that mean nothing: spare ones, or troops or vectors with no player"}
	overBudgetAlert = dissect.AlertType{Code: "board.over-budget", Severity: dissect.Warning, Help: "A flow keeps above board.budget"}
	differAlert     = dissect.AlertType{Code: "board.views-differ", Severity: dissect.Warning, Help: "Two captures disagree about a cell that both clients can see"}
	skippedAlert    = dissect.AlertType{Code: "board.skipped", Severity: dissect.Note, Help: "TCP bytes belong to no whole frame, or frames are too many to compare"}
)

// Protocol is the board protocol.
type Protocol struct{}

// Info implements dissect.Protocol.
func (Protocol) Info() dissect.Info {
	return dissect.Info{
		Name: "board", Title: "Board frames",
		Transports: []capture.Transport{capture.UDP, capture.TCP},
		Kinds:      []string{"frame"},
		Fields: []dissect.FieldInfo{
			{Name: "board.encoding", Type: dissect.TextField, Help: "raw or rle"},
			{Name: "board.cells", Type: dissect.AnyField, Help: "The 256 cells, in reading order"},
			{Name: "board.cells.visible", Type: dissect.BoolField, Help: "Whether the client may see the cell"},
			{Name: "board.cells.player", Type: dissect.NumberField, Help: "The occupant, from 1 to 7; 0 for none"},
			{Name: "board.cells.troops", Type: dissect.NumberField, Help: "From 1 to 64; 0 if the cell is unoccupied"},
			{Name: "board.cells.vectors", Type: dissect.TextField, Help: "The movement orders, such as nw"},
			{Name: "board.cells.spare", Type: dissect.NumberField, Help: "The two unused bits; present only if one is set"},
		},
		Settings: []dissect.Setting{encodingSetting, vectorsSetting, budgetSetting},
		Alerts:   []dissect.AlertType{fogLeakAlert, strayBitsAlert, overBudgetAlert, differAlert, skippedAlert},
	}
}

// New implements dissect.Protocol.
func (Protocol) New(out dissect.Output, config dissect.Config) (dissect.Dissector, error) {
	budget, err := config.Int(budgetSetting)
	if err != nil {
		return nil, err
	}
	return &dissector{
		out: out, budget: budget, keepsHistory: config.SeveralCaptures,
		encoding: encoding(max(0, slices.Index(encodingNames, config.Text(encodingSetting)))),
		view:     &frameView{directions: config.Text(vectorsSetting)},
	}, nil
}

type dissector struct {
	out      dissect.Output
	encoding encoding
	budget   int
	view     *frameView
	sides    [2]evidence // of the flow last asked about

	keepsHistory bool
	histories    []*history
	keptFrames   int
}

package tui

import (
	"errors"
	"slices"

	bubblecursor "github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/tickshark/tickshark/dissect/filter"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

const (
	maxTyped      = 1024
	maxCandidates = 8 // shown at once
)

// prompt is a line that the user types at the bottom of the screen.
type prompt struct {
	label, help string
	input       textinput.Model
	submit      func(string) error
	err         error

	complete   func(text string, cursor int) filter.Completion // may be nil
	completion filter.Completion
	choice     int
}

func newPrompt(label, text, help string, submit func(string) error) *prompt {
	p := &prompt{label: label, help: help, submit: submit, input: textinput.New()}
	p.input.CharLimit = maxTyped
	p.input.Cursor.SetMode(bubblecursor.CursorStatic)
	p.input.Focus()
	p.input.SetValue(text)
	return p
}

// press reports whether the prompt is over.
func (p *prompt) press(key tea.KeyMsg) bool {
	candidates := p.completion.Candidates
	switch key.Type {
	case tea.KeyEsc:
		return true
	case tea.KeyEnter:
		p.err, p.completion = p.submit(p.input.Value()), filter.Completion{}
		if mistake, ok := errors.AsType[*filter.Error](p.err); ok {
			p.input.SetCursor(mistake.Column - 1)
		}
		return p.err == nil
	case tea.KeyUp, tea.KeyCtrlP:
		p.choice = max(p.choice-1, 0)
		return false
	case tea.KeyDown, tea.KeyCtrlN:
		p.choice = max(min(p.choice+1, len(candidates)-1), 0)
		return false
	case tea.KeyTab:
		p.accept()
	default:
		p.input, _ = p.input.Update(key)
	}
	p.err, p.choice = nil, 0
	if p.complete != nil {
		p.completion = p.complete(p.input.Value(), p.input.Position())
	}
	return false
}

// accept types the chosen candidate, or the name that an error suggests.
func (p *prompt) accept() {
	text, c := []rune(p.input.Value()), p.completion
	var name string
	if mistake, ok := errors.AsType[*filter.Error](p.err); ok && mistake.Suggestion != "" {
		c, name = p.complete(string(text), min(mistake.Column, len(text))), mistake.Suggestion
	} else if len(c.Candidates) > 0 {
		name = c.Candidates[p.choice].Name
	} else {
		return
	}
	p.input.SetValue(string(slices.Replace(text, c.Start, c.End, []rune(name)...)))
	p.input.SetCursor(c.Start + len([]rune(name)))
}

// draw puts the text on its line, and what helps with it over the end of the body.
func (p *prompt) draw(body, line screen.Area) {
	text, position := []rune(p.input.Value()), p.input.Position()
	x := line.Text(1, 0, heading, p.label+": ")
	first := 0
	for first < position && x+screen.Width(string(text[first:position])) >= line.W-1 {
		first++
	}
	line.Text(x, 0, plain, string(text[first:]))
	caret := x + screen.Width(string(text[first:position]))
	line.Sub(caret, 0, 1, 1).Paint(plain.With(screen.Reverse))

	switch mistake, isMistake := errors.AsType[*filter.Error](p.err); {
	case p.err != nil:
		reason := p.err.Error()
		if isMistake && mistake.Suggestion != "" {
			reason += " Tab takes it."
		}
		lines := len(screen.Wrap("× "+reason, body.W-2))
		popUp(body, lines, "").Paragraph(0, bad, "× "+reason)
		if isMistake {
			line.Sub(caret, 0, 1, 1).Paint(alarm)
		}
	case len(p.completion.Candidates) > 0:
		p.drawCandidates(body)
	default:
		popUp(body, 1, "").Text(0, 0, faint, p.help)
	}
}

func (p *prompt) drawCandidates(body screen.Area) {
	candidates := p.completion.Candidates
	box := popUp(body, min(len(candidates), maxCandidates), "tab completes, ↑↓ choose")
	first := max(p.choice-box.H+1, 0)
	var rows [][]span
	for _, c := range candidates[first:min(first+box.H, len(candidates))] {
		rows = append(rows, []span{{c.Name, strong}, {string(c.Type), accent}, {c.Help, faint}})
	}
	drawTable(box, rows, 2)
	box.Line(p.choice - first).Paint(selected)
}

// popUp clears the last lines of an area, under a rule.
func popUp(a screen.Area, lines int, title string) screen.Area {
	_, box := a.SplitTop(a.H - lines - 1)
	box.Fill(plain, " ")
	return rule(box, title).Inset(1)
}

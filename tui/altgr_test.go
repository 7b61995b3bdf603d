package tui

import (
	"testing"

	tea "github.com/charmbracelet/bubbletea"
)

func TestAltGrTypesItsCharacter(t *testing.T) {
	u := explore(t, samples(t, "core/lockstep-clean/a"))
	withAlt := func(r rune) { u.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}, Alt: true}) }
	if withAlt('/'); u.prompt == nil {
		t.Fatal("AltGr and a key that types / open no filter")
	}
	for _, r := range "x @b[" { // Alt+B is a word back
		withAlt(r)
	}
	if typed := u.prompt.input.Value(); typed != "x [@" {
		t.Errorf("typed %q", typed)
	}
}

package main

import (
	"fmt"
	"os"
	"testing"
)

func TestOnlyAClosedPipeIsNoFailure(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	r.Close()
	if _, err = w.WriteString("x"); err == nil || unlessPipeClosed(fmt.Errorf("report: %w", err)) != nil {
		t.Errorf("a write to a closed pipe gives %v, which is not taken for one", err)
	}
	w.Close()
	if _, err = w.WriteString("x"); unlessPipeClosed(err) == nil {
		t.Errorf("%v is taken for a closed pipe", err)
	}
}

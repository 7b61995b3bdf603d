package report

import (
	"io"
	"net/netip"
	"strings"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// InterfacesText lists what can be sniffed.
func InterfacesText(w io.Writer, palette Palette, interfaces []capture.Interface) error {
	t := table{headings: []string{"interface", "state", "addresses"}}
	for _, i := range interfaces {
		state := "down"
		if i.IsUp {
			state = "up"
		}
		if i.IsLoopback {
			state += ", loopback"
		}
		details := mapped(i.Addresses, netip.Addr.String)
		if i.Description != "" {
			details = append(details, "("+i.Description+")")
		}
		t.add(dissect.Printable(i.Name), state, dissect.Printable(strings.Join(details, " ")))
	}
	p := &page{Palette: palette}
	p.table(t)
	return p.writeTo(w)
}

type interfaceJSON struct {
	Name        rawText      `json:"name"`
	Description rawText      `json:"description"`
	Addresses   []netip.Addr `json:"addresses"`
	IsUp        bool         `json:"up"`
	IsLoopback  bool         `json:"loopback"`
}

// InterfacesJSON writes one object a line for each interface.
func InterfacesJSON(w io.Writer, interfaces []capture.Interface) error {
	for _, i := range interfaces {
		err := writeJSON(w, interfaceJSON{
			Name: rawText(i.Name), Description: rawText(i.Description), Addresses: orEmpty(i.Addresses),
			IsUp: i.IsUp, IsLoopback: i.IsLoopback,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

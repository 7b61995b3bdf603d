package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/cmd/internal/report"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/filter"
)

func newInterfacesCommand() *cobra.Command {
	var format formatFlag
	cmd := &cobra.Command{
		Use:   "interfaces",
		Short: "List the interfaces that can be sniffed",
		Args:  noArguments,
		RunE: func(*cobra.Command, []string) error {
			interfaces, err := capture.Interfaces()
			if err != nil {
				return err
			}
			if format.chosen == formatJSON {
				return report.InterfacesJSON(os.Stdout, interfaces)
			}
			return report.InterfacesText(os.Stdout, paletteOf(os.Stdout), interfaces)
		},
	}
	format.register(cmd, "(default: text)", formatText, formatJSON)
	return cmd
}

func completeInterface(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	interfaces, _ := capture.Interfaces() // on an error there is nothing to offer
	var names []string
	for _, i := range interfaces {
		names = append(names, i.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func newProtocolsCommand() *cobra.Command {
	var flags analysisFlags
	var format formatFlag
	cmd := &cobra.Command{
		Use:   "protocols [NAME...]",
		Short: "List the protocols, with their fields, settings and alerts",
		Long: `Protocols lists the fields that a filter can name, the settings that --set can
change and the alerts that can be raised, for every protocol or the named ones.
What belongs to no protocol is listed under the name capture.`,
		Example: `  tickshark protocols lockstep
  tickshark protocols --describe mygame.yaml mygame`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, names []string) error {
			j, err := flags.newJob()
			if err != nil {
				return err
			}
			common := dissect.Info{Name: "capture", Title: "Any packet, and the capture itself", Fields: filter.Fields(), Alerts: analyze.CaptureAlerts()}
			infos, err := named(append(slices.Clone(j.Protocols()), common), names)
			if err != nil {
				return err
			}
			if format.chosen == formatJSON {
				return report.ProtocolsJSON(os.Stdout, infos)
			}
			return report.ProtocolsText(os.Stdout, paletteOf(os.Stdout), infos)
		},
	}
	format.register(cmd, "(default: text)", formatText, formatJSON)
	flags.registerDescribe(cmd)
	return cmd
}

// named picks protocols by name, or all of them for no names.
func named(infos []dissect.Info, names []string) ([]dissect.Info, error) {
	if len(names) == 0 {
		return infos, nil
	}
	var known []string
	for _, info := range infos {
		known = append(known, info.Name)
	}
	var picked []dissect.Info
	for _, name := range names {
		i := slices.Index(known, strings.ToLower(name))
		if i < 0 {
			return nil, fmt.Errorf("there is no protocol %q; there are: %s", name, strings.Join(known, ", "))
		}
		picked = append(picked, infos[i])
	}
	return picked, nil
}

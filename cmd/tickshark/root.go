package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"
)

// version is set by the release build, with -ldflags "-X main.version=...".
var version string

func versionText() string {
	built := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		built = info.Main.Version
	}
	return cmp.Or(version, built, "(devel)")
}

func newRootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "tickshark",
		Short: "Analyse game traffic, and find the tick at which peers stopped agreeing",
		Long: `Tickshark decodes the traffic of networked games, live or from captures. Given
a capture or a log from each peer, it finds the tick at which they stopped
agreeing, and whether the network or the game is at fault.

Exit status:
  0  done; for diff, the peers agree
  1  diff found a desync, or check an alert of severity error
  2  the job could not be done: usage, an unreadable file, no permission
  3  diff was inconclusive`,
		Example: `  tickshark demo
  tickshark sniff -i eth0 -w a.pcapng      # at each peer, during the match
  tickshark diff a.pcapng b.pcapng`,
		Version:           versionText(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		DisableAutoGenTag: true,
	}
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(
		newDemoCommand(),
		newReplayCommand(),
		newSniffCommand(),
		newDiffCommand(),
		newInferCommand(),
		newCheckCommand(),
		newExportCommand(),
		newSimulateCommand(),
		newInterfacesCommand(),
		newProtocolsCommand(),
		newManCommand(),
	)
	refuseUnknownTopics(root)
	refuseRepeats(root)
	return root
}

// refuseUnknownTopics mends the commands that cobra adds, which answer a wrong
// word with their help and status 0.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.Args = cobra.ArbitraryArgs
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				const shells = "bash, zsh, fish or powershell"
				if len(args) == 0 {
					return usageError(cmd, errors.New("completion needs a shell: "+shells))
				}
				return usageError(cmd, fmt.Errorf("there is no completion for %q; want %s", args[0], shells))
			}
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				if found, rest, err := root.Find(args); err != nil || len(rest) > 0 && found.HasSubCommands() {
					return usageError(root, fmt.Errorf("there is no command %q", strings.Join(args, " ")))
				}
				return nil
			}
		}
	}
}

// refuseRepeats keeps a second filter or output from silently replacing the first.
func refuseRepeats(cmd *cobra.Command) {
	for _, name := range []string{"filter", "write", "output"} {
		if flag := cmd.Flags().Lookup(name); flag != nil {
			flag.Value = once{flag.Value, flag}
		}
	}
	for _, child := range cmd.Commands() {
		refuseRepeats(child)
	}
}

// once is the value of a flag that takes only one.
type once struct {
	pflag.Value
	flag *pflag.Flag
}

func (o once) Set(text string) error {
	if o.flag.Changed && text != o.String() {
		return fmt.Errorf("it was already given as %q, and takes only one", o.String())
	}
	return o.Value.Set(text)
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
}

// needs is a cobra.PositionalArgs that says what is missing. A most of 0 sets
// no limit.
func needs(what string, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || most > 0 && len(args) > most {
			return usageError(cmd, fmt.Errorf("%s needs %s", cmd.Name(), what))
		}
		return nil
	}
}

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usageError(cmd, fmt.Errorf("%s does not take %q", cmd.Name(), args[0]))
	}
	return nil
}

func newManCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "man DIR",
		Short:  "Write the manual pages into a folder",
		Hidden: true,
		Args:   needs("one folder", 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := os.MkdirAll(args[0], 0o777); err != nil {
				return err
			}
			header := &doc.GenManHeader{Section: "1", Source: "tickshark " + versionText(), Manual: "User Commands"}
			return doc.GenManTree(cmd.Root(), header, args[0])
		},
	}
}

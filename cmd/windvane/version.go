package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker: -X main.version=v1.2.3.
var version string

// build describes what the binary was built from.
type build struct {
	Version string `json:"version"`
	// Commit is empty unless the binary was built in a git checkout.
	Commit   string `json:"commit,omitempty"`
	Modified bool   `json:"modified,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func describeBuild() build {
	info, _ := debug.ReadBuildInfo()
	return buildOf(version, cmp.Or(info, &debug.BuildInfo{}))
}

func buildOf(stamped string, info *debug.BuildInfo) build {
	b := build{
		Version:  cmp.Or(stamped, info.Main.Version),
		Go:       runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
	if b.Version == "" || b.Version == "(devel)" {
		b.Version = "devel"
	}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			b.Commit = setting.Value
		case "vcs.modified":
			b.Modified = setting.Value == "true"
		}
	}
	return b
}

func (b build) String() string {
	origin := ""
	if b.Commit != "" {
		origin = fmt.Sprintf("commit %.12s, ", b.Commit)
	}
	if b.Modified {
		origin += "modified, "
	}
	return fmt.Sprintf("windvane %s (%s%s, %s)", b.Version, origin, b.Go, b.Platform)
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Long:    "Print the version of this binary, and the commit and the Go release that it was built from.",
		Example: "  windvane version",
		Args:    argCount(0, 0),
	}
	format := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if format.json() {
			return printJSON(cmd.OutOrStdout(), describeBuild())
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), describeBuild())
		return err
	}
	return cmd
}

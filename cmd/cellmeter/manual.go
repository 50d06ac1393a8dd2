//go:build manual

package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// addManualCommand adds the command with which packaging/build documents the others.
func addManualCommand(root *cobra.Command) {
	root.AddCommand(&cobra.Command{
		Use:    "manual SHARE",
		Short:  "Write the man pages and shell completions into a share folder",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(_ *cobra.Command, args []string) error { return writeManual(root, args[0]) },
	})
}

func writeManual(root *cobra.Command, share string) error {
	man, bash := filepath.Join(share, "man/man1"), filepath.Join(share, "bash-completion/completions")
	zsh, fish := filepath.Join(share, "zsh/site-functions"), filepath.Join(share, "fish/vendor_completions.d")
	for _, dir := range []string{man, bash, zsh, fish} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	root.DisableAutoGenTag = true
	for _, cmd := range root.Commands() {
		if cmd.Name() == "completion" {
			cmd.Hidden = true // the packages install what it prints
		}
	}
	return errors.Join(
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "cellmeter " + root.Version, Manual: "User Commands"}, man),
		root.GenBashCompletionFileV2(filepath.Join(bash, "cellmeter"), true),
		root.GenZshCompletionFile(filepath.Join(zsh, "_cellmeter")),
		root.GenFishCompletionFile(filepath.Join(fish, "cellmeter.fish"), true),
	)
}

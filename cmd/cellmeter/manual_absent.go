//go:build !manual

package main

import "github.com/spf13/cobra"

// addManualCommand adds nothing, so that the binary does not carry the man page generator.
func addManualCommand(*cobra.Command) {}

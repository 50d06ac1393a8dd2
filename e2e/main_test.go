// Package e2e drives the real cellmeter binary as a user would.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
)

// binary is the path of the cellmeter under test.
var binary string

func TestMain(m *testing.M) {
	if err := buildAndTest(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndTest(m *testing.M) error {
	dir, err := os.MkdirTemp("", "cellmeter-e2e")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "cellmeter")
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	build := exec.Command("go", "build", fmt.Sprint("-race=", race), "-buildvcs=false", "-o", binary, "cellmeter/cmd/cellmeter")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building cellmeter: %w\n%s", err, output)
	}
	m.Run()
	return nil
}

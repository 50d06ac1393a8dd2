// Package testrig supports tests that need real programs or files from outside the repository.
package testrig

import (
	"os"
	"path/filepath"
	"testing"
)

// Require skips the test when err says that the rig called what is unavailable.
// With CELLMETER_REQUIRE_RIGS=1 it fails instead, so that CI cannot pass by skipping.
func Require(tb testing.TB, what string, err error) {
	tb.Helper()
	switch {
	case err == nil:
	case os.Getenv("CELLMETER_REQUIRE_RIGS") == "1":
		tb.Fatalf("%s is unavailable, and CELLMETER_REQUIRE_RIGS=1 forbids skipping: %v", what, err)
	default:
		tb.Skipf("%s is unavailable: %v", what, err)
	}
}

// Shared returns an absolute path under the folder "shared" beside the checkout. That folder is not
// part of the repository, so the test always skips without it. Call it before changing directory.
func Shared(tb testing.TB, parts ...string) string {
	tb.Helper()
	shared := filepath.Join(checkout(tb), "..", "shared")
	if _, err := os.Stat(shared); err != nil {
		tb.Skipf("the captures beside the checkout are unavailable: %v", err)
	}
	return filepath.Join(shared, filepath.Join(parts...))
}

// Testdata returns an absolute path under the checkout's testdata directory.
func Testdata(tb testing.TB, parts ...string) string {
	tb.Helper()
	return filepath.Join(checkout(tb), "testdata", filepath.Join(parts...))
}

func checkout(tb testing.TB) string {
	tb.Helper()
	dir, err := os.Getwd()
	if err != nil {
		tb.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	tb.Fatal("the working directory is outside the checkout")
	return ""
}

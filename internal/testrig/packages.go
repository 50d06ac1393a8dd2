package testrig

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// NoteSources opens the product's folders. A test that builds it with another program calls this,
// since go test would otherwise reuse a cached pass after they changed.
func NoteSources(tb testing.TB) {
	tb.Helper()
	for _, dir := range []string{"cmd", "delta", "gpu", "host", "internal", "packaging", "scrape", "systemd"} {
		if err := filepath.WalkDir(filepath.Join(checkout(tb), dir), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			tb.Fatal(err)
		}
	}
}

// BuildPackages runs packaging/build, and returns the folder with the deb, the rpm and the tarball.
func BuildPackages(tb testing.TB, version string) string {
	tb.Helper()
	if testing.Short() {
		tb.Skip("the first build of the packages takes minutes")
	}
	NoteSources(tb)
	build, dir := filepath.Join(checkout(tb), "packaging/build"), tb.TempDir()
	if out, err := exec.CommandContext(tb.Context(), build, "--check").CombinedOutput(); err != nil {
		Require(tb, "a tool that packaging/build needs ("+string(out)+")", err)
	}
	cmd := exec.CommandContext(tb.Context(), build, dir)
	cmd.Env = append(os.Environ(), "CELLMETER_VERSION="+version, "CELLMETER_MAINTAINER=Test <test@localhost>")
	if out, err := cmd.CombinedOutput(); err != nil {
		tb.Fatalf("packaging/build: %v\n%s", err, out)
	}
	return dir
}

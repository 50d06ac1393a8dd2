package testrig

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// outcome notes how a helper would have ended a test.
type outcome struct {
	testing.TB
	ended string
}

func (o *outcome) Skipf(string, ...any)  { o.ended = "skip" }
func (o *outcome) Fatalf(string, ...any) { o.ended = "fail" }

func TestAMissingRigSkipsUnlessRigsAreRequired(t *testing.T) {
	missing := errors.New("not installed")
	for _, c := range []struct {
		required string
		err      error
		want     string
	}{{"", missing, "skip"}, {"1", missing, "fail"}, {"1", nil, ""}} {
		t.Setenv("CELLMETER_REQUIRE_RIGS", c.required)
		o := outcome{TB: t}
		if Require(&o, "the rig", c.err); o.ended != c.want {
			t.Errorf("%+v: got %q", c, o.ended)
		}
	}
}

func TestSharedIsBesideTheCheckoutAndNeverRequired(t *testing.T) {
	t.Setenv("CELLMETER_REQUIRE_RIGS", "1")
	parent := t.TempDir()
	pkg := filepath.Join(parent, "checkout", "pkg")
	if err := errors.Join(os.MkdirAll(pkg, 0o755), os.WriteFile(filepath.Join(pkg, "..", "go.mod"), nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	t.Chdir(pkg)
	absent, present := outcome{TB: t}, outcome{TB: t}
	if Shared(&absent, "a"); absent.ended != "skip" {
		t.Errorf("without the folder: got %q, want a skip", absent.ended)
	}
	if err := os.Mkdir(filepath.Join(parent, "shared"), 0o755); err != nil {
		t.Fatal(err)
	}
	if got := Shared(&present, "a", "b"); got != filepath.Join(parent, "shared", "a", "b") || present.ended != "" {
		t.Errorf("with the folder: got %s and %q", got, present.ended)
	}
}

// Package fakenvml builds a scripted libnvidia-ml for tests. The library maps a state file,
// so a test can change its answers while this process or another is reading them.
package fakenvml

import (
	"cmp"
	"embed"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

//go:embed c
var sources embed.FS

const stateVariable = "FAKE_NVML_STATE"

// Rig is one built library and its script. Its methods are safe for concurrent use.
type Rig struct {
	t   testing.TB
	dir string

	mu      sync.Mutex
	script  Script
	encoder encoder
	state   *wireState // mapped; nil once the test has ended
}

// New builds the library without the named functions (or patterns, such as *_v2), as an older driver would lack them.
// It skips the test where there is no C compiler, or the product is built without NVML.
func New(t testing.TB, script Script, without ...string) *Rig {
	t.Helper()
	compiler, err := exec.LookPath("cc")
	if err != nil || !cgoEnabled || runtime.GOOS != "linux" {
		t.Skip("the fake NVML library needs Linux, cgo and a C compiler")
	}
	script.Driver = cmp.Or(script.Driver, "999.0")
	r := &Rig{t: t, dir: t.TempDir(), script: script, encoder: encoder{map[string]int{}, map[string][]wireXID{}}}
	r.build(compiler, without)
	r.mapState()
	r.Update(func(*Script) {})
	return r
}

// Env returns the variables that make another process load this library in place of a real one.
func (r *Rig) Env() []string {
	return []string{"LD_LIBRARY_PATH=" + r.dir, stateVariable + "=" + r.statePath()}
}

// InProcess points this process at the script and returns the library's path, for gpu.Options.
// A process keeps the functions of the first library it loads, so a test of missing functions needs its own process.
func (r *Rig) InProcess() string {
	r.t.Setenv(stateVariable, r.statePath())
	return r.libraryPath()
}

// Update changes the script. A call sees all of the change or none of it.
func (r *Rig) Update(change func(*Script)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.state == nil {
		return
	}
	change(&r.script)
	wired := r.encoder.encode(r.script)
	r.state.sequence.Add(1)
	r.state.script = *wired
	r.state.sequence.Add(1)
}

// Calls returns how many such calls have begun, over all devices and processes.
// Wait on it, not on a clock, to know that a change has been sampled.
func (r *Rig) Calls(call Call) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.state == nil {
		return 0
	}
	return int(r.state.calls[call].Load())
}

func (r *Rig) libraryPath() string { return filepath.Join(r.dir, "libnvidia-ml.so.1") }
func (r *Rig) statePath() string   { return filepath.Join(r.dir, "state") }

func (r *Rig) build(compiler string, without []string) {
	r.check(os.CopyFS(r.dir, sources))
	exports := "{ local: " + strings.Join(append([]string{"nothing"}, without...), "; ") + "; };" // the list may not be empty
	r.check(os.WriteFile(filepath.Join(r.dir, "exports"), []byte(exports), 0o644))
	cmd := exec.Command(compiler, "-shared", "-fPIC", "-Wall", "-Wl,--version-script=exports", "-o", r.libraryPath(), "c/nvml.c")
	cmd.Dir = r.dir
	if output, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("building the fake NVML library: %v\n%s", err, output)
	}
}

func (r *Rig) mapState() {
	size := int(unsafe.Sizeof(wireState{}))
	file, err := os.Create(r.statePath())
	r.check(err)
	defer file.Close()
	r.check(file.Truncate(int64(size)))
	mapped, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	r.check(err)
	r.state = (*wireState)(unsafe.Pointer(&mapped[0]))
	r.t.Cleanup(func() {
		r.Update(func(s *Script) { *s = Script{} }) // lets every hung call go
		r.mu.Lock()
		defer r.mu.Unlock()
		r.state = nil
		r.check(unix.Munmap(mapped))
	})
}

func (r *Rig) check(err error) {
	if err != nil {
		r.t.Helper()
		r.t.Fatal(err)
	}
}

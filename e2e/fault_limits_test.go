package e2e

import (
	"bytes"
	"compress/gzip"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cellmeter/internal/testrig/scripted"
	"cellmeter/scrape"
)

// memoryCap is for RLIMIT_DATA. The race detector's shadow memory fits under no useful one.
func memoryCap() uint64 {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return unix.RLIM_INFINITY
	}
	return 768 << 20
}

func TestInputPastTheLimitsIsRefusedUnderAMemoryCap(t *testing.T) {
	u, engine := newUser(t), scripted.Start(t, "")
	var mebibyte bytes.Buffer
	packer := gzip.NewWriter(&mebibyte)
	if _, err := packer.Write(bytes.Repeat([]byte("a 1\n"), 1<<18)); err != nil || packer.Close() != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ content, message string }{
		{strings.Repeat(mebibyte.String(), 4<<10), "limit of 64 MiB"}, // 4 GiB once unpacked
		{strings.Repeat("a 1\n", scrape.MaxLines+1), "500001 lines"},
	} {
		p := u.start("diff", "/dev/stdin", "never-read.prom")
		p.limit(unix.RLIMIT_DATA, memoryCap())
		_, _ = p.stdin.Write([]byte(c.content)) // it stops reading at the limit
		p.wait().exits(1, "/dev/stdin", c.message)
	}
	for page, message := range map[string]string{
		strings.Repeat("#", scrape.MaxBodyBytes+1): "limit of 64 MiB",
		strings.Repeat("a 1\n", scrape.MaxLines+1): "500001 lines",
	} {
		engine.Set(page)
		u.limited(engine, unix.RLIMIT_DATA, memoryCap(), command("begin c", only(engine.URL), "")...).exits(1, engine.URL, message)
	}
}

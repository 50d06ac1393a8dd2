package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

// bench is the scope of one measurement. It has the part of testing.TB that the rigs use.
// A rig that would skip a test fails a measurement.
type bench struct {
	testing.TB
	options
	name     string
	ctx      context.Context
	failed   atomic.Bool
	cleanups []func()
}

// within runs measure, removes what it made, and reports whether it succeeded.
func within(ctx context.Context, name string, o options, measure func(*bench)) bool {
	b := &bench{options: o, name: name, ctx: ctx}
	done := make(chan struct{})
	go func() {
		defer close(done)
		measure(b)
	}()
	<-done
	for _, cleanup := range slices.Backward(b.cleanups) {
		cleanup()
	}
	return !b.failed.Load()
}

func (b *bench) Helper()                          {}
func (b *bench) Context() context.Context         { return b.ctx }
func (b *bench) Cleanup(f func())                 { b.cleanups = append(b.cleanups, f) }
func (b *bench) Fatal(args ...any)                { b.Fatalf("%s", fmt.Sprint(args...)) }
func (b *bench) Skip(args ...any)                 { b.Fatal(args...) }
func (b *bench) Skipf(format string, args ...any) { b.Fatalf(format, args...) }

func (b *bench) Errorf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", b.name, fmt.Sprintf(format, args...))
	b.failed.Store(true)
}

func (b *bench) Fatalf(format string, args ...any) {
	b.Errorf(format, args...)
	runtime.Goexit()
}

func (b *bench) TempDir() string {
	dir, err := os.MkdirTemp("", "cellmeter-bench-")
	b.must(err)
	b.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func (b *bench) must(err error) {
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-b.ctx.Done():
		b.Fatal(context.Cause(b.ctx))
	}
}

package main

import (
	"runtime"
	"runtime/debug"
)

const usualGCPercent = 100

// setGCPercent leaves alone a value that the user chose with GOGC.
func setGCPercent(percent int) (restore func()) {
	before := debug.SetGCPercent(percent)
	if before != usualGCPercent {
		debug.SetGCPercent(before)
	}
	return func() { debug.SetGCPercent(before) }
}

// delayFirstCollection spares a short command the collection that Go starts at a heap of 4 MB.
func delayFirstCollection() {
	runtime.AddCleanup(new([32]byte), func(restore func()) { restore() }, setGCPercent(2*usualGCPercent))
}

// sampleLightly keeps the process to few cores and a tight heap, until restore is called. Each idle core
// that the scheduler may use is woken in vain for every sample, and samples leave little garbage to collect.
func sampleLightly(engines int) (restore func()) {
	const enginesPerCore = 8
	cores, restoreGC := runtime.GOMAXPROCS(0), setGCPercent(usualGCPercent/2)
	runtime.GOMAXPROCS(min(1+engines/enginesPerCore, cores))
	return func() {
		runtime.GOMAXPROCS(cores)
		restoreGC()
	}
}

// Package scrape fetches and parses an engine's Prometheus metrics, from a URL
// or a saved file, in the classic text format or OpenMetrics.
//
// It keeps what a general parser gives up: series as the engine printed them,
// integers above 2^53, and every good line around a bad one.
package scrape

// Limits on one scrape. Input past them is refused.
const (
	MaxBodyBytes = 64 << 20 // after decompression
	MaxLines     = 500_000
	MaxLineBytes = 1 << 20 // a longer sample is a bad line
)

// Package delta folds the readings of one benchmark cell into its summary.
//
// It does no I/O and reads no clock: the summary is a pure function of a
// [Setup] and the [Reading] values given to an [Accumulator] in order. A live
// recording, a replay of stored evidence and a diff of saved scrapes therefore
// share all their arithmetic.
//
// Unknown is never zero. Every figure carries a [Basis], and a part that could
// not be read is nil.
package delta

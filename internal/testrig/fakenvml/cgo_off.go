//go:build !cgo

package fakenvml

const cgoEnabled = false

//go:build cgo

package fakenvml

const cgoEnabled = true

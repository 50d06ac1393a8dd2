package main

import "runtime/debug"

// packagedVersion is set by packaging/build, through the linker.
var packagedVersion string

// version is the package's, or else Go's name for the build: a tag, a pseudo-version that ends in the commit, or "(devel)".
func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && packagedVersion == "" {
		return build.Main.Version
	}
	return packagedVersion
}

package main

import (
	"cmp"
	"fmt"
	"runtime/debug"
)

// version is set by the linker in a release. go install records the module's own.
var version string

type versionCommand struct{}

func (versionCommand) Run() error {
	module := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		module = cmp.Or(info.Main.Version, module)
	}
	_, err := fmt.Println("likelock", cmp.Or(version, module))
	return err
}

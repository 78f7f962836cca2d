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
	_, err := fmt.Println("likelock", buildVersion())
	return err
}

func buildVersion() string {
	module := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		module = cmp.Or(info.Main.Version, module)
	}
	return cmp.Or(version, module)
}

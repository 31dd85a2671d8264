// Package buildinfo gives a command its version. Release builds set it with the
// linker; go install sets nothing, but records the module's version in the binary.
package buildinfo

import (
	"runtime/debug"
	"strings"

	"github.com/prometheus/common/version"
)

// Fill sets version.Version if the linker has not.
func Fill() {
	if info, ok := debug.ReadBuildInfo(); ok && version.Version == "" {
		version.Version = strings.Trim(info.Main.Version, "()")
	}
}

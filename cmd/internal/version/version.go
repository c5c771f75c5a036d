// Package version names the build, for both commands.
package version

import (
	"cmp"
	"regexp"
	"runtime/debug"
	"strings"
)

// These are set by the Makefile, as the go command stamps nothing under -buildvcs=false.
var tag, commit string

// commitDigits is the length of the commit hash in a pseudo-version.
const commitDigits = 12

// pseudoVersion matches the time and hash in the version that the go command gives a commit with no tag.
var pseudoVersion = regexp.MustCompile(`\d{14}-([0-9a-f]{12})`)

// String is the version and the commit, as in "v1.2.0 (commit 5fb38f3a91c2)".
func String() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	return describe(info, tag, commit)
}

// describe prefers the build's own version to the Makefile's tag, and the Makefile's commit to the build's.
func describe(info *debug.BuildInfo, tag, commit string) string {
	name := cmp.Or(strings.Trim(info.Main.Version, "()"), "devel")
	if name == "devel" {
		name = cmp.Or(tag, name)
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			commit = cmp.Or(commit, setting.Value[:min(commitDigits, len(setting.Value))])
		}
	}
	match := pseudoVersion.FindStringSubmatch(name)
	if match != nil {
		commit = cmp.Or(commit, match[1])
	}
	switch {
	case commit != "":
		return name + " (commit " + commit + ")"
	case info.Main.Sum != "":
		// A module that was fetched by its tag does not say which commit that was.
		return name + " (module " + info.Main.Sum + ")"
	}
	return name
}

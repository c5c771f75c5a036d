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

// commitDigits is as many as a pseudo-version has.
const commitDigits = 12

// pseudo is the end of the version that the go command gives a commit with no tag.
var pseudo = regexp.MustCompile(`\d{14}-([0-9a-f]{12})`)

// String is the version and the commit, as in "v1.2.0 (commit 5fb38f3a91c2)".
func String() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	return describe(info, tag, commit)
}

func describe(info *debug.BuildInfo, tag, given string) string {
	name := cmp.Or(strings.Trim(info.Main.Version, "()"), "devel")
	if name == "devel" {
		name = cmp.Or(tag, name)
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			given = cmp.Or(given, setting.Value[:min(commitDigits, len(setting.Value))])
		}
	}
	if match := pseudo.FindStringSubmatch(name); match != nil {
		given = cmp.Or(given, match[1])
	}
	switch {
	case given != "":
		return name + " (commit " + given + ")"
	case info.Main.Sum != "":
		// A module that was fetched by its tag does not say which commit that was.
		return name + " (module " + info.Main.Sum + ")"
	}
	return name
}

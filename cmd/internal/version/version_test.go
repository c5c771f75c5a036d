package version

import (
	"runtime/debug"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestVersion(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Version")
}

// build is what a binary knows of itself.
type build struct {
	module      debug.Module
	revision    string // stamped by the go command
	tag, commit string // set by the Makefile
}

var _ = DescribeTable("the version of a build", func(b build, want string) {
	info := &debug.BuildInfo{Main: b.module}
	if b.revision != "" {
		info.Settings = []debug.BuildSetting{{Key: "vcs.revision", Value: b.revision}}
	}
	Expect(describe(info, b.tag, b.commit)).To(Equal(want))
},
	Entry("in a clone, at a tag",
		build{module: debug.Module{Version: "v1.2.0"}, revision: "5fb38f3a91c2d4e6f8a0"},
		"v1.2.0 (commit 5fb38f3a91c2)"),
	Entry("by make, with no tag",
		build{module: debug.Module{Version: "(devel)"}, commit: "5fb38f3a91c2-dirty"},
		"devel (commit 5fb38f3a91c2-dirty)"),
	Entry("by make, at a tag",
		build{module: debug.Module{Version: "(devel)"}, tag: "v1.2.0", commit: "5fb38f3a91c2"},
		"v1.2.0 (commit 5fb38f3a91c2)"),
	Entry("by go install of a commit",
		build{module: debug.Module{Version: "v0.0.0-20260105020000-5fb38f3a91c2", Sum: "h1:x"}},
		"v0.0.0-20260105020000-5fb38f3a91c2 (commit 5fb38f3a91c2)"),
	Entry("by go install of a tag",
		build{module: debug.Module{Version: "v1.2.0", Sum: "h1:x"}},
		"v1.2.0 (module h1:x)"),
	Entry("from bare source", build{}, "devel"),
)

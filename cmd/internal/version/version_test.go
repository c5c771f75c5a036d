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

var _ = DescribeTable("the version of a build", func(module debug.Module, revision, tag, given, want string) {
	info := &debug.BuildInfo{Main: module}
	if revision != "" {
		info.Settings = []debug.BuildSetting{{Key: "vcs.revision", Value: revision}}
	}
	Expect(describe(info, tag, given)).To(Equal(want))
},
	Entry("in a clone, at a tag", debug.Module{Version: "v1.2.0"}, "5fb38f3a91c2d4e6f8a0", "", "", "v1.2.0 (commit 5fb38f3a91c2)"),
	Entry("by make, with no tag", debug.Module{Version: "(devel)"}, "", "", "5fb38f3a91c2-dirty", "devel (commit 5fb38f3a91c2-dirty)"),
	Entry("by make, at a tag", debug.Module{Version: "(devel)"}, "", "v1.2.0", "5fb38f3a91c2", "v1.2.0 (commit 5fb38f3a91c2)"),
	Entry("by go install of a commit", debug.Module{Version: "v0.0.0-20260105020000-5fb38f3a91c2", Sum: "h1:x"}, "", "", "", "v0.0.0-20260105020000-5fb38f3a91c2 (commit 5fb38f3a91c2)"),
	Entry("by go install of a tag", debug.Module{Version: "v1.2.0", Sum: "h1:x"}, "", "", "", "v1.2.0 (module h1:x)"),
	Entry("from bare source", debug.Module{}, "", "", "", "devel"),
)

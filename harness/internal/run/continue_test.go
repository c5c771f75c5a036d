package run

import (
	"context"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
)

var _ = Describe("a run that continues", func() {
	const watching = "agents: [{match: exporter}]\nphases: [{duration: 100s}]"
	afterReboot := func() *node {
		n := newNode(watching)
		n.proc.Spawn(10, fake.InitPID, "exporter")
		Expect(n.try(interruptAt(10))).To(Succeed())
		next := n.resumed(watching)
		next.config.Continue = true
		return next
	}

	bubble.It("waits for an agent that is not up yet", func() {
		n := afterReboot()
		bubble.At(70.5, func() { n.proc.Spawn(20, fake.InitPID, "exporter") })
		n.run()
		Expect(n.notices[0]).To(HavePrefix("waiting up to 6 min"))
		Expect(n.record.Events()).To(ContainElement(HaveSuffix("agent-started exporter: is PID 20")))
		Expect(n.record.End.Cut).To(BeEmpty())
	})

	bubble.It("gives up on one that does not come, and leaves the record as it was", func() {
		n := afterReboot()
		Expect(n.try(context.Background())).To(MatchError(ContainSubstring("no running process")))
		Expect(n.record.Rows()).To(BeEmpty())
	})

	DescribeTable("clears a directory without a header", func(files map[string]string, cleared bool) {
		config := newNode(watching).config
		config.Dir = GinkgoT().TempDir()
		for name, text := range files {
			if text == "ours" {
				text = string(config.Scenario.YAML())
			}
			Expect(os.WriteFile(filepath.Join(config.Dir, name), []byte(text), 0o644)).To(Succeed())
		}
		Expect(planContinue(&config)).To(BeFalse())
		Expect(config.Resume).To(BeFalse())
		left := len(files)
		if cleared {
			left = 0
		}
		Expect(os.ReadDir(config.Dir)).To(HaveLen(left))
	},
		Entry("after a kill as it wrote its scenario", map[string]string{"scenario.yaml.partial": "ver"}, true),
		Entry("after a kill just after that", map[string]string{record.ScenarioFile: "ours"}, true),
		Entry("after a kill as it wrote its header",
			map[string]string{record.ScenarioFile: "other", "rows-000001.jsonl": "", "header.json.partial": "{"}, true),
		Entry("unless the scenario is the user's", map[string]string{record.ScenarioFile: "other"}, false),
		Entry("unless it has rows", map[string]string{record.ScenarioFile: "ours", "rows-000001.jsonl": "{}"}, false),
		Entry("unless it has anything else", map[string]string{record.ScenarioFile: "ours", "notes": ""}, false),
	)
})

package main_test

import (
	"encoding/json"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// storedFleet has driver-check on simulated 560.35.03 (gpu-1) and 570.172.08
// (gpu-2) without their reports, and a node that was evicted.
const storedFleet = "testdata/fleet-version-1"

func (i *invocation) fleet() (f result.Fleet) {
	GinkgoHelper()
	Expect(json.Unmarshal(i.output(), &f)).To(Succeed())
	return f
}

func nodeVerdicts(f result.Fleet) map[string]result.Verdict {
	verdicts := map[string]result.Verdict{}
	for _, n := range f.Nodes {
		verdicts[n.Name] = n.Verdict
	}
	return verdicts
}

var _ = Describe("a fleet", func() {
	type verdicts = map[string]result.Verdict
	var dir, bad, good, out string

	// gathered stores a fleet of the runs, which must end with that exit code.
	gathered := func(code int, runs ...string) string {
		path := filepath.Join(newDir(), "fleet")
		Expect(invoke(append([]string{"fleet", "--out", path}, runs...)...).code()).To(Equal(code))
		return path
	}

	BeforeEach(func() {
		dir = copyOf(storedFleet, "stored")
		bad = filepath.Join(dir, "nodes", "gpu-1")
		good = filepath.Join(dir, "nodes", "gpu-2")
		out = filepath.Join(newDir(), "out")
	})

	It("of format version 1 opens, fails, and blames the driver", func() {
		printed := invoke("report", dir, "--format", "json")
		f := printed.fleet()
		Expect(printed.code()).To(Equal(1))
		Expect(f).To(And(HaveField("Simulated", true), HaveField("Complete", false)))
		Expect(nodeVerdicts(f)).To(Equal(verdicts{
			"gpu-1": result.Fail,
			"gpu-2": result.Pass,
			"gpu-3": result.Inconclusive,
		}))
		Expect(f.Findings).To(HaveLen(2))
		Expect(f.Findings).To(HaveEach(And(
			HaveField("Follows", result.FollowsDriver),
			HaveField("Drivers", []string{"560.35.03"}),
		)))
		Expect(invoke("report", dir).stdout()).To(And(
			ContainSubstring("Its pod was evicted. gpu-3"),
			ContainSubstring("9 of 11 GPUs went untested"),
		))
	})

	It("is stored whole from gathered runs, with links that hold, and judged the same again", func() {
		archive := filepath.Join(newDir(), "run.tar.gz")
		Expect(invoke("bundle", good, "--out", archive).code()).To(Equal(0))
		made := invoke("fleet", bad, good, good+"/.", archive, filepath.Join(dir, "gone"),
			"--gpus", "2", "--out", out, "--format", "json")
		Expect(made.code()).To(Equal(1))
		Expect(os.ReadFile(filepath.Join(out, "result.json"))).To(Equal(made.output()))
		Expect(made.fleet().Nodes).To(HaveLen(4))
		for _, n := range made.fleet().Nodes {
			if n.Name != "gone" {
				Expect(filepath.Join(out, n.Report)).To(BeARegularFile())
				Expect(os.ReadFile(filepath.Join(out, "report.html"))).To(ContainSubstring(`href="` + n.Report + `"`))
			}
		}
		Expect(filepath.Join(good, "report.html")).NotTo(BeAnExistingFile(), "the runs themselves are left alone")
		Expect(os.RemoveAll(dir)).To(Succeed())
		Expect(invoke("report", out, "--format", "json").fleet()).To(Equal(made.fleet()))
		Expect(invoke("report", out).stdout()).To(ContainSubstring(filepath.Join(out, "nodes/gpu-1/report.html")))
	})

	It("names a run that cannot be read, judges the rest, and never passes", func() {
		torn := copyOf(good, "torn")
		Expect(os.Truncate(filepath.Join(torn, "header.json"), 40)).To(Succeed())
		run := invoke("fleet", good, torn, "--format", "json", "--inconclusive", "pass")
		Expect(run.code()).To(Equal(2))
		Expect(run.stderr()).To(MatchRegexp(`torn: .*header.json is damaged`))
		Expect(nodeVerdicts(run.fleet())).To(Equal(verdicts{"gpu-2": result.Pass, "torn": result.Inconclusive}))
		Expect(invoke("fleet", good).code()).To(Equal(0))
	})

	It("takes no stored pass on trust when the record is cut short", func() {
		whole := filepath.Join(gathered(0, good), "nodes", "gpu-2")
		Expect(os.Truncate(filepath.Join(whole, "rows-000001.jsonl.zst"), 5000)).To(Succeed())
		Expect(invoke("fleet", whole).code()).To(Equal(3))
	})

	It("tells runs of one host apart by their paths, and keeps a hostile name inside the directory", func() {
		climber := copyOf(bad, "x")
		editHeader(climber, `"gpu-1"`, `"../../<b>\u001b"`)
		run := invoke("fleet", copyOf(good, "before"), copyOf(good, "after"), climber, "--out", out)
		Expect(run.stdout()).To(And(
			ContainSubstring(`../../<b>\x1b fail`),
			ContainSubstring("before pass"),
			ContainSubstring("after pass"),
		))
		Expect(os.ReadDir(filepath.Dir(out))).To(HaveLen(1))
		Expect(os.ReadDir(filepath.Join(out, "nodes"))).To(HaveLen(3))
		Expect(invoke("report", out).code()).To(Equal(1))
	})

	It("gates canaries and an upgrade with compare, from directories or results", func() {
		rest := gathered(0, good)
		canary := gathered(1, bad)
		both := gathered(1, good, bad)
		worse := invoke("compare", filepath.Join(rest, "result.json"), canary)
		Expect(worse.code()).To(Equal(1))
		Expect(worse.stdout()).To(MatchRegexp(`WORSE pid-namespace: inside On gpu-1: .* driver 570.172.08 560.35.03`))
		Expect(invoke("compare", rest, bad).code()).To(Equal(1))
		Expect(invoke("compare", canary, rest).code()).To(Equal(0))
		Expect(invoke("compare", both, filepath.Join(both, "result.json")).code()).To(Equal(0))
		Expect(invoke("compare", both, dir).code()).To(Equal(3))
		Expect(invoke("compare", both, canary).code()).To(Equal(3))
		empty := writeFile("empty.json", `{"version":1,"kind":"fleet","verdict":"pass"}`)
		Expect(invoke("compare", both, empty).stderr()).To(ContainSubstring("lists no node"))
	})

	DescribeTable("refuses a manifest", func(text, says string) {
		Expect(os.WriteFile(filepath.Join(dir, "fleet.json"), []byte(text), 0o644)).To(Succeed())
		printed := invoke("report", dir)
		Expect(printed.code()).To(Equal(2))
		Expect(printed.stderr()).To(ContainSubstring(says))
	},
		Entry("that is newer", `{"version": 2, "nodes": 7}`, "use a newer gpusoak"),
		Entry("that is torn", `{"version": 1, "no`, "judge the runs that are left with gpusoak fleet"),
		Entry("with no nodes", `{"version": 1}`, "there are no nodes"),
		Entry("with a node twice", `{"version": 1, "nodes": [{"name": "a"}, {"name": "a"}]}`, `"a" is listed twice`),
	)

	It("is stored neither over other files nor inside a run, and is not itself a run", func() {
		Expect(invoke("fleet", good, "--out", dir).stderr()).To(ContainSubstring("is not empty"))
		inside := filepath.Join(good, "fleet")
		Expect(invoke("fleet", good, "--out", inside).stderr()).To(ContainSubstring("put it elsewhere"))
		Expect(invoke("fleet", gathered(1, bad)).stderr()).To(ContainSubstring("name the runs under its nodes/"))
	})
})

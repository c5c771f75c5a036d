package main_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// Both were recorded on an H100 with driver 580.178.04, and must never be rewritten.
var _ = Describe("a run directory of format version 1", func() {
	judge := func(name string) judged {
		GinkgoHelper()
		dir := copyOf("testdata/run-version-1/"+name, name)
		Expect(invoke("validate", filepath.Join(dir, "scenario.yaml")).code()).To(Equal(0))
		r := report(dir)
		Expect(r.Complete).To(BeTrue())
		Expect(r.Simulated).To(BeFalse())
		return r
	}

	It("blames nvitop-exporter 1.3.1 for each process, and passes 1.3.2 and nvitop", func() {
		r := judge("agent-leak")
		Expect(r.Counts).To(Equal(result.Counts{Processes: 611, Scrapes: 2420}))
		Expect(r.failures()).To(ConsistOf("leak memory", "leak series", "leak scrape_latency"))
		for _, f := range r.Findings {
			switch {
			case f.Subject == "nvitop-exporter 1.3.1" && slices.Contains(r.failures(), nameOf(f)):
				Expect(f.Verdict).To(Equal(result.Fail))
			case f.Subject == "nvitop-exporter 1.3.1" && f.Metric == "cpu":
				// Its CPU time rises with its series too, but not in every repeat.
				Expect(f.Rule).To(Equal("uneven-work"))
			default:
				Expect(f.Verdict).To(Equal(result.Pass), f.Summary)
			}
		}
		Expect(r.finding("leak memory").Trigger.Name).To(Equal("process"))
		Expect(r.finding("leak series").Trigger.Name).To(Equal("process"))
		Expect(r.finding("leak memory").Trigger.PerEvent.Value).To(BeNumerically("~", 6<<10, 2<<10))
		Expect(r).To(haveFinding(result.Fail, "leak series", `9 per GPU process.*process_gpu_memory_MiB \+447`))
	})

	It("passes every check of a healthy driver, from each vantage", func() {
		r := judge("driver-check")
		Expect(r.Findings).To(And(HaveLen(23), HaveEach(HaveField("Verdict", result.Pass))))
		Expect(r.Driver.Behaviour).To(HaveLen(6))
	})
})

// Release a1bde8a printed these for the two runs above. They must never be rewritten.
var _ = DescribeTable("a result of format version 1 opens whole, and compares with today's", func(name string) {
	path, err := filepath.Abs("testdata/result-version-1/" + name + ".json")
	Expect(err).NotTo(HaveOccurred())
	stored, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	var old result.Result
	Expect(json.Unmarshal(stored, &old)).To(Succeed())
	Expect(json.Marshal(old)).To(MatchJSON(stored), "a released field was lost or renamed")

	compared := invoke("compare", path, copyOf("testdata/run-version-1/"+name, name))
	Expect(compared.code()).To(Equal(0))
	Expect(compared.stdout()).To(ContainSubstring("nothing got worse"))
}, Entry(nil, "agent-leak"), Entry(nil, "driver-check"))

var _ = DescribeTable("schema prints what the docs publish", func(name string) {
	printed := invoke("schema", name)
	Expect(printed.code()).To(Equal(0))
	Expect(json.Valid(printed.output())).To(BeTrue())
	Expect(os.ReadFile("../../docs/schema/" + name + ".schema.json")).To(MatchJSON(printed.output()))
}, Entry(nil, "scenario"), Entry(nil, "result"))

package rollout

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/cmd/internal/parcel"
	"github.com/gpusoak/gpusoak/cmd/internal/version"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/harness/result"
)

// passed is the record of a run that passed.
const passed = "testdata/passed"

var _ = Describe("a fleet directory that is being filled", func() {
	run := &plan.Plan{Name: "upgrade", Namespace: "lab", Created: time.Unix(1, 0)}
	var store *Store
	var packed []byte

	BeforeEach(func() {
		var err error
		store, err = OpenStore(GinkgoT().TempDir(), run)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { store.Close() })
		var data bytes.Buffer
		Expect(parcel.Pack(&data, passed)).To(Succeed())
		packed = data.Bytes()
	})

	put := func(r receipt) (reason string, final bool) {
		GinkgoHelper()
		path, err := store.put("n1", bytes.NewReader(packed), &r)
		Expect(path, err).To(BeADirectory())
		_, reason, final = store.final(path, "job")
		return reason, final
	}

	It("has one writer, and belongs to one run", func() {
		put(receipt{})
		Expect(OpenStore(store.Dir, run)).Error().To(MatchError(ContainSubstring("is being filled")))
		store.Close()
		later := *run
		later.Created = time.Unix(2, 0)
		Expect(OpenStore(store.Dir, &later)).Error().To(MatchError(ContainSubstring("not this run's")))
		again, err := OpenStore(store.Dir, run)
		Expect(err).NotTo(HaveOccurred())
		store = again
	})

	It("lets a record of this build pass, if its pod was lost only after its end", func() {
		dir := GinkgoT().TempDir()
		Expect(os.CopyFS(dir, os.DirFS(passed))).To(Succeed())
		path := filepath.Join(dir, "header.json")
		header, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		reasonBy := func(build string) string {
			edited := regexp.MustCompile(`"gpusoak": *"[^"]*"`).ReplaceAll(header, []byte(`"gpusoak":"`+build+`"`))
			Expect(os.WriteFile(path, edited, 0o644)).To(Succeed())
			r := receipt{Reason: "evicted"}
			r.excuseFinished(dir)
			return r.Reason
		}
		Expect(reasonBy("v0.0.1")).To(Equal("evicted"))
		Expect(reasonBy(version.String())).To(BeEmpty())
		Expect(os.Remove(filepath.Join(dir, "end.json"))).To(Succeed())
		Expect(reasonBy(version.String())).To(Equal("evicted"))
	})

	It("keeps the record that it has when the next arrives damaged", func() {
		put(receipt{})
		Expect(store.put("n1", bytes.NewReader(packed[:len(packed)/2]), &receipt{})).Error().
			To(MatchError(parcel.ErrDamaged))
		Expect(filepath.Join(store.partial("n1"), "end.json")).To(BeARegularFile())
		Expect(os.ReadDir(filepath.Join(store.Dir, arrivalsDir))).To(BeEmpty())
	})

	DescribeTable(
		"trusts a record as the last word",
		func(r receipt, final bool, reason OmegaMatcher) {
			why, taken := put(r)
			Expect(taken).To(Equal(final))
			Expect(why).To(reason)
		},
		Entry("when it passed on its node too", receipt{Job: "job", Final: true, Verdict: result.Pass}, true,
			BeEmpty()),
		Entry("but not as a pass, if it failed there", receipt{Job: "job", Final: true, Verdict: result.Fail}, true,
			ContainSubstring("its own verdict was fail")),
		Entry("not if it was still running", receipt{Job: "job", Reason: "running"}, false, Equal("running")),
		Entry("not if it is another Job's", receipt{Job: "other", Final: true, Verdict: result.Pass}, false, BeEmpty()),
	)
})

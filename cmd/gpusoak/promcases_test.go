package main_test

import (
	"math"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// only gives a value that is there from one hour until another.
func only(from, to float64, value func(age float64) float64) func(float64) float64 {
	return func(hour float64) float64 {
		if hour < from || hour >= to {
			return math.NaN()
		}
		return value(hour - from)
	}
}

// awkwardPods gives two days of the pods of namespace odd. As from a real cAdvisor, no series is marked stale.
func awkwardPods(end time.Time) []promSeries {
	h := podHistory{end: end, step: 2 * time.Minute, points: 2*24*30 + 1, random: rand.New(rand.NewPCG(1, 2))}
	app := func(pod string, memory, limit func(float64) float64) podContainer {
		return podContainer{namespace: "odd", pod: pod, name: "app", memory: memory, limit: limit}
	}
	restarted := app("restarted", level(253), level(512))
	restarted.lifeHours = 17
	moved := app("moved", growing(300, 5), level(1024))
	moved.lifeHours = 7
	old := app("old", growing(300, 5), level(512))
	old.lifeHours = 7
	looping := app("looping", only(0, 40, level(300)), nil)
	young := app("young", only(10, 49, level(300)), nil)
	exporter := app("exporter", level(20), level(128))

	var all []promSeries
	for _, c := range []podContainer{
		restarted, exporter,
		app("unlimited", func(hour float64) float64 { return 300 + 600*math.Floor(hour/25) }, only(0, 25, level(512))),
		app("starting", only(47.4, 49, growing(50, 900)), nil),
	} {
		all = slices.Concat(all, h.cadvisor(c), h.kubeState(c))
	}
	for i, life := range h.cadvisor(moved) {
		life.labels = life.labels.with("node", strconv.Itoa(i)).with("instance", strconv.Itoa(i)+":10250")
		all = append(all, life)
	}
	for _, life := range h.cadvisor(old) {
		life.labels = life.labels.with("pod_name", "old").with("container_name", "app")
		delete(life.labels, "pod")
		delete(life.labels, "container")
		all = append(all, life)
	}
	const restarts = "kube_pod_container_status_restarts_total"
	made := float64(end.Add(-38 * time.Hour).Unix())
	return slices.Concat(all, h.kubeState(old), h.cadvisor(looping), h.cadvisor(young), []promSeries{
		h.series(looping.labels(), restarts, func(hour float64) float64 { return math.Floor(max(0, hour-40) * 12) }),
		h.series(young.labels(), restarts, only(10, 49, level(2))),
		h.series(young.labels().with("reason", "OOMKilled"), "kube_pod_container_status_last_terminated_reason",
			only(10, 49, level(1))),
		h.series(promLabels{"namespace": "odd", "pod": "young"}, "kube_pod_created", only(10, 49, level(made))),
		h.series(exporter.labels(), "redis_memory_used_bytes", level(127*mebibyte)),
		h.series(exporter.labels(), "container_memory_usage_bytes", level(127*mebibyte)),
	})
}

var _ = Describe("analyze --prometheus, on awkward pods,", slow, Ordered, ContinueOnFailure, func() {
	var server *promServer
	var all judged
	end := time.Now().Add(-time.Minute)
	analyze := func(query string) judged {
		GinkgoHelper()
		return invoke("analyze", "--prometheus", server.url(), "--query", query, "--format", "json",
			"--since", "2d", "--step", "2m", "--until", end.Format(time.RFC3339)).printed()
	}

	BeforeAll(func() {
		if _, err := exec.LookPath("prometheus"); err != nil {
			lacks("prometheus, 2.33 or later")
		}
		var err error
		server, err = startPrometheus(newDir(), freeAddress())
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(server.stop)
		Expect(server.write(awkwardPods(end)...)).To(Succeed())
		all = analyze("container_memory_working_set_bytes")
	})

	It("follows a pod from node to node", func() {
		Expect(all.about("odd/moved/app")).To(haveFinding(result.Fail, "leak memory", "leaks memory"))
	})

	It("knows the labels of Kubernetes before 1.16", func() {
		Expect(all.about("odd/old/app")).To(haveFinding(result.Fail, "leak memory", "512 MiB limit"))
	})

	It("does not hold a pod to a limit that was lifted", func() {
		Expect(all.about("odd/unlimited/app").Findings).To(ConsistOf(HaveField("Check", "leak")))
		Expect(all.Sources[0].Notes).To(ContainElement(HavePrefix("odd/unlimited/app stays over")))
	})

	It("does not fail a pod that has just started", func() {
		Expect(all.about("odd/starting/app")).To(haveFinding(result.Inconclusive, "leak memory", "may all be warm-up"))
	})

	It("does not pass a pod in a crash loop", func() {
		Expect(all.about("odd/looping/app")).To(haveFinding(result.Inconclusive, "agent-alive", "crash loop"))
	})

	It("fails a pod that was killed before its first sample", func() {
		Expect(all.about("odd/young/app")).To(haveFinding(result.Fail, "agent-limit memory", "was killed"))
	})

	DescribeTable("does not take for memory at its limit", func(query string) {
		Expect(analyze(query)).To(passesAlone())
	},
		Entry("the sum of two lives", `sum by (pod) (container_memory_working_set_bytes{pod="restarted"})`),
		Entry("what an exporter says of another program", "redis_memory_used_bytes"),
		Entry("page cache", "container_memory_usage_bytes"),
	)
})

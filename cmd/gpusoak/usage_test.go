package main_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("the command line", func() {
	DescribeTable("refuses a mistake with exit code 2, its cause, and no run directory",
		func(line string, cause string) {
			own := strings.NewReplacer("$PID", strconv.Itoa(os.Getpid()), "$PAGE", serve(http.NotFound))
			refused := launch(withoutDocker, strings.Fields(own.Replace(line))...)
			Expect(refused.code()).To(Equal(2))
			Expect(refused.stderr()).To(ContainSubstring(cause))
			Expect(refused.stdout()).To(BeEmpty())
			Expect(os.ReadDir(refused.home)).To(BeEmpty())
		},
		Entry(nil, "frobnicate", "unknown command"),
		Entry(nil, "run", "one scenario"),
		Entry(nil, "run agent-leek -- sleep 1", "agent-leak"),
		Entry(nil, "run agent-leak --driver sim", "no agent to watch"),
		Entry(nil, "run driver-check --driver amd", "nvidia, sim"),
		Entry(nil, "run driver-check --driver sim:1.2", "580.178.04"),
		Entry(nil, "run driver-check --driver sim --fault gremlins", "summed-memory"),
		Entry(nil, "run driver-check --fault hang", "--driver sim"),
		Entry(nil, "run driver-check --driver sim --gpu 3", "0 or GPU-"),
		Entry(nil, "run driver-check --driver-root /nowhere", "no NVIDIA driver under /nowhere"),
		Entry(nil, "run driver-check --runtime vm", "process, namespace, docker"),
		Entry(nil, "run agent-leak --duration 1s -- sleep 1", "least"),
		Entry(nil, "watch", "no agent to watch"),
		Entry(nil, "watch sleep 1", "put -- before the command to launch: gpusoak watch -- sleep 1"),
		Entry(nil, "watch --accuracy nvitop-exporter -- true", "give its address with --scrape"),
		Entry(nil, "watch --duration 0s -- sleep 1", "more than zero"),
		Entry(nil, "watch --budget lots -- sleep 1", "MiB/"),
		Entry(nil, "watch --budget 5MiB/dya -- sleep 1", "neither a unit of time nor the name of an action"),
		Entry(nil, "watch --duration 1m --warmup 2m -- sleep 1", "nothing to judge"),
		Entry(nil, "watch --duration 2s --signal HUP -- sleep 1", "too short"),
		Entry(nil, "watch --signal HUP --pid $PID", "only what it started"),
		Entry(nil, "watch --resize -- sleep 1", "--tty"),
		Entry(nil, "watch --action-rate 5/s -- sleep 1", "--action-rate needs"),
		Entry(nil, "watch --request $PAGE --request-header nonsense -- sleep 1", "NAME: VALUE"),
		Entry(nil, "watch --request $PAGE --request-body @nowhere -- sleep 1", "read the body"),
		Entry(nil, "run driver-check --signal HUP -- sleep 1", "do not repeat"),
		Entry(nil, "watch --format pdf -- sleep 1", "junit"),
		Entry(nil, "watch -- no-such-program", "no-such-program"),
		Entry(nil, "watch --pid 4194303", "no running process has PID 4194303"),
		Entry(nil, "watch --match nothing-is-called-$PID", "no running process"),
		Entry(nil, "watch --cgroup /sys/fs/cgroup", "root cgroup"),
		Entry(nil, "watch --cgroup /nothing-is-called-$PID", "there is no cgroup"),
		Entry(nil, "watch --service getty@", "is a template"),
		Entry(nil, "watch --continue -- sleep 1", "--continue needs --out"),
		Entry(nil, "watch --continue --resume .", "leave --resume away"),
		Entry(nil, "watch --match (", "missing closing"),
		Entry(nil, "watch --tty --pid $PID", "--tty"),
		Entry(nil, "watch --pid $PID --scrape $PAGE -- sleep 1", "one agent"),
		Entry(nil, "watch --resume . --sample 1s", "--sample cannot change a run that has begun"),
		Entry(nil, "run driver-check --driver sim:all --format csv", "a matrix has no format csv"),
		Entry(nil, "run driver-check --driver sim:565.77,nvidia", `"nvidia" is not one`),
		Entry(nil, "report /nowhere", "no such file"),
		Entry(nil, "report .", "not a run directory"),
		Entry(nil, "analyze", "one or more files"),
		Entry(nil, "analyze missing.csv", "missing.csv"),
		Entry(nil, "show nonesuch", "churn-storm"),
	)

	It("never falls back to the simulator", func() {
		if strings.Contains(launch(withoutDocker, "doctor").stdout(), "ok NVIDIA driver") {
			Skip("this machine has a GPU")
		}
		refused := launch(withoutDocker, "run", "agent-leak", "--", "sleep", "600")
		Expect(refused.code()).To(Equal(2))
		Expect(refused.stderr()).To(And(ContainSubstring("libnvidia-ml.so.1"), ContainSubstring("--driver sim")))
	})

	It("names the file and line of a scenario's mistake, in validate and in run", func() {
		file := scenario("phases:\n  - {name: a, duration: 1s, wrokers: []}\n")
		for _, command := range []string{"validate", "run"} {
			refused := invoke(command, file)
			Expect(refused.code()).To(Equal(2))
			Expect(refused.stderr()).To(And(ContainSubstring(file+":3:"), ContainSubstring("workers")))
		}
	})

	It("shows every built-in that it lists, as a file that validates", func() {
		listed := invoke("list")
		Expect(listed.code()).To(Equal(0))
		var names []string
		for line := range strings.Lines(string(listed.output())) {
			name := strings.Fields(line)[0]
			names = append(names, name)
			shown := invoke("show", name)
			Expect(shown.code()).To(Equal(0))
			Expect(invoke("validate", writeFile("copy.yaml", string(shown.output()))).code()).To(Equal(0))
		}
		Expect(names).To(ConsistOf("agent-leak", "churn-storm", "driver-check", "idle-holders", "nightly"))
	})

	It("finds the manual's example scenarios valid", func() {
		examples, _ := filepath.Glob("../../docs/examples/*.yaml")
		Expect(examples).NotTo(BeEmpty())
		for _, example := range examples {
			path, err := filepath.Abs(example)
			Expect(err).NotTo(HaveOccurred())
			Expect(invoke("validate", path).code()).To(Equal(0))
		}
	})

	It("leaves a directory that is not empty as it is", func() {
		precious := writeFile("precious", "data")
		refused := invoke("watch", "--out", filepath.Dir(precious), "--", "sleep", "1")
		Expect(refused.code()).To(Equal(2))
		Expect(refused.stderr()).To(And(ContainSubstring("not empty"), Not(ContainSubstring("--resume"))))
		Expect(os.ReadDir(filepath.Dir(precious))).To(HaveLen(1))
	})

	It("keeps terminal escapes in an argument from reaching the terminal", func() {
		refused := invoke("watch", "--", "\x1b[2Jnothing")
		Expect(refused.stderr()).To(And(ContainSubstring("nothing"), Not(ContainSubstring("\x1b"))))
	})

	It("completes scenarios and the values of flags", func() {
		Expect(invoke("__complete", "run", "dri").stdout()).To(ContainSubstring("driver-check"))
		Expect(invoke("__complete", "run", "--fault", "").stdout()).To(ContainSubstring("ghost-memory"))
		Expect(invoke("completion", "bash").stdout()).To(ContainSubstring("__start_gpusoak"))
	})

	It("says what a machine lacks and how to get it", func() {
		doctor := launch(withoutDocker, "doctor")
		Expect(doctor.code()).To(Equal(0))
		Expect(doctor.stdout()).To(ContainSubstring("ok simulator"))
		Expect(doctor.stdout()).To(MatchRegexp(`lacking Docker .*dead\.sock.*Install and start Docker`))
	})
})

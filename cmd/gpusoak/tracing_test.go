package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	tracedSources = "testdata/traced/"
	// pollMillis is the test agents' pace, at which a few seconds leak as much as minutes do at one poll a second.
	pollMillis = "50"
)

// needsProgram gives the path of a program.
func needsProgram(name, debianPackage string) string {
	GinkgoHelper()
	path, err := exec.LookPath(name)
	if err != nil {
		lacks(name + " (on Debian, " + debianPackage + ")")
	}
	return path
}

// buildTraced compiles one of the test agents where every user can run it, unless that has been done.
func buildTraced(name string, command ...string) string {
	GinkgoHelper()
	path := filepath.Join(scratch, name)
	if _, err := os.Stat(path); err != nil {
		output := slices.Index(command, "-o") + 1
		must(slices.Insert(command, output, path)...)
	}
	return path
}

func buildCExporter(name, compiler string, flags ...string) string {
	GinkgoHelper()
	command := []string{compiler, "-O2", "-o", tracedSources + "exporter.c", "-pthread"}
	return buildTraced(name, append(command, flags...)...)
}

func cExporter() string { return buildCExporter("exporter", "cc", "-g", "-ldl") }

func goExporter() string {
	return buildTraced("go-exporter", "go", "build", "-ldflags=-s -w", "-o", "./"+tracedSources+"gocgo")
}

func filler() string { return buildTraced("fill", "cc", "-O0", "-o", tracedSources+"fill.c") }

func pythonExporter(args ...string) []string {
	GinkgoHelper()
	script, err := filepath.Abs(tracedSources + "exporter.py")
	Expect(err).NotTo(HaveOccurred())
	return append([]string{needsProgram("python3", "python3"), script}, args...)
}

// lineOf gives "exporter.c:50" for the line of a test agent that ends in a comment.
func lineOf(file, comment string) string {
	GinkgoHelper()
	source, err := os.ReadFile(tracedSources + file)
	Expect(err).NotTo(HaveOccurred())
	before, _, found := strings.Cut(string(source), " "+comment+"\n")
	Expect(found).To(BeTrue())
	return fmt.Sprintf("%s:%d", filepath.Base(file), strings.Count(before, "\n")+1)
}

// tracedWatch gives the arguments of a traced watch on the simulated driver. Later flags override the first.
func tracedWatch(args ...string) []string {
	return append([]string{"watch", "--driver", "sim", "--trace", "--duration", "20s", "--sample", "500ms"}, args...)
}

func leakAt(pattern string) OmegaMatcher { return haveFinding(result.Fail, "leak heap", pattern) }

// tracedCase is a watch, and what its result must match.
type tracedCase struct {
	name string
	args func() []string
	want func() OmegaMatcher
}

// describeTraced runs the cases side by side.
func describeTraced(text string, cases ...tracedCase) bool { //nolint:unparam // a top-level var needs a value
	return Describe(text, slow, Ordered, ContinueOnFailure, func() {
		runs := map[string]*invocation{}
		BeforeAll(func() {
			// Compiling comes first, or it would starve the agents.
			args := map[string][]string{}
			for _, c := range cases {
				args[c.name] = c.args()
			}
			for _, c := range cases {
				runs[c.name] = invoke(tracedWatch(args[c.name]...)...)
			}
		})
		for _, c := range cases {
			It(c.name, func() { Expect(runs[c.name].result()).To(c.want()) })
		}
	})
}

func agentCommand(words ...string) []string { return append([]string{"--"}, words...) }

func passByPolls() OmegaMatcher {
	return haveFinding(result.Pass, "leak heap", `has no site that grew over [\d,]+ polls`)
}

func notTraced(pattern string) func() OmegaMatcher {
	return func() OmegaMatcher { return haveFinding(result.Inconclusive, "leak heap", pattern) }
}

var _ = describeTraced("tracing a C or C++ agent",
	tracedCase{
		"names the line, behind a shell",
		func() []string { return agentCommand("sh", "-c", cExporter()+" leak "+pollMillis+"; true") },
		func() OmegaMatcher {
			return leakAt(`leaks 1[5-7]\d B per poll at ` + lineOf("exporter.c", "// the sample") + ` \(take_sample\)`)
		},
	},
	tracedCase{
		"passes its clean twin",
		func() []string { return agentCommand(cExporter(), "clean", pollMillis) },
		passByPolls,
	},
	tracedCase{
		"does not blame it for what the loader keeps for the tracer",
		func() []string { return agentCommand(cExporter(), "reload", pollMillis) },
		passByPolls,
	},
	tracedCase{
		"follows a forked child",
		func() []string { return agentCommand(cExporter(), "fork", pollMillis) },
		func() OmegaMatcher { return leakAt(lineOf("exporter.c", "// the sample")) },
	},
	tracedCase{
		"counts what is left of a mapping",
		func() []string { return agentCommand(cExporter(), "mmap", pollMillis) },
		func() OmegaMatcher {
			return leakAt(`[34][.\d]* KiB per poll at ` + lineOf("exporter.c", "// the mapping"))
		},
	},
	tracedCase{
		"names the NVML call that leaks",
		func() []string { return []string{"--fault", "nvml-leak", "--", cExporter(), "clean", pollMillis} },
		func() OmegaMatcher {
			return leakAt(lineOf("exporter.c", "// the NVML call") + `.* inside nvmlDeviceGetCompute`)
		},
	},
	tracedCase{
		"gives an offset in a stripped program",
		func() []string {
			return agentCommand(buildCExporter("stripped", "cc", "-s", "-ldl"), "leak", pollMillis)
		},
		func() OmegaMatcher { return leakAt(`per poll at stripped\+0x[0-9a-f]+`) },
	},
	tracedCase{
		"sees new and a vector, with demangled names",
		func() []string {
			compiler := needsProgram("g++", "g++")
			program := buildTraced("cxx", compiler, "-O2", "-g", "-o", tracedSources+"exporter.cc")
			return agentCommand(program, pollMillis)
		},
		func() OmegaMatcher {
			const function = ` \(monitor::Collector::collect\)`
			return And(leakAt(lineOf("exporter.cc", "// the object")+function),
				leakAt(lineOf("exporter.cc", "// the vector")+function))
		},
	},
	tracedCase{
		"sees malloc in front of a preloaded jemalloc",
		func() []string {
			return leakWithPreload("$LD_PRELOAD:" + jemalloc())
		},
		func() OmegaMatcher { return leakAt(lineOf("exporter.c", "// the sample")) },
	},
)

func leakWithPreload(libraries string) []string {
	return agentCommand("sh", "-c", "LD_PRELOAD="+libraries+" exec "+cExporter()+" leak "+pollMillis)
}

func jemalloc() string {
	GinkgoHelper()
	const path = "/usr/lib/x86_64-linux-gnu/libjemalloc.so.2"
	if _, err := os.Stat(path); err != nil {
		lacks(path + " (on Debian, libjemalloc2)")
	}
	return path
}

var _ = describeTraced("an agent that cannot be traced",
	tracedCase{
		"is said to be static",
		func() []string {
			return agentCommand(buildCExporter("static", "cc", "-static", "-DWITHOUT_NVML"), "leak", pollMillis)
		},
		notTraced("is statically linked"),
	},
	tracedCase{
		"is said to use musl",
		func() []string {
			compiler := needsProgram("musl-gcc", "musl-tools")
			return agentCommand(buildCExporter("musl", compiler, "-DWITHOUT_NVML"), "leak", pollMillis)
		},
		notTraced("uses musl"),
	},
	tracedCase{
		"is said to use another allocator",
		func() []string {
			return leakWithPreload(jemalloc() + ":$LD_PRELOAD")
		},
		notTraced("uses another allocator, jemalloc"),
	},
	tracedCase{
		"is said to have a malloc of its own",
		func() []string {
			return agentCommand(buildCExporter("pooled", "cc", "-DOWN_MALLOC", "-ldl"), "leak", pollMillis)
		},
		notTraced("uses another allocator, the malloc of pooled"),
	},
	tracedCase{
		"is said to have dropped the tracer",
		func() []string { return agentCommand("env", "-i", cExporter(), "leak", pollMillis) },
		notTraced("was started without LD_PRELOAD"),
	},
	tracedCase{
		"does not pass if it maps memory without libc",
		func() []string { return agentCommand(cExporter(), "raw", "200") },
		notTraced("outside the heaps that are traced"),
	},
	tracedCase{
		"is said to have too many blocks",
		func() []string { return agentCommand(filler(), "blocks") },
		notTraced("filled its ledger.* 5 million blocks"),
	},
	tracedCase{
		"is said to have too many sites",
		func() []string { return agentCommand(filler(), "sites") },
		notTraced("filled its ledger.* 65,535 sites"),
	},
)

var _ = describeTraced("tracing a Python or Go agent",
	tracedCase{
		"names Python's line",
		func() []string { return agentCommand(pythonExporter("leak", pollMillis)...) },
		func() OmegaMatcher { return leakAt(lineOf("exporter.py", "# the sample") + ` \(Collector.poll\)`) },
	},
	tracedCase{
		"passes Python's clean twin",
		func() []string { return agentCommand(pythonExporter("clean", pollMillis)...) },
		passByPolls,
	},
	tracedCase{
		"puts the program's own frame before a library's",
		func() []string { return agentCommand(pythonExporter("library", pollMillis)...) },
		func() OmegaMatcher { return leakAt("leaks .* at " + lineOf("exporter.py", "# the document")) },
	},
	tracedCase{
		"sees a native leak under Python",
		func() []string { return agentCommand(pythonExporter("native", pollMillis)...) },
		func() OmegaMatcher { return leakAt(`leaks 1[5-7]\d B per poll`) },
	},
	tracedCase{
		"names the line in a stripped Go program",
		func() []string { return agentCommand(goExporter(), "leak", pollMillis) },
		func() OmegaMatcher { return leakAt(lineOf("gocgo/main.go", "// the sample") + ` \(main.poll\)`) },
	},
	tracedCase{
		"reads a Go program that has never collected garbage",
		func() []string { return agentCommand(goExporter(), "quiet", pollMillis) },
		func() OmegaMatcher { return leakAt(lineOf("gocgo/main.go", "// the sample")) },
	},
	tracedCase{
		"names the Go caller of a leak in C",
		func() []string { return agentCommand(goExporter(), "native", pollMillis) },
		func() OmegaMatcher { return leakAt(lineOf("gocgo/main.go", "// the string") + ` \(main.poll\)`) },
	},
	tracedCase{
		"passes Go's clean twin",
		func() []string { return agentCommand(goExporter(), "clean", pollMillis) },
		passByPolls,
	},
)

var _ = Describe("a traced run", slow, Ordered, ContinueOnFailure, func() {
	var leaking, fixed, plain *invocation

	BeforeAll(func() {
		leaking = invoke(tracedWatch("--", cExporter(), "leak", pollMillis)...)
		fixed = invoke(tracedWatch("--", cExporter(), "clean", pollMillis)...)
		plain = watch("--", cExporter(), "raw", "100")
	})

	It("has a profile that go tool pprof opens", func() {
		Expect(leaking.code()).To(Equal(1))
		profile := filepath.Join(leaking.dir(), "profiles", "exporter-sites.pb.gz")
		top := must("go", "tool", "pprof", "-top", "-lines", profile)
		Expect(top).To(ContainSubstring(lineOf("exporter.c", "// the sample")))
	})

	It("is compared by its sites", func() {
		Expect(fixed.code()).To(Equal(0))
		worse := invoke("compare", fixed.dir(), leaking.dir())
		Expect(worse.code()).To(Equal(1))
		Expect(worse.stdout()).To(ContainSubstring("take_sample"))
		Expect(invoke("compare", "--fixed", leaking.dir(), fixed.dir()).code()).To(Equal(0))
	})

	It("is what a plain run that fails ends with", func() {
		Expect(plain.code()).To(Equal(1))
		Expect(plain.stdout()).To(MatchRegexp(`gpusoak watch .* --trace -- \S+/exporter raw 100 FAIL [^:]*$`))
	})
})

var _ = Describe("tracing without root, and in a container", slow, Ordered, ContinueOnFailure, func() {
	var unprivileged, contained *invocation

	BeforeAll(func() {
		needsRoot("become another user")
		needsDocker()
		image := importImage(cExporter())
		unprivileged = launch(asNobody, tracedWatch("--", goExporter(), "leak", pollMillis)...)
		contained = simulate(scenario(`sample: 500ms
agents: [{image: %q, user: "1234", command: [%q, leak, %q], trace: true, speed: 2}]
phases: [{name: warm-up, duration: 5s, warmup: true}, {name: idle, duration: 15s}]
checks: [leak]`, image, cExporter(), pollMillis), "--runtime", "process")
	})

	It("reads a Go heap", func() {
		Expect(unprivileged.result()).To(leakAt(lineOf("gocgo/main.go", "// the sample")))
	})

	It("names the line from the image's own file, whoever the agent is", func() {
		Expect(contained.result()).To(leakAt(lineOf("exporter.c", "// the sample")))
	})
})

package cause_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/workloads/internal/cause"
)

func TestCause(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "cause")
}

const (
	banner   = "[HAMI-core Msg(41:1403:libvgpu.c:837)]: Initializing.....\n"
	farewell = "[HAMI-core Msg(41:1403:multiprocess_memory_limit.c:498)]: Calling exit handler 41\n"

	goroutine = "\ngoroutine 7 gp=0xc000007c00 m=nil [select]:\nnet/http.(*conn).serve(0xc0001, {0x9a1, 0xc0002})\n" +
		"\t/usr/local/go/src/net/http/server.go:2102 +0x625\nmain.wait[...](...)\n\t/src/error.go:9\n" +
		"created by net/http.(*Server).Serve in goroutine 1\n\t/usr/local/go/src/net/http/server.go:3454 +0x485\n"
	registers = "\nrax    0x0\nrip    0x7f3a\nrflags 0x246\ngs     0x0\n"
	traceback = "Traceback (most recent call last):\n  File \"a.py\", line 3, in <module>\n    fail()\n"
)

var goDump = strings.Repeat(goroutine, 200)

var _ = Describe("the line that names the cause", func() {
	DescribeTable("is found among the rest", func(before, line, after string) {
		Expect(cause.Of(before + line + "\n" + after)).To(Equal(line))
		Expect(cause.Of(banner + before + line + "\n" + after + farewell)).To(Equal(line))
		Expect(cause.Of(strings.ReplaceAll(before+line+"\n"+after, "\n", "\r\n"))).To(Equal(line))
	},
		Entry("a Go panic", "ERROR retrying\n", "panic: assignment to entry in nil map", goDump+"exit status 2\n"),
		Entry("a second Go panic", "", "panic: first [recovered]", "\tpanic: second\n"+goDump),
		Entry("Go's runtime", "", "fatal error: concurrent map writes", goDump),
		Entry("a signal in cgo", "", "SIGSEGV: segmentation violation",
			"PC=0x0 m=0 sigcode=1 addr=0x0\nsignal arrived during cgo execution\n"+goDump+registers),
		Entry("glibc under Go", "", "free(): invalid pointer", "SIGABRT: abort\nPC=0x7f m=0\n"+goDump+registers),
		Entry("an abort without a reason", "started\n", "SIGABRT: abort", goDump+registers),
		Entry("glibc", "", "double free or corruption (!prev)", "Aborted (core dumped)\n"),
		Entry("a smashed stack", "", "*** stack smashing detected ***: terminated", "Aborted\n"),
		Entry("an assertion", "", "top: gpu.c:12: poll: Assertion `n > 0' failed.", "Aborted\n"),
		Entry("a shell's notice", "error: retrying\n", "run.sh: line 3:  41 Segmentation fault      ./agent", ""),
		Entry("a missing symbol", "", "./a: symbol lookup error: ./a: undefined symbol: nvmlInit_v2", "child failed\n"),
		Entry("a missing library", "", "a: error while loading shared libraries: libdcgm.so.2: cannot open", ""),
		Entry("Python", traceback, "KeyError: 'pid'", "cleaning up\nERROR: the worker failed\n"),
		Entry("a Python exception of any name", traceback, "app.Gone: GPU 0", "Search for it in the manual.\n"),
		Entry("chained Python exceptions",
			traceback+"KeyError: 1\n\nDuring handling of the above exception, another exception occurred:\n\n"+
				traceback,
			"RuntimeError: CUDA error: out of memory", "For debugging errors pass CUDA_LAUNCH_BLOCKING=1\n"),
		Entry("Python's fault handler", "", "Fatal Python error: Segmentation fault",
			"\nCurrent thread 0x00007f (most recent call first):\n  File \"a.py\", line 1\nSegmentation fault\n"),
		Entry("old Rust", "", "thread 'main' panicked at 'no GPU', src/main.rs:2:5",
			"note: run with `RUST_BACKTRACE=1`\n"),
		Entry("Java", "", `Exception in thread "main" java.lang.OutOfMemoryError: Java heap space`,
			strings.Repeat("\tat a.Main.run(Main.java:5)\n", 100)),
		Entry("Java's root cause", "Exception in thread \"main\" java.lang.RuntimeException\n\tat a.B.c(B.java:5)\n",
			"Caused by: java.net.BindException: Address already in use", "\tat a.B.d(B.java:9)\n\t... 3 more\n"),
		Entry("the JVM", "#\n# A fatal error has been detected by the Java Runtime Environment:\n#\n",
			"#  SIGSEGV (0xb) at pc=0x00007f, pid=1, tid=2", "#\n# An error report file is saved as:\n# hs_err.log\n"),
		Entry("Node", "/a.js:1\nnull.x\n     ^\n\n", "TypeError: Cannot read properties of null (reading 'x')",
			"    at Object.<anonymous> (/a.js:1:6)\n\nNode.js v20.11.0\n"),
		Entry("Node's system errors", "node:events:497\n      throw er; // Unhandled 'error' event\n",
			"Error: listen EADDRINUSE :::80",
			"    at listen (node:net:1)\nEmitted 'error' event on Server instance at:\n"+
				"    at emit (node:net:2) {\n  code: 'EADDRINUSE'\n}\n\nNode.js v20.11.0\n"),
		Entry("Node's heap", "", "FATAL ERROR: Reached heap limit", " 1: 0xb7a940 node::Abort() [node]\nAborted\n"),
		Entry("an error after a library's own", "[HAMI-core ERROR (pid:41 allocator.c:54)]: Device 0 OOM 9 / 8\n",
			"cuMemAlloc: CUDA_ERROR_OUT_OF_MEMORY", ""),
		Entry("words that are not known for an error", "", "there is no GPU 3", ""),
		Entry("logfmt", "", `level=error msg="no driver"`, "level=info msg=\"stopped after an error\"\n"),
		Entry("JSON", "", `{"level":"fatal","msg":"no driver"}`, `{"level":"warn","msg":"flush failed"}`+"\n"),
		Entry("klog", "", "F0102 10:00:00.1 1 main.go:9] no driver", goDump),
		Entry("a usage text", "", "flag provided but not defined: -x",
			"Usage of a:\n"+strings.Repeat("  -v\n    \tfail on errors\n", 50)),
		Entry("a count of no errors", "", "bind: address already in use", "stopped with 0 errors\n"),
	)

	DescribeTable("is put together", func(output, line string) {
		Expect(cause.Of(output)).To(Equal(line))
	},
		Entry("C++",
			"terminate called after throwing an instance of 'std::bad_alloc'\n  what():  std::bad_alloc\nAborted\n",
			"terminate called after throwing an instance of 'std::bad_alloc' what(): std::bad_alloc"),
		Entry("Rust", "thread 'main' panicked at src/main.rs:2:5:\nno GPU\nstack backtrace:\n   0: rust_begin_unwind\n",
			"thread 'main' panicked at src/main.rs:2:5: no GPU"),
		Entry("PyTorch's ranks",
			"[rank0]: Traceback (most recent call last):\n[rank0]:   File \"a.py\"\n[rank0]: Oops: 1\n",
			"Oops: 1"),
		Entry("colours", "\x1b[31mERROR\x1b[0m no driver\nbye", "ERROR no driver"),
	)

	DescribeTable("is the last line when nothing names one", func(output, line string) {
		Expect(cause.Of(output)).To(Equal(line))
	},
		Entry("no output", "\n \n", ""),
		Entry("plain lines", "one\ntwo", "two"),
		Entry("routine lines", "INFO one\nINFO two\n", "INFO two"),
		Entry("indented lines", "  one\n  two\n", "two"),
		Entry("an error that it survived",
			traceback+"KeyError: 1\n"+strings.Repeat("INFO polled\n", 50), "INFO polled"),
	)

	It("does not depend on how the output is split, and is short and valid text", func() {
		output := "panic: " + strings.Repeat("é", 400) + "\xff root\n" + goDump
		var finder cause.Finder
		for i := range len(output) {
			Expect(finder.Write([]byte{output[i]})).To(Equal(1))
		}
		line := finder.Line()
		Expect(line).To(And(Equal(cause.Of(output)), HavePrefix("panic: é"), HaveSuffix("é root")))
		Expect(len(line)).To(BeNumerically("<", 310))
		Expect(utf8.ValidString(line)).To(BeTrue())
		Expect(finder.Quote().Last).To(BeFalse())
	})
})

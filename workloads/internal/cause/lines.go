package cause

import (
	"regexp"
	"strings"
)

// rank is how well a line explains a program's end. Of lines of one rank, the last is taken.
type rank int

const (
	routine  rank = iota // logged below the level of an error, or a library's banner
	plain                // nothing is known of it
	aborted              // it only says that the program gave up, which most do after saying why
	failure              // an error, which the program may have survived
	signaled             // a shell's notice of a signal, which the program may have explained
	crash                // the last words of a runtime, the loader or the C library
)

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(strings.Join(patterns, "|"))
}

// startingWith anchors all of the patterns at once, which spares a search along each line.
func startingWith(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile("^(?:" + strings.Join(patterns, "|") + ")")
}

var (
	// linePrefix is what PyTorch puts before each line of a traceback, and Python before those of an exception group.
	linePrefix = startingWith(`\[rank\d+\]: ?`, ` +\| `)

	// dumpLine matches what is not indented in a stack dump, and what runtimes print around one.
	dumpLine = startingWith(
		// Go
		`goroutine \d+ `, `created by `, `\w{2,6} +0x[0-9a-f]+$`, `PC=0x`,
		`\[signal SIG`, `signal arrived during `, `runtime stack:`, `\.\.\..* elided`, `exit status \d+$`,
		`-----$`, `0x[0-9a-f]+[: ]`, `non-Go function`, `instruction bytes:`,
		// Python
		`During handling of the above`, `The above exception was`, `(Current t|T)hread 0x`, `Extension modules:`,
		// Rust, Node and native code
		`note: (run with|Some details)`, `stack backtrace:`, `Node\.js v\d`, `[}\]]$`, `Emitted 'error' event`,
		`(frame )?#\d+:? `,
		`\d+: 0x`, `\S+\[0x[0-9a-f]+\]$`, `[0-9a-f]+-[0-9a-f]+ [r-][w-][x-][ps] `,
	)

	crashLine = anyOf(
		// Go
		`^panic: `, `^fatal error: `, `^SIG(SEGV|BUS|ILL|FPE|QUIT|TRAP|SYS): `,
		// The loader
		`symbol lookup error: `, `error while loading shared libraries: `, "version `[^']+' not found",
		`^Error (relocating|loading shared library) `,
		// glibc, C++ and the sanitizers
		`^(free|malloc|realloc|munmap_chunk|malloc_consolidate)\(\): `, `^double free or corruption`,
		`^corrupted (size|double-linked)`, `^\*\*\* .* \*\*\*`, `Assertion .* failed`, `^Fatal glibc error`,
		`^terminate called `, `^libc\+\+abi: terminating`, `^==\d+==ERROR: `,
		// Python, Rust, Java and Node
		`^Fatal Python error: `, `^thread '.*panicked at `, `^fatal runtime error: `,
		`^memory allocation of \d+ bytes failed`, `^Exception in thread "`, `^# +SIG[A-Z]+ \(0x`,
		`^# There is insufficient memory`, `^FATAL ERROR: `,
		`^(Caused by: )?([\w$]+\.)*\w+(Error|Exception)( \[\w+\])?(: |$)`,
	)
	signalLine = regexp.MustCompile(
		`(^|\d +)(Segmentation fault|Bus error|Illegal instruction|Floating point exception|Killed)( +\S.*)?$`)
	abortLine = anyOf(`^SIGABRT: `, `(^|\d +)Aborted( +\S.*)?$`, `^Fatal Python error: Aborted`,
		`^terminate called recursively`)

	// logLevel finds the level of a logged line: in capitals, as a field, in brackets, or as klog's first letter.
	logLevel = anyOf(
		`\b(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|CRITICAL|FATAL|PANIC)\b`,
		`\b(?:level|lvl|severity)"?[=:] ?"?(\w+)`, `^([IWEF])\d{4} `,
		`\[(?:[\w-]+ )?((?i:trace|debug|info|msg|notice|warn|warning|error|fatal))\b`,
		`^((?i:info|note|warning))\b`, `\b\w+(Warning): `,
	)
	failureWords = anyOf(
		`(?i)(\b|_)(errors?|fail(s|ed|ure)?|fatal|cannot|can't|could not|couldn't|unable|denied|refused|invalid)(\b|_)`,
		`(?i)no such |not (found|permitted|defined|supported)|unknown (flag|option|command)|unrecognized`,
		`(?i)out of memory|already in use|undefined symbol|timed out|too many open`, `\w(Error|Exception): `,
	)
	// noFailure matches a count of failures that is zero.
	noFailure = anyOf(`(?i)\b(0|no|without) (errors?|fail\w+)`, `(?i)\b(errors?|fail\w+)[=:] ?(0\b|<?nil|null|none)`)
)

// inDump reports whether a line belongs to a stack dump, a usage text or the like.
func inDump(line string) bool {
	if line[0] == ' ' || line[0] == '\t' {
		return !strings.HasPrefix(strings.TrimSpace(line), "what():")
	}
	return isGoFrame(line) || dumpLine.MatchString(line)
}

// isGoFrame matches a call such as main.(*T).run(0x1, {0x2, 0x3}), whose arguments are numbers.
func isGoFrame(line string) bool {
	open := strings.LastIndexByte(line, '(')
	if open <= 0 || strings.Contains(line[:open], " ") {
		return false
	}
	arguments, closed := strings.CutSuffix(line[open+1:], ")")
	return closed && strings.Trim(arguments, "0123456789abcdefx?_{},. ") == ""
}

// choose returns the best of the lines, of which there is at least one.
func choose(lines []string) string {
	best := 0
	bestRank := routine
	for i, line := range lines {
		r := rankOf(line)
		// Python names the exception after its frames, whatever its class is called.
		if i > 0 && strings.HasSuffix(lines[i-1], "Traceback (most recent call last):") {
			r = crash
		}
		if i > 0 && continues(lines[i-1], line) {
			continue
		}
		if r >= bestRank {
			best = i
			bestRank = r
		}
	}
	if best+1 < len(lines) && continues(lines[best], lines[best+1]) {
		return lines[best] + " " + strings.Join(strings.Fields(lines[best+1]), " ")
	}
	return lines[best]
}

// continues reports whether next holds the message of a C++ exception or a Rust panic that line announces.
func continues(line, next string) bool {
	if strings.HasPrefix(line, "terminate called ") {
		return strings.HasPrefix(next, "what():")
	}
	return strings.Contains(line, " panicked at ") && strings.HasSuffix(line, ":")
}

func rankOf(line string) rank {
	switch {
	case abortLine.MatchString(line):
		return aborted
	case crashLine.MatchString(line):
		return crash
	case signalLine.MatchString(line) && !logLevel.MatchString(line):
		return signaled
	}
	switch levelOf(line) {
	case "":
	case "f", "fatal", "panic", "critical":
		return crash
	case "e", "err", "error":
		return failure
	default:
		return routine
	}
	if failureWords.MatchString(noFailure.ReplaceAllString(line, "")) {
		return failure
	}
	return plain
}

// levelOf returns the first log level in a line, in lower case. It is empty if there is none.
func levelOf(line string) string {
	groups := logLevel.FindStringSubmatch(line)
	if groups == nil {
		return ""
	}
	return strings.ToLower(strings.Join(groups[1:], ""))
}

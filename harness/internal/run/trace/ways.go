package trace

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/goheap"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/symbols"
)

// A process that goes untraced for longestHelper, or one part in helperParts of a shorter run, is no passing helper.
const (
	longestHelper = 10 * time.Second
	helperParts   = 5
)

// chooseWays picks the ways that fit each process, and says so.
func (s *session) chooseWays() {
	for _, p := range s.processes {
		s.inspect(p)
	}
	for _, l := range s.ledgers {
		if l.native == nil && time.Since(l.found) >= settlingTime {
			s.beginLedger(l)
		}
	}
}

// liveHeaps has the oldest first.
func (s *session) liveHeaps() (all []*heap) {
	for _, p := range s.processes {
		all = append(all, p.goHeap)
	}
	for _, l := range s.ledgers {
		all = append(all, l.native, l.python)
	}
	all = slices.DeleteFunc(all, func(h *heap) bool { return h == nil })
	slices.SortFunc(all, func(a, b *heap) int { return cmp.Compare(a.number, b.number) })
	return all
}

func (s *session) beginLedger(l *followedLedger) {
	l.native = s.newHeap(record.Native, l.PID(), &nativeSource{ledger: l.Ledger, files: s.files})
	if l.HasPython() {
		l.python = s.newHeap(record.Python, l.PID(), newPythonSource(l.Ledger, s.files))
	}
}

// inspect says how a process is traced, and what of it is not.
func (s *session) inspect(p *process) {
	if time.Since(p.found) < settlingTime {
		return
	}
	l := s.ledgerOf(p.ownPID)
	if l != nil {
		p.lastLedger = time.Now()
	}
	if !p.inspected {
		p.inspected = true
		s.beginGoHeap(p, l)
		s.sayWays(p, l)
	}
	helperTime := longestHelper
	if s.config.Planned > 0 {
		helperTime = min(helperTime, s.config.Planned/helperParts)
	}
	switch {
	case time.Since(p.found) < helperTime:
	case l != nil:
		for _, why := range s.blindSpots(p, l) {
			s.say(record.AgentUntraced, "%s %s", p.Name, why)
		}
	case time.Since(p.lastLedger) < helperTime || p.goHeap != nil && !usesCgo(s.moduleOf(p)):
	case s.startedOthers(p):
		s.say(record.WrapperUntraced, "%s, which starts others, %s", p.Name, whyNoLedger(p))
	default:
		s.say(record.AgentUntraced, "%s %s", p.Name, whyNoLedger(p))
	}
}

func (s *session) moduleOf(p *process) *symbols.Module { return s.files.Module(p.executable()) }

func usesCgo(module *symbols.Module) bool {
	start, _ := module.GoFunction("crosscall2")
	return start != 0
}

func (s *session) beginGoHeap(p *process, l *followedLedger) {
	if proc.System.Runtime(p.PID) != "Go" && (l == nil || !l.IsGo()) {
		return
	}
	module := s.moduleOf(p)
	opened, err := goheap.Open(p.PID, module)
	switch {
	case err == nil:
		p.goHeap = s.newHeap(record.Go, p.ownPID, &goSource{heap: opened, module: module, speed: s.goSpeed(l)})
	case s.spec.Pprof != "":
		p.goHeap = s.newHeap(record.Go, p.ownPID, newPprofSource(s.spec))
	case errors.Is(err, fs.ErrPermission):
		const format = "%s has a Go heap that this user may not read: run gpusoak as its user, or give --pprof"
		s.say(record.AgentUntraced, format, p.Name)
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ESRCH):
		s.say(record.AgentUntraced, "%s has a Go heap that cannot be read (%v): give --pprof", p.Name, err)
	}
}

// goSpeed is how fast the clock of a Go process runs. Without a ledger, it has not loaded the library.
func (s *session) goSpeed(l *followedLedger) int {
	if l == nil || !s.fast {
		return 1
	}
	return s.spec.Speed
}

func (s *session) sayWays(p *process, l *followedLedger) {
	var ways []string
	if l != nil && l.HasPython() {
		ways = append(ways, "tracemalloc, after the warm-up")
	}
	if p.goHeap != nil {
		ways = append(ways, "Go's heap profile")
	}
	if l != nil {
		ways = append(ways, "a ledger of malloc, new and mmap")
	}
	if ways != nil {
		s.say(record.AgentTraced, "%s is traced by %s", p.Name, strings.Join(ways, ", and by "))
	}
}

// ownAllocators are known by a function that each has. Its other functions go round malloc.
var ownAllocators = []struct{ name, function string }{
	{"jemalloc", "mallctl"}, {"jemalloc", "je_mallocx"}, {"jemalloc", "_rjem_mallocx"},
	{"tcmalloc", "tc_malloc"}, {"mimalloc", "mi_malloc"},
}

// runtimeLibrary matches the libraries of languages whose objects lie in heaps of their own.
var runtimeLibrary = regexp.MustCompile(`^lib(jvm|node|ruby|coreclr|python|pypy|luajit|julia)[-.\d]`)

// blindSpots gives clauses on what a process's ledger does not see.
func (s *session) blindSpots(p *process, l *followedLedger) (clauses []string) {
	// Python has mimalloc in it, and tracemalloc sees what it is used for.
	if allocator := allocatorIn(s.moduleOf(p)); allocator != "" && !l.HasPython() {
		clauses = append(clauses, "has another allocator built in, "+allocator+", which the ledger cannot see into")
	} else if ahead := l.MallocAhead(); ahead != "" {
		name := cmp.Or(allocatorIn(s.files.Module(ahead)), "the malloc of "+path.Base(ahead))
		clauses = append(clauses, "uses another allocator, "+name+", which comes before the ledger")
	}
	if behind := l.MallocBehind(); s.moduleOf(p).ImportsAny(allocatorCalls) {
		clauses = append(clauses, "calls another allocator, "+path.Base(behind)+", by its own functions")
	}
	if l.PythonFailed() {
		clauses = append(clauses, "is a Python in which tracemalloc could not be run: it takes CPython 3.6 or later")
	}
	runtime := proc.System.Runtime(p.PID)
	for _, module := range l.Modules() {
		name := path.Base(module)
		isTraced := strings.HasPrefix(name, "libpython") && (l.HasPython() || l.PythonFailed())
		if runtime == "" && runtimeLibrary.MatchString(name) && !isTraced {
			runtime = name
		}
	}
	if runtime != "" && runtime != "Go" {
		clauses = append(clauses, "keeps objects in the heap of "+runtime+", which is not traced")
	}
	if l.OutOfSites() {
		clauses = append(clauses, "filled its ledger: that has room for 65,535 sites, if the disk has")
	}
	if l.OutOfBlocks() {
		clauses = append(clauses, "filled its ledger: that has room for about 5 million blocks and 65,536 mappings")
	}
	return clauses
}

// allocatorCalls allocate from a library behind the ledger without passing through it.
var allocatorCalls = []string{"mallocx", "rallocx", "tc_malloc", "tc_new", "mi_malloc", "scalable_malloc"}

func allocatorIn(module *symbols.Module) string {
	for _, allocator := range ownAllocators {
		if module.Defines(allocator.function) {
			return allocator.name
		}
	}
	return ""
}

// whyNoLedger completes a sentence on a process that did not load the library.
func whyNoLedger(p *process) string {
	executable := fmt.Sprintf("/proc/%d/exe", p.PID)
	file, err := elf.Open(executable)
	if err != nil {
		return "did not load the tracer: it may be static, or use musl, and this user may not look at it"
	}
	defer file.Close()
	info, statErr := os.Stat(executable)
	_, capabilityErr := unix.Getxattr(executable, "security.capability", nil)
	loader := loaderOf(file)
	switch {
	case file.Machine != elf.EM_X86_64:
		return "is not an x86-64 program, so it cannot load the tracer"
	case loader == "":
		return "is statically linked, so it cannot load the tracer"
	case strings.Contains(loader, "musl"):
		return "uses musl, and the tracer needs glibc"
	case capabilityErr == nil || statErr == nil && info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0:
		return "has file capabilities or is setuid, so the loader ignores the tracer"
	}
	return "has no ledger: it was started without LD_PRELOAD and the GPUSOAK_ variables, or cannot write its file"
}

// loaderOf is empty for a static program.
func loaderOf(file *elf.File) string {
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(io.LimitReader(segment.Open(), unix.PathMax)) // a part names it as well
			return string(name)
		}
	}
	return ""
}

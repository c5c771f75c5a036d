package sites

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var (
	// systemModule matches the libraries through which programs allocate, and the allocators.
	systemModule = regexp.MustCompile(
		`^(ld-|libc[-.]|libstdc\+\+|libc\+\+|libgcc_s|libpthread|libdl|libffi|lib(je|tc|mi)malloc)`)
	// heapModule matches those that manage a heap of their own. Its growth is no site's.
	heapModule = regexp.MustCompile(`^(lib(jvm|node|coreclr|ruby|(je|tc|mi)malloc)[-._]|(node|nodejs|deno|bun)$)`)
	// wrapper matches a function that only allocates for its caller, as std::, cgo's stubs and xmalloc do.
	wrapper = regexp.MustCompile(`^(std::|__gnu_cxx::|operator new|<?(alloc|core|std)::|__rust_|__rdl_|runtime\.)` +
		`|^x?_cgo_|_Cfunc_|_cgo_cmalloc|^_?[a-zA-Z]{0,3}_?(?i:malloc0?|calloc|realloc|reallocarray|strn?dup)$`)
)

// Place is a site as a reader knows it: the first frame that is the program's own. Several stacks may share one.
type Place struct {
	// Heap is malloc, mmap, python or go.
	Heap     string
	Function string
	File     string
	Line     int
	// Call is the NVML function that it allocates in, if any.
	Call string
}

func comparePlaces(a, b Place) int {
	return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Function, b.Function),
		cmp.Compare(a.Call, b.Call), cmp.Compare(a.Heap, b.Heap))
}

// CallerOf gives the first frame of a stack that has a line of the program's own. It reports false if there is none.
func CallerOf(stack []record.Frame) (record.Frame, bool) {
	at := slices.IndexFunc(stack, func(f record.Frame) bool { return f.File != "" && !isPlumbing(f) && !f.Library })
	if at < 0 {
		return record.Frame{}, false
	}
	return stack[at], true
}

func placeOf(site *record.Site) Place {
	place := Place{Heap: string(site.Way)}
	stack := site.Stack
	if site.Way == record.Native {
		place.Heap = "malloc"
		if site.Mapped {
			place.Heap = "mmap"
		}
		place.Call, stack = outsideNVML(stack)
		stack = outsideStrippedCgo(stack)
	}
	if len(stack) == 0 {
		stack = site.Stack
	}
	at := slices.IndexFunc(stack, func(f record.Frame) bool { return !isPlumbing(f) && !f.Library })
	if at < 0 {
		at = slices.IndexFunc(stack, func(f record.Frame) bool { return !isPlumbing(f) })
	}
	var frame record.Frame
	if len(stack) > 0 {
		frame = stack[max(at, 0)]
	}
	place.Function = frame.Name()
	place.File = frame.File
	place.Line = frame.Line
	return place
}

// outsideNVML gives the NVML function that a stack goes through, if any, and the frames that called it.
func outsideNVML(stack []record.Frame) (call string, callers []record.Frame) {
	for i, frame := range slices.Backward(stack) {
		if strings.HasPrefix(path.Base(frame.Module), "libnvidia-ml.") {
			return frame.Name(), stack[i+1:]
		}
	}
	return "", stack
}

// outsideStrippedCgo leaves out the C side of a Go program's own file, if that has no names. Its Go side always has.
func outsideStrippedCgo(stack []record.Frame) []record.Frame {
	gate := slices.IndexFunc(stack, func(f record.Frame) bool { return f.Function == "runtime.asmcgocall" })
	if gate < 0 {
		return stack
	}
	saysMore := func(f record.Frame) bool {
		return !isPlumbing(f) && (f.Function != "" || f.Module != stack[gate].Module)
	}
	if slices.ContainsFunc(stack[:gate], saysMore) {
		return stack
	}
	return stack[gate:]
}

func isPlumbing(f record.Frame) bool {
	isStandardHeader := strings.Contains(f.File, "/include/c++/")
	isCgoStub := strings.HasPrefix(path.Base(f.File), "_cgo_") || strings.HasSuffix(f.File, "cgo-gcc-prolog")
	isSystems := systemModule.MatchString(path.Base(f.Module))
	return isStandardHeader || isCgoStub || isSystems || wrapper.MatchString(f.Function)
}

// isRuntimes reports a site at which a language's runtime or an allocator takes room for its own heap.
func isRuntimes(site *record.Site) bool {
	if site.Way != record.Native || len(site.Stack) == 0 {
		return false
	}
	// Go maps its heap through a C function, which a stripped program does not name.
	const nearest = 3
	isGoMap := func(f record.Frame) bool { return f.Function == "runtime.callCgoMmap" || f.Function == "x_cgo_mmap" }
	if site.Mapped && slices.ContainsFunc(site.Stack[:min(len(site.Stack), nearest)], isGoMap) {
		return true
	}
	for _, frame := range site.Stack {
		name := path.Base(frame.Module)
		if heapModule.MatchString(name) {
			return true
		}
		if !systemModule.MatchString(name) {
			return false
		}
	}
	return false
}

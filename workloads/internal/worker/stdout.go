package worker

import (
	"unsafe"

	"github.com/ebitengine/purego"
)

// FlushEachLine makes C's standard output write each line as it ends. On a pipe it would hold
// a preloaded library's lines back, and lose them at exit, where Go does not flush it.
func FlushEachLine() {
	var dlsym func(scope uintptr, name string) *unsafe.Pointer
	var setlinebuf, fflush func(stream unsafe.Pointer)
	purego.RegisterLibFunc(&dlsym, purego.RTLD_DEFAULT, "dlsym")
	purego.RegisterLibFunc(&setlinebuf, purego.RTLD_DEFAULT, "setlinebuf")
	purego.RegisterLibFunc(&fflush, purego.RTLD_DEFAULT, "fflush")
	if stdout := dlsym(purego.RTLD_DEFAULT, "stdout"); stdout != nil {
		fflush(*stdout) // what the library printed as it was loaded
		setlinebuf(*stdout)
	}
}

package cuda

import (
	"sync"

	"github.com/ebitengine/purego"
)

// memGetInfo is nil if the driver, which must have been opened, has no such call.
var memGetInfo = sync.OnceValue(func() (call func(free, total *uint64) int32) {
	_ = bind(purego.RTLD_DEFAULT, &call, "cuMemGetInfo_v2")
	return call
})

// AskForFreeMemory asks as a framework's allocator does, and drops the answer. A sharing library logs its
// figures when it is asked. Otherwise HAMi-core logs them only before an allocation, and so never the last.
func (c *Context) AskForFreeMemory() {
	if call := memGetInfo(); call != nil {
		var free, total uint64
		call(&free, &total)
	}
}

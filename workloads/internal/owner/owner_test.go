package owner_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/workloads/internal/owner"
)

const (
	host = iota
	boot
	namespace
	uid
	pid
	start
)

var _ = DescribeTable("an owner is dead only when that is certain", func(changes map[int]string, dead bool) {
	fields := strings.Fields(owner.ID())
	for place, value := range changes {
		fields[place] = value
	}
	Expect(owner.Dead(strings.Join(fields, " "))).To(Equal(dead))
},
	Entry("this process", nil, false),
	Entry("a PID that is gone", map[int]string{pid: "4194303"}, true),
	Entry("a PID that was reused", map[int]string{start: "1"}, true),
	Entry("before a reboot", map[int]string{boot: "boot=earlier"}, true),
	Entry("another user's", map[int]string{pid: "4194303", uid: "424242"}, false),
	Entry("another machine's", map[int]string{boot: "boot=other", host: "host=other.invalid"}, false),
	Entry("in another PID namespace", map[int]string{pid: "4194303", namespace: "ns=pid:[1]"}, false),
	Entry("not an ID", map[int]string{pid: "?"}, false),
)

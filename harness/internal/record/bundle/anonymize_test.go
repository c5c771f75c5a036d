package bundle

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("anonymizing fields", func() {
	It("keeps different names different", func() {
		fields := newFieldAnonymizer(result.Node{Host: "gpu7"})
		Expect(fields.uniqueName("gpu7")).To(Equal("host-1"))
		Expect(fields.uniqueName("host-1")).To(Equal("host-1-2"))
		Expect(fields.uniqueName("gpu7")).To(Equal("host-1"))
	})

	It("ignores the same tenants as before", func() {
		fields := newFieldAnonymizer(result.Node{})
		fields.AddUser("svc-a")
		list := newIgnoreList([]string{"^/home/s.c"}, fields)
		Expect(list.anonymize("/home/svc-a/serve")).To(Equal("/home/user-1/serve"))
		Expect(list.anonymize("/bin/serve")).To(Equal("/bin/serve"))
		Expect(list.patterns()).To(Equal([]string{"^/home/user-1/serve$"}))
	})
})

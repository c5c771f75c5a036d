package bundle

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("a disguise", func() {
	const uuid = "8f3a21c4-1b2c-4d5e-9f60-0123456789ab"

	DescribeTable("changes a command line", func(host, text, want string) {
		d := newDisguise(result.Node{Host: host, GPUs: []result.GPU{{UUID: "GPU-" + uuid}}})
		d.learnText(text, true)
		Expect(d.text(text)).To(Equal(want))
	},
		Entry("a short name", "gpu7.corp.example", "GPU7 gpu7.corp.example gpu77 gpu7.log", "host-1 host-1 gpu77 host-1.log"),
		Entry("a qualified name", "gpu7", "on gpu7.corp.example.", "on host-1."),
		Entry("after escapes", "gpu7", "\x1b[32mgpu7 \\ngpu7 %2Fgpu7 │gpu7", "\x1b[32mhost-1 \\nhost-1 %2Fhost-1 │host-1"),
		Entry("but not keys", "host", `--host host {"host":"host"} hosts`, `--host host-1 {"host":"host-1"} hosts`),
		Entry("URLs", "gpu7", "http://db.example:80/ http://127.0.0.1/ db.example", "http://host-2:80/ http://127.0.0.1/ host-2"),
		Entry("users", "gpu7", "/home/svc-a/x --user=svc-b svc-a /root", "/home/user-1/x --user=user-2 user-1 /root"),
		Entry("UUIDs", "gpu7", "GPU-8f3a "+uuid, "GPU-00000000-0000-0000-0000-000000000001 00000000-0000-0000-0000-000000000001"),
		Entry("flags", "gpu7", "x --password 'a b c' --token=abcd1 abcd1 abcd12", "x --password '***' --token=*** *** abcd12"),
		Entry("variables", "gpu7", "env MY_KEY=k3y x", "env MY_KEY=*** x"),
		Entry("queries", "gpu7", "http://u:pw99@localhost/?a=1&token=t0k3n&b=2 pw99", "http://***@localhost/?a=1&token=***&b=2 ***"),
		Entry("headers", "gpu7", "-H Authorization: Basic dTpwdw== -v", "-H Authorization: Basic *** -v"),
		Entry("but not settings", "gpu7", "--max-tokens 4096 --token-file /t --auth --port 80", "--max-tokens 4096 --token-file /t --auth --port 80"),
	)

	It("keeps names apart", func() {
		d := newDisguise(result.Node{Host: "gpu7"})
		Expect([]string{d.name("gpu7"), d.name("host-1"), d.name("gpu7")}).To(Equal([]string{"host-1", "host-1-2", "host-1"}))
	})

	It("excuses the same processes as before", func() {
		d := newDisguise(result.Node{})
		d.addUser("svc-a")
		e := newExcuses([]string{"^/home/s.c"}, d)
		Expect(e.disguise("/home/svc-a/serve")).To(Equal("/home/user-1/serve"))
		e.disguise("/bin/serve")
		Expect(e.patterns()).To(Equal([]string{"^/home/user-1/serve$"}))
	})
})

package redact_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/redact"
)

var _ = Describe("an anonymizer", func() {
	const uuid = "8f3a21c4-1b2c-4d5e-9f60-0123456789ab"

	DescribeTable("changes a command line",
		func(node, command, want string) {
			anonymizer := redact.NewAnonymizer(node, []string{"GPU-" + uuid})
			anonymizer.LearnCommand(command)
			Expect(anonymizer.Text(command)).To(Equal(want))
		},
		Entry("with a short name", "gpu7.corp.example",
			"GPU7 gpu7.corp.example gpu77 gpu7.log",
			"host-1 host-1 gpu77 host-1.log"),
		Entry("with a qualified name", "gpu7", "on gpu7.corp.example.", "on host-1."),
		Entry("with names after escapes", "gpu7",
			"\x1b[32mgpu7 \\ngpu7 %2Fgpu7 │gpu7",
			"\x1b[32mhost-1 \\nhost-1 %2Fhost-1 │host-1"),
		Entry("but not its keys", "host",
			`--host host {"host":"host"} hosts`,
			`--host host-1 {"host":"host-1"} hosts`),
		Entry("with URLs", "gpu7",
			"http://db.example:80/ http://127.0.0.1/ db.example",
			"http://host-2:80/ http://127.0.0.1/ host-2"),
		Entry("with users", "gpu7",
			"/home/svc-a/x --user=svc-b svc-a /root",
			"/home/user-1/x --user=user-2 user-1 /root"),
		Entry("with UUIDs", "gpu7",
			"GPU-8f3a "+uuid,
			"GPU-00000000-0000-0000-0000-000000000001 00000000-0000-0000-0000-000000000001"),
		Entry("with secret flags", "gpu7",
			"x --password 'a b c' --token=abcd1 abcd1 abcd12",
			"x --password '***' --token=*** *** abcd12"),
		Entry("with secret variables", "gpu7", "env MY_KEY=k3y x", "env MY_KEY=*** x"),
		Entry("with a login and a query", "gpu7",
			"http://u:pw99@localhost/?a=1&token=t0k3n&b=2 pw99",
			"http://***@localhost/?a=1&token=***&b=2 ***"),
		Entry("with headers", "gpu7", "-H Authorization: Basic dTpwdw== -v", "-H Authorization: Basic *** -v"),
		Entry("but not its settings", "gpu7",
			"--max-tokens 4096 --token-file /t --auth --port 80",
			"--max-tokens 4096 --token-file /t --auth --port 80"),
	)

	It("masks an argument whole, and finds it again in a log", func() {
		args := []string{"serve", "--password", "open sesame", "API_KEY=two words"}
		anonymizer := redact.NewAnonymizer("gpu7", nil)
		anonymizer.LearnArguments(args)
		Expect(anonymizer.MaskArguments(args)).To(Equal([]string{"serve", "--password", "***", "API_KEY=***"}))
		Expect(anonymizer.Text("tried open+sesame")).To(Equal("tried ***"))
	})

	It("follows a value from a log into other text only if it looks generated", func() {
		anonymizer := redact.NewAnonymizer("gpu7", nil)
		anonymizer.LearnText("token: expired\ntoken: a1b2c3d4e5\n")
		Expect(anonymizer.Text("expired a1b2c3d4e5")).To(Equal("expired ***"))
	})

	It("lists only what it replaced", func() {
		anonymizer := redact.NewAnonymizer("gpu7", nil)
		anonymizer.AddUser("svc-a")
		Expect(anonymizer.Text("gpu7 token=***")).To(Equal("host-1 token=***"))
		Expect(anonymizer.Replaced(redact.Host)).To(ConsistOf(redact.Replacement{Real: "gpu7", Shown: "host-1"}))
		Expect(anonymizer.Replaced(redact.User)).To(BeEmpty())
		Expect(anonymizer.MaskedSecret()).To(BeFalse())
	})
})

var _ = DescribeTable("recording and sharing differ only as stated",
	func(name string, secretWhenRecording bool, sharedValue string) {
		Expect(redact.SecretName(name)).To(Equal(secretWhenRecording))
		shared := redact.NewAnonymizer("", nil).Text(name + "=value")
		Expect(shared).To(Equal(name + "=" + sharedValue))
	},
	Entry(nil, "HF_TOKEN", true, "***"),
	Entry(nil, "SSH_AUTH_SOCK", false, "value"),
	Entry(nil, "X-Amz-Signature", false, "***"),
	Entry(nil, "TOKEN_FILE", true, "value"),
)

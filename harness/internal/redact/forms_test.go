package redact_test

import (
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/redact"
)

func shared(text string) string { return redact.NewAnonymizer("", nil).Text(text) }

// generated makes a token at run time, so that no scanner takes this file for a leak.
func generated(alphabet string, length int) string {
	random := rand.New(rand.NewPCG(1, uint64(length)))
	token := make([]byte, length)
	for i := range token {
		token[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(token)
}

const (
	letters       = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphanumerics = letters + "0123456789"
)

var _ = Describe("a URL in a record", func() {
	DescribeTable("loses its secrets", func(text, want string) {
		Expect(redact.Set{}.Mask(text)).To(Equal(want))
		Expect(redact.Set{}.Mask(want)).To(Equal(want))
	},
		Entry(nil, "http://127.0.0.1/m?a=1&token=x;y&b=2", "http://127.0.0.1/m?a=1&token=***&b=2"),
		Entry(nil, `"GET /m?apiKey=x HTTP/1.1"`, `"GET /m?apiKey=*** HTTP/1.1"`),
		Entry(nil, `{"u":"/m?a=1\u0026sig=x"}`, `{"u":"/m?a=1\u0026sig=***"}`),
		Entry(nil, "http://h/#access_token=x", "http://h/#access_token=***"),
		Entry(nil, "jdbc:sqlserver://h;password=x;a=1", "jdbc:sqlserver://h;password=***;a=1"),
		Entry(nil, "http://u:a@b@c@h:1/m", "http://***@h:1/m"),
		Entry(nil, "db://u:a/b@h/name", "db://***@h/name"),
		Entry(nil, "db://u:/a?b=#c@h", "db://***@h"),
		Entry(nil, "db://u:12/b@127.0.0.1:1/m", "db://***@127.0.0.1:1/m"),
		Entry(nil, "db://u:a@b/c@h/name", "db://***@h/name"),
		Entry(nil, "db://u:a@b.c/d@h.example:1", "db://***@h.example:1"),
		Entry(nil, "redis://:a/b@[::1]:1", "redis://***@[::1]:1"),
		Entry(nil, "db://u:a/b@h1:1,h2:2/name", "db://***@h1:1,h2:2/name"),
		Entry(nil, "mysql://u:a/b@tcp(h:1)/name", "mysql://***@tcp(h:1)/name"),
		Entry(nil, `Get "http://u:a/b@h:1": refused`, `Get "http://***@h:1": refused`),
		Entry(nil, "a://u:p@h,b://u:q@h", "a://***@h,b://***@h"),
	)

	DescribeTable("is kept when it has none", func(text string) {
		var set redact.Set
		set.AddURLs(text)
		Expect(set.Mask(text)).To(Equal(text))
	},
		Entry(nil, "http://node:9400/probe?target=a@b.example&collect[]=cpu&max_tokens=5&auth=false"),
		Entry(nil, "http://node:9400/users/a@b.example"),
		Entry(nil, "http://127.0.0.1/m?gpu=GPU-8f3a21c4-1b2c-4d5e-9f60-0123456789ab&name=DCGM_FI_DEV_FB_USED"),
		Entry(nil, "docker://registry:5000/image@sha256:0a1b"),
		Entry(nil, "https://pkg.example/mod@v1.2.3"),
		Entry(nil, `{"url":"http://node:80","by":"a@b.example"}`),
		Entry(nil, "is it the key?token=none"),
	)

	It("has its secrets masked elsewhere too, unless they are words", func() {
		var set redact.Set
		token := generated(alphanumerics, 24)
		set.AddURLs("http://u:open%2Fsesame@h/m?t=" + token + " db://postgres:postgres@h")
		Expect(set.Mask("postgres got open/sesame and " + token)).To(Equal("postgres got *** and ***"))
	})
})

var _ = Describe("text that is shared", func() {
	DescribeTable("loses a secret in the place of X", func(form string) {
		masked := shared(strings.ReplaceAll(form, "X", "s3same"))
		Expect(masked).To(Equal(strings.ReplaceAll(form, "X", redact.Hidden)))
	},
		Entry(nil, "agent --licenseKey=X --dbPass X --NRLicenseKey=X --licensekey=X"),
		Entry(nil, "dsn is user:X@tcp(db)/name, u:X@unix(/s), u:X@/name or u:X@db:5432"),
		Entry(nil, "jdbc:oracle:thin:scott/X@db"),
		Entry(nil, `<db><password>X</password><a:Token type="b"> X </a:Token><apiKey><![CDATA[X]]></apiKey></db>`),
		Entry(nil, `<property name="db.password" value="X"/> <name>s3.secret</name> <value>X</value>`),
		Entry(nil, `{"name":"HF_TOKEN","value":"X"}`+"\n- name: DB_PASSWORD\n  value: X"),
		Entry(nil, `password => X :token=>"X" [secret] => X 'pwd' => 'X' password -> X token := "X"`),
		Entry(nil, `password    = X env["API_KEY"] = "X"`),
		Entry(nil, `{'token': b'X', u'secret': u'X'} password=SecretStr('X') token: Some("X") "cookie":["X"]`),
		Entry(nil, `['agent', '--password', 'X'] ["--token","X"]`),
		Entry(nil, "\x1b[36mtoken\x1b[0m=X \x1b[1;2mkey=\x1b[0m\x1b[32mX\x1b[0m"),
		Entry(nil, "\x1b[3;1Hpwd\x1b(B\x1b[m: X\x1b[4;1Hnext"),
		Entry(nil, `{"log":"\u001b[36mtoken\u001b[0m=X"}`),
	)

	It("loses a password with @ and / from a data source's name, and a header from a Go map", func() {
		Expect(shared("u:a@b/c@tcp(db)")).To(Equal("u:***@tcp(db)"))
		Expect(shared("map[Authorization:[Basic dTpwdw==]]")).NotTo(ContainSubstring("dTpwdw"))
	})

	DescribeTable("loses the token of a known service, with no name beside it", func(token string) {
		Expect(shared("using " + token + "\nthen (" + token + "), twice")).To(Equal("using ***\nthen (***), twice"))
	},
		Entry("GitHub", "ghp_"+generated(alphanumerics, 36)),
		Entry("Hugging Face", "hf_"+generated(letters, 34)),
		Entry("AWS", "AKIA"+generated("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16)),
		Entry("a JSON Web Token",
			"eyJ"+generated(letters, 20)+".eyJ"+generated(letters, 30)+"."+generated(letters, 43)),
	)

	Describe("with a private key", func() {
		first, last := "-----BEGIN RSA PRIVATE"+" KEY-----", "-----END RSA PRIVATE"+" KEY-----"
		body := generated(alphanumerics+"+/", 64)

		DescribeTable("loses all of it", func(separator string) {
			key := strings.Join([]string{first, body, body, "AbC=", last}, separator)
			Expect(shared("loaded " + key + " at last")).To(Equal("loaded *** at last"))
		}, Entry(nil, "\n"), Entry(nil, `\n`), Entry(nil, " "), Entry(nil, "\r\n12:00:00 INFO "))

		It("loses what is left of one that was cut", func() {
			Expect(shared(first + "\n" + body + "\nstopping")).To(Equal(first + "\n***\nstopping"))
			Expect(shared(body + "\n" + last)).To(Equal("***\n" + last))
		})
	})

	DescribeTable("is kept when it is ordinary", func(text string) { Expect(shared(text)).To(Equal(text)) },
		Entry(nil, "keyCount=3 cacheKey=a sortKey=b forwardPass=12ms tokenFile=/t maxTokens=9 monkey=1 bypass=on"),
		Entry(nil, "Private_Dirty: 4 kB"),
		Entry(nil, "Token::parse failed at token->next, as token == end, in seen[key] = value"),
		Entry(nil, "usage: agent <password> <host>; <name>gpu</name><value>3</value>"),
		Entry(nil, "image:tag@sha256:12ab34 mailto:a@b.example 12:00:01@node git@github.com:a/b"),
		Entry(nil, "at java.base@17/Thread.run(Thread.java:833) api: v1.2.3-0a1b2c3d4e5f"),
		Entry(nil, "commit 0123456789abcdef0123456789abcdef01234567 \x1b[32mready\x1b[0m"),
		Entry(nil, "-----BEGIN CERTIFICATE-----\n"+generated(alphanumerics, 64)+"\n-----END CERTIFICATE-----"),
	)

	It("keeps its start and its end, whatever jumble is between them", func() {
		pieces := strings.Fields(`token = : :// @ / ? & ; # " ' \" < > </ value name b [ ( -- x 1 \u0026 => \e[0m`)
		pieces = append(pieces, " ", "\x1b[1m", "\x1b[H", "\xff", "-----BEGIN PRIVATE"+" KEY-----")
		random := rand.New(rand.NewPCG(1, 2))
		for range 3000 {
			text := "start\n"
			for range random.IntN(14) {
				text += pieces[random.IntN(len(pieces))]
			}
			text += "\n\n. end"
			Expect(shared(text)).To(And(HavePrefix("start\n"), HaveSuffix(" end")), "%q", text)
			Expect(redact.Set{}.Mask(text)).To(And(HavePrefix("start\n"), HaveSuffix(" end")), "%q", text)
		}
	})
})

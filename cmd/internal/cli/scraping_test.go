package cli_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/scenarios"
)

var _ = Describe("the flags of a scrape", func() {
	DescribeTable("go over the scenario's keys", func(keys, flags string, wanted scenarios.ScrapeConfig) {
		text := "{version: 1, phases: [{duration: 1s}], agents: [{pid: 1, scrape: 'https://localhost/', " + keys + "}]}"
		s, err := scenarios.Parse("s.yaml", []byte(text))
		Expect(err).NotTo(HaveOccurred())
		var agents cli.Agents
		cmd := &cobra.Command{}
		agents.Bind(cmd)
		Expect(cmd.ParseFlags(strings.Fields(flags))).To(Succeed())
		Expect(agents.Apply(s, nil)).To(Succeed())
		Expect(s.Agents[0].ScrapeConfig).To(Equal(wanted))
	},
		Entry(nil, "basic_auth: {username: me}", "--scrape-bearer-token-file t --scrape-timeout 30s",
			scenarios.ScrapeConfig{BearerTokenFile: "t", ScrapeTimeout: 30 * time.Second}),
		Entry(nil, "basic_auth: {username: me, password: old}", "--scrape-password-file p",
			scenarios.ScrapeConfig{BasicAuth: scenarios.BasicAuth{Username: "me", PasswordFile: "p"}}),
		Entry(nil, "bearer_token: t, tls_config: {ca_file: ca}",
			"--scrape-cert-file c --scrape-key-file k --scrape-server-name n",
			scenarios.ScrapeConfig{
				BearerToken: "t",
				TLSConfig:   scenarios.TLSConfig{CAFile: "ca", CertFile: "c", KeyFile: "k", ServerName: "n"},
			}),
	)

	It("need a page, and one kind of login", func() {
		Expect(apply("", "--pid", "1", "--scrape-ca-file", "ca")).Error().To(MatchError(HaveSuffix("with --scrape")))
		Expect(apply("", "--pid", "1", "--scrape", "http://localhost/", "--scrape-username", "me",
			"--scrape-bearer-token-file", "t")).Error().To(MatchError(HavePrefix("give either")))
	})
})

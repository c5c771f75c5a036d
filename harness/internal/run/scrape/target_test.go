package scrape

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/scenarios"
)

var _ = Describe("an agent's login", func() {
	It("works once the keys that each failure names are set", func(ctx SpecContext) {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer sesame" {
				w.WriteHeader(http.StatusUnauthorized)
			}
		}))
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		DeferCleanup(server.Close)
		var agent scenarios.Agent
		failure := func(address string) error {
			client, err := NewClient(PageTarget(agent))
			Expect(err).NotTo(HaveOccurred())
			defer client.Close()
			_, err = client.Get(ctx, address)
			return err
		}
		Expect(failure(strings.Replace(server.URL, "https", "http", 1))).To(MatchError(ContainSubstring("https://")))
		Expect(failure(server.URL)).To(MatchError(ContainSubstring("set tls_config.ca_file (--scrape-ca-file)")))
		agent.TLSConfig.CAFile = filepath.Join(GinkgoT().TempDir(), "ca.pem")
		authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		Expect(os.WriteFile(agent.TLSConfig.CAFile, authority, 0o600)).To(Succeed())
		Expect(failure(server.URL)).To(MatchError(MatchRegexp("^HTTP status 401; .* set bearer_token_file")))
		agent.Authorization.Credentials = "sesame"
		Expect(failure(server.URL)).To(Succeed())
	})

	It("goes with a request for its heap profile only to the server of its page", func() {
		agent := scenarios.Agent{Scrape: "https://localhost:1/metrics", Pprof: "https://localhost:1/debug/pprof"}
		agent.BearerToken = "sesame"
		Expect(ProfileTarget(agent).Auth.BearerToken).To(Equal("sesame"))
		for _, agent.Pprof = range []string{"https://localhost:2/", "http://localhost:1/"} {
			Expect(ProfileTarget(agent).Auth).To(BeZero())
		}
	})
})

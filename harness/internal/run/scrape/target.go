package scrape

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/httpauth"
	"github.com/gpusoak/gpusoak/scenarios"
)

// Target says how to ask a server. The zero value has the default timeout, and no login.
type Target struct {
	Timeout time.Duration
	Auth    httpauth.Config
}

// settings names the keys of a scenario and their flags, for advice.
var settings = httpauth.Names{
	Token:      "bearer_token_file (--scrape-bearer-token-file)",
	Password:   "basic_auth (--scrape-username, --scrape-password-file)",
	CA:         "tls_config.ca_file (--scrape-ca-file)",
	Cert:       "tls_config.cert_file and key_file (--scrape-cert-file, --scrape-key-file)",
	ServerName: "tls_config.server_name (--scrape-server-name)",
	Insecure:   "tls_config.insecure_skip_verify (--scrape-insecure-skip-verify)",
}

// PageTarget is for an agent's metrics page.
func PageTarget(a scenarios.Agent) Target {
	auth := httpauth.Config{
		BearerToken:        cmp.Or(a.Authorization.Credentials, a.BearerToken),
		BearerTokenFile:    cmp.Or(a.Authorization.CredentialsFile, a.BearerTokenFile),
		TokenType:          a.Authorization.Type,
		Username:           a.BasicAuth.Username,
		UsernameFile:       a.BasicAuth.UsernameFile,
		Password:           a.BasicAuth.Password,
		PasswordFile:       a.BasicAuth.PasswordFile,
		CAFile:             a.TLSConfig.CAFile,
		CertFile:           a.TLSConfig.CertFile,
		KeyFile:            a.TLSConfig.KeyFile,
		ServerName:         a.TLSConfig.ServerName,
		InsecureSkipVerify: a.TLSConfig.InsecureSkipVerify,
	}
	return Target{Timeout: a.ScrapeTimeout, Auth: auth}
}

// ProfileTarget is for an agent's heap profile. It has the page's login only if the same server has both.
func ProfileTarget(a scenarios.Agent) Target {
	target := Target{Timeout: profileTimeout}
	if serverOf(a.Pprof) == serverOf(a.Scrape) {
		target.Auth = PageTarget(a).Auth
	}
	return target
}

func serverOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host)
}

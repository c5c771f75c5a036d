package scenarios

import (
	"cmp"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
	"github.com/gpusoak/gpusoak/scenarios/internal/yamlstruct"
)

// ScrapeConfig says how to fetch an agent's page, in the keys of a Prometheus scrape_config.
// The login and TLS also serve a Pprof URL on the same server. Files are read again for each request.
type ScrapeConfig struct {
	ScrapeTimeout time.Duration `yaml:"scrape_timeout"` // zero is 10s

	// Only one of these may be given.
	Authorization   Authorization `yaml:"authorization"`
	BearerToken     string        `yaml:"bearer_token"`
	BearerTokenFile string        `yaml:"bearer_token_file"`
	BasicAuth       BasicAuth     `yaml:"basic_auth"`

	TLSConfig TLSConfig `yaml:"tls_config"`
}

// Authorization is a token, given in place or by its file.
type Authorization struct {
	Type            string `yaml:"type"` // empty is Bearer
	Credentials     string `yaml:"credentials"`
	CredentialsFile string `yaml:"credentials_file"`
}

// BasicAuth is a user and a password, each given in place or by its file.
type BasicAuth struct {
	Username     string `yaml:"username"`
	UsernameFile string `yaml:"username_file"`
	Password     string `yaml:"password"`
	PasswordFile string `yaml:"password_file"`
}

// TLSConfig says whom to trust, and which certificate to show. Its files are in PEM form.
type TLSConfig struct {
	CAFile             string `yaml:"ca_file"` // empty is the system's authorities
	CertFile           string `yaml:"cert_file"`
	KeyFile            string `yaml:"key_file"`
	ServerName         string `yaml:"server_name"` // empty is the URL's host
	InsecureSkipVerify bool   `yaml:"insecure_skip_verify"`
}

// Masked gives a copy that has *** in place of each token and password.
func (c ScrapeConfig) Masked() ScrapeConfig {
	for _, secret := range []*string{&c.Authorization.Credentials, &c.BearerToken, &c.BasicAuth.Password} {
		if *secret != "" {
			*secret = maskedSecret
		}
	}
	return c
}

const maskedSecret = "***"

func (v validator) scrapeConfig(at yamlstruct.Path, a *Agent) {
	timeout := at.Key("scrape_timeout")
	v.duration(timeout, a.ScrapeTimeout)
	if a.ScrapeTimeout == 0 && v.written(timeout) {
		v.fail(timeout, "it must be above zero; leave it out for the default")
	}
	logins := used(
		usedKey{"authorization", a.Authorization != Authorization{}},
		usedKey{"bearer_token", a.BearerToken != ""},
		usedKey{"bearer_token_file", a.BearerTokenFile != ""},
		usedKey{"basic_auth", a.BasicAuth != BasicAuth{}},
	)
	v.onlyOne(at, logins)
	v.authorization(at.Key("authorization"), a.Authorization)
	v.basicAuth(at.Key("basic_auth"), a.BasicAuth)

	tls := a.TLSConfig
	if (tls.CertFile == "") != (tls.KeyFile == "") {
		v.fail(at.Key("tls_config"), "a client certificate needs both cert_file and key_file")
	}
	if tls != (TLSConfig{}) && strings.HasPrefix(strings.ToLower(a.Scrape), "http:") {
		v.fail(at.Key("tls_config"), "the page's URL begins with http://, which has no TLS; write https://")
	}
	if a.Scrape != "" {
		return
	}
	others := used(usedKey{"scrape_timeout", a.ScrapeTimeout != 0}, usedKey{"tls_config", tls != TLSConfig{}})
	for _, key := range append(logins, others...) {
		v.fail(at.Key(key), "only an agent that is scraped has this; add scrape, or remove it")
	}
}

func (v validator) onlyOne(at yamlstruct.Path, given []string) {
	if len(given) > 1 {
		v.fail(at, "%s cannot be combined; keep one", wording.And(given))
	}
}

func (v validator) authorization(at yamlstruct.Path, a Authorization) {
	given := used(usedKey{"credentials", a.Credentials != ""}, usedKey{"credentials_file", a.CredentialsFile != ""})
	v.onlyOne(at, given)
	switch {
	case strings.EqualFold(a.Type, "basic"):
		v.fail(at.Key("type"), "a user and password go under basic_auth")
	case !madeOf(a.Type, "-_."):
		v.fail(at.Key("type"), "it must be one word, such as Bearer; the token goes in credentials")
	case a.Type != "" && len(given) == 0:
		v.fail(at, "it has no token; add credentials or credentials_file")
	}
}

func (v validator) basicAuth(at yamlstruct.Path, b BasicAuth) {
	v.onlyOne(at, used(usedKey{"username", b.Username != ""}, usedKey{"username_file", b.UsernameFile != ""}))
	v.onlyOne(at, used(usedKey{"password", b.Password != ""}, usedKey{"password_file", b.PasswordFile != ""}))
}

// usableLogin refuses the login of a scenario that was taken from a record.
func (v validator) usableLogin(at yamlstruct.Path, c ScrapeConfig) {
	if cmp.Or(c.Authorization.Credentials, c.BearerToken, c.BasicAuth.Password) == maskedSecret {
		v.fail(at, "its token or password is *** where a secret was masked; put the secret back")
	}
}

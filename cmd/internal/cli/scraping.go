package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/scenarios"
)

// scraping holds the flags that say how to fetch an agent's page. A token or a
// password is given only by its file, since every user of a machine can read a command line.
type scraping struct{ config scenarios.ScrapeConfig }

func (f *scraping) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	c := &f.config
	Duration(cmd, &c.ScrapeTimeout, "scrape-timeout", "how long the page may take (default 10s)")
	flags.StringVar(&c.BearerTokenFile, "scrape-bearer-token-file", "", "log in to the page with the token in `FILE`")
	flags.StringVar(&c.BasicAuth.Username, "scrape-username", "", "log in to the page as the user `NAME`")
	flags.StringVar(&c.BasicAuth.PasswordFile, "scrape-password-file", "", "the `FILE` with that user's password")
	tls := &c.TLSConfig
	flags.StringVar(&tls.CAFile, "scrape-ca-file", "", "trust the authorities in the PEM `FILE` for the page")
	flags.StringVar(&tls.CertFile, "scrape-cert-file", "", "show the page the client certificate in the PEM `FILE`")
	flags.StringVar(&tls.KeyFile, "scrape-key-file", "", "the PEM `FILE` with that certificate's key")
	flags.StringVar(&tls.ServerName, "scrape-server-name", "", "the `NAME` in the page's certificate, if not the URL's")
	flags.BoolVar(&tls.InsecureSkipVerify, "scrape-insecure-skip-verify", false, "accept any certificate from the page")
}

func (f *scraping) given() bool { return f.config != scenarios.ScrapeConfig{} }

// apply puts the flags over an agent's own keys. A login in the flags replaces one of another kind.
func (f *scraping) apply(agent *scenarios.Agent) error {
	given := f.config
	hasPassword := given.BasicAuth != scenarios.BasicAuth{}
	switch {
	case f.given() && agent.Scrape == "":
		return errors.New("the --scrape-… flags are for the agent's metrics page: give its address with --scrape")
	case given.BearerTokenFile != "" && hasPassword:
		return errors.New("give either --scrape-bearer-token-file, or --scrape-username and --scrape-password-file")
	case given.BearerTokenFile != "" || hasPassword:
		agent.Authorization = scenarios.Authorization{}
		agent.BearerToken = ""
		agent.BearerTokenFile = given.BearerTokenFile
		agent.BasicAuth = overlaidBasicAuth(agent.BasicAuth, given.BasicAuth)
	}
	agent.ScrapeTimeout = cmp.Or(given.ScrapeTimeout, agent.ScrapeTimeout)
	tls := &agent.TLSConfig
	tls.CAFile = cmp.Or(given.TLSConfig.CAFile, tls.CAFile)
	tls.CertFile = cmp.Or(given.TLSConfig.CertFile, tls.CertFile)
	tls.KeyFile = cmp.Or(given.TLSConfig.KeyFile, tls.KeyFile)
	tls.ServerName = cmp.Or(given.TLSConfig.ServerName, tls.ServerName)
	tls.InsecureSkipVerify = given.TLSConfig.InsecureSkipVerify || tls.InsecureSkipVerify
	return nil
}

// overlaidBasicAuth takes from the scenario whichever of the user and the password the flags lack.
// It is empty if they lack both.
func overlaidBasicAuth(own, given scenarios.BasicAuth) scenarios.BasicAuth {
	both := given
	if given.Username != "" && given.PasswordFile == "" {
		both.Password = own.Password
		both.PasswordFile = own.PasswordFile
	}
	if given.Username == "" && given.PasswordFile != "" {
		both.Username = own.Username
		both.UsernameFile = own.UsernameFile
	}
	return both
}

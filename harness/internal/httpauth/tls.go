package httpauth

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
)

// pems is the text of the files that TLS needs.
type pems struct{ ca, cert, key string }

// connections holds the transports that were made from one reading of those files.
type connections struct {
	pems pems
	own  *http.Transport
	// anonymous is for a server that a redirect led to. It shows no client certificate.
	anonymous *http.Transport
}

// read makes new transports if the files have changed, and keeps the old ones on an error.
func (c *connections) read(config Config) error {
	now := c.pems
	err := errors.Join(
		reread(&now.ca, "CA", config.CAFile),
		reread(&now.cert, "certificate", config.CertFile),
		reread(&now.key, "key", config.KeyFile),
	)
	if err != nil || c.own != nil && now == c.pems {
		return err
	}
	anonymous := &tls.Config{InsecureSkipVerify: config.InsecureSkipVerify}
	if now.ca != "" {
		anonymous.RootCAs = x509.NewCertPool()
		if !anonymous.RootCAs.AppendCertsFromPEM([]byte(now.ca)) {
			return fmt.Errorf("the CA file %s holds no certificate in PEM form", config.CAFile)
		}
	}
	own := anonymous.Clone()
	own.ServerName = config.ServerName
	if now.cert != "" {
		pair, err := tls.X509KeyPair([]byte(now.cert), []byte(now.key))
		if err != nil {
			return fmt.Errorf("use the certificate file %s with the key file %s: %w",
				config.CertFile, config.KeyFile, err)
		}
		// Unlike Certificates, this sends it whichever authorities the server names, as Prometheus does.
		own.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	c.close()
	*c = connections{pems: now, own: newTransport(config, own), anonymous: newTransport(config, anonymous)}
	return nil
}

func newTransport(config Config, security *tls.Config) *http.Transport {
	t := &http.Transport{TLSClientConfig: security, ForceAttemptHTTP2: true}
	if !config.NoProxy {
		t.Proxy = http.ProxyFromEnvironment
	}
	return t
}

func (c *connections) close() {
	if c.own != nil {
		c.own.CloseIdleConnections()
		c.anonymous.CloseIdleConnections()
	}
}

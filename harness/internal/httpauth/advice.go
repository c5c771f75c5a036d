package httpauth

import (
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"strings"
)

// Names is what a command calls its settings, for advice: its flags, or its keys.
type Names struct {
	Token, Password, CA, Cert, ServerName, Insecure string
}

// StatusAdvice says what to do about an HTTP status that refuses a login. It is empty for any other.
func (c Config) StatusAdvice(status int, names Names) string {
	sent := "token"
	name := names.Token
	if c.hasPassword() {
		sent = "user and password"
		name = names.Password
	}
	switch {
	case status != http.StatusUnauthorized && status != http.StatusForbidden:
		return ""
	case !c.hasToken() && !c.hasPassword():
		return "the server wants a login: set " + names.Token + ", or " + names.Password
	case status == http.StatusForbidden:
		return "the server gives no access with this " + sent + ": grant it, or change " + name
	}
	return "the server refused the " + sent + ": check " + name
}

// ErrorAdvice says what to do about a request that failed in TLS. It is empty for any other error.
func (c Config) ErrorAdvice(err error, names Names) string {
	var authority x509.UnknownAuthorityError
	var noAuthorities x509.SystemRootsError
	var hostname x509.HostnameError
	var invalid x509.CertificateInvalidError
	switch {
	case errors.As(err, &authority), errors.As(err, &noAuthorities):
		return "set " + names.CA + " to the authority that signed the server's certificate, or " + names.Insecure
	case errors.As(err, &hostname) && len(hostname.Certificate.DNSNames) > 0:
		return "set " + names.ServerName + " to a name in the server's certificate, such as " +
			hostname.Certificate.DNSNames[0]
	case errors.As(err, &hostname) && len(hostname.Certificate.IPAddresses) > 0:
		return "set " + names.ServerName + " to an address in the server's certificate, such as " +
			hostname.Certificate.IPAddresses[0].String()
	case errors.As(err, &hostname), errors.As(err, &invalid):
		return "renew the server's certificate, or set " + names.Insecure
	case errors.Is(err, http.ErrSchemeMismatch):
		return "write http:// in the URL"
	case !refusedClient(err):
		return ""
	case c.CertFile == "":
		return "the server may want a client certificate: set " + names.Cert
	}
	return "the server refused the client certificate " + c.CertFile + ": check " + names.Cert
}

// refusedClient reports whether the server sent a TLS alert about the client's certificate. TLS 1.2 has no alert for
// a missing one, and sends "handshake failure". crypto/tls does not export the type of the alerts that it receives.
func refusedClient(err error) bool {
	var remote *net.OpError
	if !errors.As(err, &remote) || remote.Op != "remote error" {
		return false
	}
	alert := remote.Err.Error()
	return strings.Contains(alert, "certificate") || strings.Contains(alert, "handshake failure")
}

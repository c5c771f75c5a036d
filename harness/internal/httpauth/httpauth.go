// Package httpauth makes HTTP clients that log in as Prometheus does: with a token, a password or a certificate.
package httpauth

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

// Config says how to log in and whom to trust. The zero value sends nothing, and trusts the system's authorities.
type Config struct {
	BearerToken, BearerTokenFile string
	TokenType                    string // the word before the token; Bearer by default

	Username, UsernameFile string
	Password, PasswordFile string

	CAFile             string // in place of the system's authorities
	CertFile, KeyFile  string
	ServerName         string // the name that the server's certificate must have, if not the URL's
	InsecureSkipVerify bool

	// NoProxy ignores the proxy that the environment names.
	NoProxy bool
}

func (c Config) hasToken() bool { return c.BearerToken != "" || c.BearerTokenFile != "" }

func (c Config) hasPassword() bool {
	return cmp.Or(c.Username, c.UsernameFile, c.Password, c.PasswordFile) != ""
}

func (c Config) validate() error {
	switch {
	case c.hasToken() && c.hasPassword():
		return errors.New("a request can carry a token or a user and password, and both were given")
	case c.BearerToken != "" && c.BearerTokenFile != "":
		return errors.New("both a token and a token file were given")
	case c.Username != "" && c.UsernameFile != "":
		return errors.New("both a user name and a user name file were given")
	case c.Password != "" && c.PasswordFile != "":
		return errors.New("both a password and a password file were given")
	case (c.CertFile == "") != (c.KeyFile == ""):
		return errors.New("a client certificate needs both its certificate file and its key file")
	}
	return nil
}

// NewClient makes a client that has no timeout. It fails if a file cannot be used.
//
// The files are read again for each request, since tokens and certificates rotate. While one is missing or half
// written, what it last held is used. After a redirect to another server, no credential is sent.
func NewClient(config Config) (*http.Client, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	t := &transport{config: config}
	if err := errors.Join(t.login.read(config), t.connections.read(config)); err != nil {
		return nil, err
	}
	return &http.Client{Transport: t}, nil
}

// Secrets gives the token or password as it is now, in each form that it is sent in, so that it can be masked.
func (c Config) Secrets() []string {
	var l login
	c.BearerTokenFile = ifRereadable(c.BearerTokenFile)
	c.UsernameFile = ifRereadable(c.UsernameFile)
	c.PasswordFile = ifRereadable(c.PasswordFile)
	_ = l.read(c) // NewClient reports it
	if l.password != "" {
		return []string{l.password, l.basic()}
	}
	return strings.Fields(l.token)
}

// login is what goes in the Authorization header.
type login struct{ token, username, password string }

// read leaves a value as it was if its file cannot be used.
func (l *login) read(c Config) error {
	return errors.Join(
		readLine(&l.token, "token", c.BearerToken, c.BearerTokenFile),
		readLine(&l.username, "user name", c.Username, c.UsernameFile),
		readLine(&l.password, "password", c.Password, c.PasswordFile),
	)
}

func (l *login) basic() string {
	return base64.StdEncoding.EncodeToString([]byte(l.username + ":" + l.password))
}

func (l *login) header(c Config) string {
	switch {
	case c.hasToken():
		return cmp.Or(c.TokenType, "Bearer") + " " + l.token
	case c.hasPassword():
		return "Basic " + l.basic()
	}
	return ""
}

// transport adds the credentials to each request.
type transport struct {
	config Config

	mutex       sync.Mutex
	login       login
	connections connections
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	t.mutex.Lock()
	// On an error, the last good values stay.
	_ = t.login.read(t.config)
	_ = t.connections.read(t.config)
	header := t.login.header(t.config)
	connections := t.connections
	t.mutex.Unlock()

	request = request.Clone(request.Context())
	if LeftFirstServer(request) {
		request.Header.Del("Authorization")
		request.Header.Del("Referer") // its query may hold a token
		return connections.anonymous.RoundTrip(request)
	}
	if header != "" {
		request.Header.Set("Authorization", header)
	}
	return connections.own.RoundTrip(request)
}

func (t *transport) CloseIdleConnections() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.connections.close()
}

// LeftFirstServer reports whether any redirect on the way to a request led to another server.
func LeftFirstServer(request *http.Request) bool {
	for ; request.Response != nil; request = request.Response.Request {
		if !sameServer(request.Response.Request.URL, request.URL) {
			return true
		}
	}
	return false
}

// sameServer allows a step from http up to https, and none down.
func sameServer(from, to *url.URL) bool {
	return strings.EqualFold(from.Host, to.Host) && (from.Scheme == to.Scheme || to.Scheme == "https")
}

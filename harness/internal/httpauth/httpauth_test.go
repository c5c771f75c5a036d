package httpauth_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/httpauth"
)

func TestHTTPAuth(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "httpauth")
}

var names = httpauth.Names{
	Token: "TOKEN", Password: "PASSWORD", CA: "CA", Cert: "CERT", ServerName: "NAME", Insecure: "INSECURE",
}

func file(text string) string {
	path := filepath.Join(GinkgoT().TempDir(), "file")
	Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}

// certificate makes one that signs itself, and gives its file and its key's.
func certificate(name string) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Expect(err).NotTo(HaveOccurred())
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	Expect(err).NotTo(HaveOccurred())
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	Expect(err).NotTo(HaveOccurred())
	return file(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))),
		file(string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})))
}

// echo answers with all that the client said of itself.
func echo(w http.ResponseWriter, r *http.Request) {
	if to := r.URL.Query().Get("to"); to != "" {
		http.Redirect(w, r, to, http.StatusFound)
		return
	}
	fmt.Fprint(w, r.Header.Get("Authorization"))
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		fmt.Fprint(w, r.TLS.PeerCertificates[0].Subject)
	}
	if r.URL.Path == "/referer" {
		fmt.Fprint(w, r.Referer())
	}
}

func serve() string {
	server := httptest.NewServer(http.HandlerFunc(echo))
	DeferCleanup(server.Close)
	return server.URL
}

// serveTLS serves as exporter.test, and gives the file of its authority too.
func serveTLS(clients tls.ClientAuthType) (address, caFile string) {
	certFile, keyFile := certificate("exporter.test")
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	Expect(err).NotTo(HaveOccurred())
	server := httptest.NewUnstartedServer(http.HandlerFunc(echo))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	// In TLS 1.3 a refusal comes after the handshake, and races with the closing of the connection.
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: clients, MaxVersion: tls.VersionTLS12}
	server.StartTLS()
	DeferCleanup(server.Close)
	return server.URL, certFile
}

func client(config httpauth.Config) *http.Client {
	made, err := httpauth.NewClient(config)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(made.CloseIdleConnections)
	return made
}

func get(c *http.Client, address string) (string, error) {
	response, err := c.Get(address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

var _ = Describe("a login", func() {
	DescribeTable("is sent", func(config httpauth.Config, header string) {
		Expect(get(client(config), serve())).To(Equal(header))
	},
		Entry("not at all by default", httpauth.Config{}, ""),
		Entry("as a token", httpauth.Config{BearerToken: "abc\n"}, "Bearer abc"),
		Entry("as a token of another type", httpauth.Config{BearerToken: "abc", TokenType: "Key"}, "Key abc"),
		Entry("as a password", httpauth.Config{Username: "me", Password: "pw"}, "Basic bWU6cHc="),
	)

	DescribeTable("is read from a file as people save it", func(text string) {
		Expect(get(client(httpauth.Config{BearerTokenFile: file(text)}), serve())).To(Equal("Bearer abc"))
	}, Entry(nil, "abc"), Entry(nil, "\ufeffabc \r\n\r\n"), Entry(nil, "\xff\xfea\x00b\x00c\x00\r\x00\n\x00"))

	It("follows its file as that rotates, and outlasts a moment without it", func() {
		path := file("first")
		c := client(httpauth.Config{BearerTokenFile: path})
		address := serve()
		Expect(get(c, address)).To(Equal("Bearer first"))
		Expect(os.WriteFile(path, []byte("second"), 0o600)).To(Succeed())
		Expect(get(c, address)).To(Equal("Bearer second"))
		Expect(os.Truncate(path, 0)).To(Succeed())
		Expect(get(c, address)).To(Equal("Bearer second"))
		Expect(os.Remove(path)).To(Succeed())
		Expect(get(c, address)).To(Equal("Bearer second"))
	})

	It("follows a redirect on the same server, and none to another", func() {
		c := client(httpauth.Config{BearerToken: "abc"})
		first := serve()
		Expect(get(c, first+"?to=/moved")).To(Equal("Bearer abc"))
		Expect(get(c, first+"?to="+serve()+"/referer")).To(BeEmpty())
		Expect(get(c, first+"?to="+serve()+"?to=/again")).To(BeEmpty())
	})

	It("names its secrets", func() {
		Expect(httpauth.Config{BearerTokenFile: file("abc\n")}.Secrets()).To(ConsistOf("abc"))
		Expect(httpauth.Config{Username: "me", PasswordFile: file("pw")}.Secrets()).To(ConsistOf("pw", "bWU6cHc="))
		Expect(httpauth.Config{}.Secrets()).To(BeEmpty())
	})

	It("that is refused gets advice", func() {
		Expect(httpauth.Config{}.StatusAdvice(401, names)).To(HaveSuffix("set TOKEN, or PASSWORD"))
		Expect(httpauth.Config{Username: "me"}.StatusAdvice(401, names)).To(HaveSuffix("check PASSWORD"))
		Expect(httpauth.Config{BearerToken: "abc"}.StatusAdvice(403, names)).To(HaveSuffix("grant it, or change TOKEN"))
		Expect(httpauth.Config{}.StatusAdvice(500, names)).To(BeEmpty())
	})
})

var _ = Describe("TLS", func() {
	It("works once each piece of advice is followed", func() {
		address, caFile := serveTLS(tls.RequireAnyClientCert)
		var config httpauth.Config
		advice := func() string {
			_, err := get(client(config), address)
			return config.ErrorAdvice(err, names)
		}
		Expect(advice()).To(Equal("set NAME to a name in the server's certificate, such as exporter.test"))
		config.ServerName = "exporter.test"
		Expect(advice()).To(HavePrefix("set CA to"))
		config.CAFile = caFile
		Expect(advice()).To(HaveSuffix("set CERT"))
		config.CertFile, config.KeyFile = certificate("me")
		Expect(get(client(config), address)).To(Equal("CN=me"))
	})

	It("advises an address where the server's certificate has no name", func() {
		err := x509.HostnameError{Certificate: &x509.Certificate{IPAddresses: []net.IP{{192, 0, 2, 1}}}}
		Expect(httpauth.Config{}.ErrorAdvice(err, names)).To(MatchRegexp("^set NAME .* 192.0.2.1$"))
	})

	It("shows a certificate that has rotated, once its key has too, and to no other server", func() {
		address, _ := serveTLS(tls.RequestClientCert)
		other, _ := serveTLS(tls.RequestClientCert)
		config := httpauth.Config{InsecureSkipVerify: true}
		config.CertFile, config.KeyFile = certificate("old")
		c := client(config)
		certFile, keyFile := certificate("new")
		Expect(os.Rename(certFile, config.CertFile)).To(Succeed())
		Expect(get(c, address)).To(Equal("CN=old"))
		Expect(os.Rename(keyFile, config.KeyFile)).To(Succeed())
		Expect(get(c, address)).To(Equal("CN=new"))
		Expect(get(c, address+"?to="+other)).To(BeEmpty())
	})
})

var _ = It("refuses settings that cannot work, by the file and the cause", func() {
	refusal := func(config httpauth.Config) error {
		_, err := httpauth.NewClient(config)
		return err
	}
	text := file("one\ntwo\n")
	certFile, _ := certificate("me")
	_, otherKey := certificate("other")
	Expect(refusal(httpauth.Config{BearerTokenFile: text + "x"})).
		To(MatchError("read the token file " + text + "x: no such file or directory"))
	Expect(refusal(httpauth.Config{BearerTokenFile: text})).
		To(MatchError("the token file " + text + " is not one line of text"))
	Expect(refusal(httpauth.Config{PasswordFile: file("\n")})).To(MatchError(HaveSuffix("is empty")))
	Expect(refusal(httpauth.Config{CAFile: "/dev/zero"})).To(MatchError("the CA file /dev/zero is over 4 MiB"))
	Expect(refusal(httpauth.Config{CAFile: text})).To(MatchError(HaveSuffix("no certificate in PEM form")))
	Expect(refusal(httpauth.Config{CertFile: certFile})).To(MatchError(ContainSubstring("needs both")))
	Expect(refusal(httpauth.Config{CertFile: certFile, KeyFile: otherKey})).
		To(MatchError(And(ContainSubstring(otherKey), ContainSubstring("does not match"))))
	Expect(refusal(httpauth.Config{BearerToken: "a", Username: "b"})).To(MatchError(HaveSuffix("both were given")))
})

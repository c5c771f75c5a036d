package api_test

import (
	"fmt"
	"net"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/api"
)

func TestAPI(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "api")
}

var _ = It(
	"waits for a server that is away only when it is told to, and never for one that refuses",
	func(ctx SpecContext) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		address := listener.Addr().String()
		Expect(listener.Close()).To(Succeed())
		server := http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/api/v1/nodes/n1" {
				w.WriteHeader(http.StatusForbidden)
			}
			fmt.Fprint(w, `{"metadata": {"name": "n1"}}`)
		})}
		DeferCleanup(server.Close)
		client, err := api.New(&rest.Config{Host: "http://" + address}, func(notice string) {
			Expect(notice).To(ContainSubstring("does not answer"))
			listener, err := net.Listen("tcp", address)
			Expect(err).NotTo(HaveOccurred())
			go server.Serve(listener) //nolint:errcheck // it ends when it is closed
		})
		Expect(err).NotTo(HaveOccurred())

		Expect(client.Nodes().Get(ctx, "n1")).Error().To(MatchError(ContainSubstring("connection refused")))
		client.Patience = time.Hour
		Expect(client.Nodes().Get(ctx, "n1")).To(HaveField("Name", "n1"))
		Expect(client.Nodes().Get(ctx, "n2")).Error().To(Satisfy(apierrors.IsForbidden))
	},
	SpecTimeout(time.Minute),
)

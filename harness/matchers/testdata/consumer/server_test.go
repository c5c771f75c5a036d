package consumer_test

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/gpusoak/gpusoak/harness/matchers"
	"github.com/gpusoak/gpusoak/harness/result"
)

func TestServer(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Server")
}

var server string

var _ = BeforeSuite(func() {
	var err error
	server, err = gexec.Build("example.com/consumer/server")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(gexec.CleanupBuildArtifacts)
})

var _ = DescribeTable("the server", func(ctx SpecContext, flag string) {
	run, err := matchers.Watch(ctx, matchers.Options{Duration: 6 * time.Second}, server, flag)
	Expect(err).NotTo(HaveOccurred())
	Expect(run).NotTo(matchers.Leak(matchers.Metric(result.Memory)))
},
	Entry("when it forgets requests", "-keep=false", SpecTimeout(time.Minute)),
	Entry("when it keeps every request", "-keep=true", SpecTimeout(time.Minute)), // this one is meant to fail
)

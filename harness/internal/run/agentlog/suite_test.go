package agentlog_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestAgentLog(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "agentlog")
}

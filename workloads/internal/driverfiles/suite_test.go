package driverfiles_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestDriverFiles(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "driverfiles")
}

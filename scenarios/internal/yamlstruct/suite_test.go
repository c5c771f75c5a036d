package yamlstruct_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestYAMLStruct(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "YAMLStruct")
}

package cli_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/scenarios"
)

func TestFlags(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Flags")
}

// apply gives the names of the agents of a scenario that has these keys, after a command line.
func apply(keys string, args ...string) (names []string, err error) {
	GinkgoHelper()
	s, err := scenarios.Parse("s.yaml", []byte("version: 1\nphases: [{duration: 1s}]\n"+keys))
	Expect(err).NotTo(HaveOccurred())
	var agents cli.Agents
	cmd := &cobra.Command{}
	agents.Bind(cmd)
	Expect(cmd.ParseFlags(args)).To(Succeed())
	if err := agents.Apply(s, cmd.Flags().Args()); err != nil {
		return nil, err
	}
	for _, agent := range s.Agents {
		names = append(names, agent.Name)
	}
	return names, nil
}

var _ = Describe("an agent on the command line", func() {
	const loop = "while :; do python3 tools/exporter.py; done"

	It("is named after the program behind its wrapper, unlike one in a file", func() {
		Expect(apply("agents: [{command: [sh, -c, exporter]}]", "--", "sh", "-c", loop)).
			To(Equal([]string{"sh", "exporter"}))
	})

	It("is named after its unit or its cgroup, which a pattern narrows", func() {
		Expect(apply("", "--service", "a.service", "--service", "b@1", "--cgroup", "/system.slice/c.service/")).
			To(Equal([]string{"a", "b@1", "c"}))
		Expect(apply("", "--service", "a", "--match", "worker")).To(Equal([]string{"worker"}))
	})

	It("keeps the wrapper's name if an acceptance uses it", func() {
		Expect(apply("accept: [{check: leak, subject: sh, reason: known}]", "--", "sh", "-c", loop)).
			To(Equal([]string{"sh"}))
	})

	It("takes the name that it is given, with a number if that is taken", func() {
		Expect(apply("agents: [{name: a, pid: 1}]", "--name", "a", "--", "env", "exporter")).
			To(Equal([]string{"a", "a-2"}))
	})

	It("has no secret in a name that comes from a pattern", func() {
		Expect(apply("", "--match", "db://u:sesame@h")).To(Equal([]string{"db://***@h"}))
	})

	It("is refused if it is only a client, as is one in a file", func() {
		Expect(apply("", "--", "sudo", "docker", "run", "--rm", "img", "serve")).Error().
			To(MatchError(HaveSuffix("gpusoak watch --image img -- serve")))
		Expect(apply("agents: [{command: [ssh, node, serve]}]")).Error().
			To(MatchError(ContainSubstring("ssh is only a client")))
	})
})

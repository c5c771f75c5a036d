package plan

import (
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gpusoak/gpusoak/scenarios"
)

// accountDir is where Kubernetes keeps a pod's own token fresh, beside the cluster's CA.
const accountDir = "/var/run/secrets/kubernetes.io/serviceaccount/"

// Files are the contents of a scenario's tokens and certificates, by their keys in the run's Secret.
type Files map[string][]byte

// scrapeFiles gives the paths in an agent's scrape settings, by a name for each.
func scrapeFiles(c *scenarios.ScrapeConfig) map[string]*string {
	return map[string]*string{
		"credentials": &c.Authorization.CredentialsFile,
		"token":       &c.BearerTokenFile,
		"username":    &c.BasicAuth.UsernameFile,
		"password":    &c.BasicAuth.PasswordFile,
		"ca":          &c.TLSConfig.CAFile,
		"cert":        &c.TLSConfig.CertFile,
		"key":         &c.TLSConfig.KeyFile,
	}
}

func usesAccount(a scenarios.Agent) bool {
	for _, file := range scrapeFiles(&a.ScrapeConfig) {
		if strings.HasPrefix(*file, accountDir) {
			return true
		}
	}
	return false
}

// TakeFiles reads from this machine the files that the agents' scrapes need, and changes the scenario to
// name them where a pod will find them. The files of a pod's own service account are left to the pod.
func TakeFiles(s *scenarios.Scenario) (Files, error) {
	files := Files{}
	for i := range s.Agents {
		agent := &s.Agents[i]
		for name, file := range scrapeFiles(&agent.ScrapeConfig) {
			if *file == "" || strings.HasPrefix(*file, accountDir) {
				continue
			}
			contents, err := readSmall(*file)
			if err != nil {
				return nil, fmt.Errorf("copy the %s file of agent %q from this machine: %w", name, agent.Name, err)
			}
			key := fmt.Sprintf("agent-%d-%s", i+1, name)
			files[key] = contents
			*file = path.Join(scenarioDir, key)
		}
	}
	return files, nil
}

func readSmall(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	contents, err := io.ReadAll(io.LimitReader(file, corev1.MaxSecretSize))
	if len(contents) == corev1.MaxSecretSize {
		return nil, fmt.Errorf("%s is too large for a Secret", name)
	}
	return contents, err
}

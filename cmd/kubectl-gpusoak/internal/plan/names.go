package plan

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// longestName leaves room in a Job's name for some of its node's.
const longestName = 32

// NewName makes up a run's name from its scenario's.
func NewName(scenario string) string {
	const random = 5
	words := regexp.MustCompile(`[a-z0-9]+`).FindAllString(strings.ToLower(scenario), -1)
	stem := strings.Join(words, "-")
	stem = strings.TrimRight(stem[:min(len(stem), longestName-random-1)], "-")
	return strings.TrimLeft(stem+"-"+strings.ToLower(rand.Text()[:random]), "-")
}

// CheckName says what is wrong with a run's name.
func CheckName(name string) error {
	if len(name) > longestName || validation.IsDNS1123Label(name) != nil {
		return fmt.Errorf("%q cannot name a run: use up to %d lower-case letters, digits and inner dashes", name,
			longestName)
	}
	return nil
}

// CheckNode says what is wrong with a node's name.
func CheckNode(name string) error {
	if validation.IsDNS1123Subdomain(name) != nil {
		return fmt.Errorf("%q cannot name a node: write it as kubectl get nodes does", name)
	}
	return nil
}

// CheckNamespace says what is wrong with a namespace's name.
func CheckNamespace(name string) error {
	if validation.IsDNS1123Label(name) != nil {
		return fmt.Errorf("%q cannot name a namespace: write it as kubectl get namespaces does", name)
	}
	return nil
}

// CheckSelector also refuses a selector that would pick everything.
func CheckSelector(text string) error {
	selector, err := labels.Parse(text)
	switch {
	case err != nil:
		return fmt.Errorf("%q is not a label selector: %w", text, err)
	case selector.Empty():
		return fmt.Errorf("the label selector %q is empty: write it like KEY=VALUE", text)
	}
	return nil
}

package main_test

import (
	"os"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// releasedNames has a line for each command and for each of its flags. Scripts
// depend on them, so lines may be added to it and never removed.
const releasedNames = "testdata/released-names.txt"

var (
	commandList = regexp.MustCompile(`(?s)\nAvailable Commands:\n(.*?)\n\n`)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)`)
)

// namesUnder lists a command, its flags, and those of its subcommands, as --help gives them.
func namesUnder(command ...string) []string {
	GinkgoHelper()
	help := invoke(slices.Concat(command, []string{"--help"})...)
	Expect(help.code()).To(Equal(0))
	text := string(help.output())

	path := strings.Join(append([]string{"gpusoak"}, command...), " ")
	names := []string{path}
	for _, match := range flagLine.FindAllStringSubmatch(text, -1) {
		for _, flag := range match[1:] {
			if flag != "" {
				names = append(names, path+" "+flag)
			}
		}
	}
	list := commandList.FindStringSubmatch(text)
	if list == nil {
		return names
	}
	for line := range strings.Lines(list[1]) {
		subcommand := slices.Concat(command, strings.Fields(line)[:1])
		names = append(names, namesUnder(subcommand...)...)
	}
	return names
}

var _ = It("keeps every command and flag that was released", func() {
	// The kubectl plugin of one release may run the hidden commands of another.
	current := slices.Concat(namesUnder(), namesUnder("__hold"), namesUnder("__send"))
	text, err := os.ReadFile(releasedNames)
	Expect(err).NotTo(HaveOccurred())
	released := strings.Split(strings.TrimSpace(string(text)), "\n")
	if os.Getenv("UPDATE_GOLDEN") != "" {
		released = slices.Concat(released, current)
		slices.Sort(released)
		released = slices.Compact(released)
		Expect(os.WriteFile(releasedNames, []byte(strings.Join(released, "\n")+"\n"), 0o644)).To(Succeed())
	}
	Expect(current).To(ContainElements(released), "a released name is gone")
	Expect(released).To(ContainElements(current), "a name is new: run make update to add it to the list")
})

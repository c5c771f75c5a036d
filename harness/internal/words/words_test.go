package words_test

import (
	"math/rand/v2"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/words"
)

var _ = DescribeTable("Bytes", func(n float64, text string) { Expect(words.Bytes(n)).To(Equal(text)) },
	Entry("under a unit", 1023.4*1024, "1023 KiB"),
	Entry("rounding up to one", 1023.5*1024, "1 MiB"),
	Entry("negative", -1023.9, "-1 KiB"),
)

var _ = Describe("phrases", func() {
	DescribeTable(
		"Seconds picks a unit",
		func(seconds float64, text string) { Expect(words.Seconds(seconds)).To(Equal(text)) },
		Entry(nil, 0.0, "0 s"),
		Entry(nil, 1.54, "1.5 s"),
		Entry(nil, 9.97, "10 s"),
		Entry(nil, 119.0, "119 s"),
		Entry(nil, 120.0, "2 min"),
		Entry(nil, 9000.0, "2.5 h"),
		Entry(nil, 3*86400.0, "3 days"),
		Entry(nil, 1e9, "32 years"),
	)

	It("counts, and gives sizes", func() {
		Expect(
			[]string{
				words.Count(1, "poll"),
				words.Count(0, "poll"),
				words.Count(2, "process"),
				words.Bytes(int64(1536)),
			},
		).
			To(Equal([]string{"1 poll", "0 polls", "2 processes", "1.5 KiB"}))
	})

	It("lists, and leaves the items as they were", func() {
		items := []string{"a", "b", "c", "d"}
		Expect(
			[]string{
				words.List(nil, "or"),
				words.List(items[:1], "or"),
				words.List(items[:3], "or"),
				words.Some(items, 2),
				words.Some(items, 4),
			},
		).
			To(Equal([]string{"", "a", "a, b or c", "a, b and 2 more", "a, b, c and d"}))
		Expect(items).To(Equal([]string{"a", "b", "c", "d"}))
	})

	It("makes sentences", func() {
		Expect([]string{words.Sentence(""), words.Sentence("it grew"), words.Sentence("élan.")}).To(
			Equal([]string{"", "It grew.", "Élan."}))
	})
})

var _ = Describe("Shell", func() {
	It("leaves plain words bare, but for a first one that would be an assignment", func() {
		Expect(words.Shell([]string{"a=b", "--budget=5MiB/d", "two words"})).To(
			Equal("'a=b' --budget=5MiB/d 'two words'"))
	})

	It("is read back by sh as the same words", func() {
		random := rand.New(rand.NewPCG(1, 2))
		alphabet := []rune("ab1 \t\n'\"\\$`*?[]{}()<>|&;#~!=%-é")
		command := []string{"", "~", "*", "$HOME", "'", "#"}
		for range 300 {
			word := make([]rune, random.IntN(6))
			for i := range word {
				word[i] = alphabet[random.IntN(len(alphabet))]
			}
			command = append(command, string(word))
		}
		sh := exec.Command("sh", "-c", `printf '%s\0' `+words.Shell(command))
		sh.Dir = GinkgoT().TempDir() // where a redirection would land, were the quoting wrong
		Expect(sh.Output()).To(BeEquivalentTo(strings.Join(command, "\x00") + "\x00"))
	})
})

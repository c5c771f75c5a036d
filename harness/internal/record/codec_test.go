package record

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// sampleLines are rows exactly as they are stored.
var sampleLines = []string{
	`{"t":1000,"tick":{}}`,
	`{"t":1000,"tick":{"changed":[[1,5234,4001,1233,0,-1,17,12,1234567,0],[2,1,1,0,0,0,3,1,0,1]],"gone":[3,4]}}`,
	`{"t":1000,"scrape":{"agent":0,"took":3,"series":120,"heap":9223372036854775807}}`,
	`{"t":1000,"gauge":{"agent":1,"metric":"mappings","value":0.30000000000000004}}`,
	`{"t":1000,"count":{"agent":1,"trigger":"\"GET\" /é?a\u0026b\n","events":1e+21}}`,
	`{"t":1000,"tenant":{"pid":4294967295,"start":18446744073709551615,"absent":true}}`,
	`{"t":1000,"openers":{"processes":null}}`,
	`{"t":1000,"figures":{"agent":0,"values":[{"pid":7,"value":1e-7},{"pid":8,"value":0}]}}`,
}

// expectStandardReading fails unless a line gives the row or the error that encoding/json gives.
func expectStandardReading(g Gomega, line []byte) {
	var want Row
	wantErr := json.Unmarshal(line, &want)
	row, err := decodeRow(line)
	if wantErr != nil {
		g.Expect(err).To(MatchError(wantErr.Error()), "%q", line)
		return
	}
	g.Expect(err).NotTo(HaveOccurred(), "%q", line)
	g.Expect(reflect.DeepEqual(row, want)).To(BeTrue(), "%q", line)
}

var _ = Describe("a line", func() {
	It("is written as it was read", func() {
		for _, line := range sampleLines {
			row, err := decodeRow([]byte(line))
			Expect(err).NotTo(HaveOccurred())
			Expect(json.Marshal(row)).To(BeEquivalentTo(line))
		}
	})

	It("is read as encoding/json reads it, when it is cut short or has bytes changed", func() {
		const damage = "0123456789-+,[]{}\":.eEnT \\\x00\xff"
		random := rand.New(rand.NewPCG(1, 2))
		for _, sample := range sampleLines {
			for length := range len(sample) {
				expectStandardReading(Default, []byte(sample[:length]))
			}
			for range 1000 {
				line := []byte(sample)
				for range 1 + random.IntN(2) {
					line[random.IntN(len(line))] = damage[random.IntN(len(damage))]
				}
				expectStandardReading(Default, line)
			}
		}
	})

	It("is refused when it is nested too deeply", func() {
		deep := strings.Repeat("[", 1<<20) + strings.Repeat("]", 1<<20)
		Expect(decodeRow([]byte(`{"t":1,"later":` + deep + "}"))).Error().To(MatchError(ContainSubstring("depth")))
	})

	It("gives a row that does not change when the reader reuses its buffer", func() {
		line := []byte(sampleLines[3])
		row, err := decodeRow(line)
		Expect(err).NotTo(HaveOccurred())
		copy(line, bytes.ToUpper(line))
		Expect(decodeRow(line)).Error().NotTo(HaveOccurred())
		Expect(json.Marshal(row)).To(BeEquivalentTo(sampleLines[3]))
	})
})

func FuzzDecodeRow(f *testing.F) {
	for _, line := range sampleLines {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) { expectStandardReading(NewWithT(t), line) })
}

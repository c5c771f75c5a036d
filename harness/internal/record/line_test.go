package record

import (
	"encoding/json"
	"math/rand/v2"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func randomRow(random *rand.Rand) Row {
	number := func() int64 { return random.Int64()>>random.IntN(64) - 1 }
	row := Row{T: Millis(number())}
	if random.IntN(3) == 0 {
		row.Scrape = &Scrape{Agent: int(number()), Took: Millis(number()), Series: int(number()), Heap: number(), Runtime: number()}
		return row
	}
	row.Tick = &Tick{}
	for range random.IntN(4) {
		var reading Reading
		for place := range reading {
			reading[place] = number()
		}
		row.Tick.Changed = append(row.Tick.Changed, reading)
	}
	for range random.IntN(3) {
		row.Tick.Gone = append(row.Tick.Gone, int(number()))
	}
	return row
}

var _ = Describe("a line", func() {
	It("is written and read as encoding/json would, whole or with a byte changed", func() {
		const bytes = `0123456789-,[]{}":.e `
		random := rand.New(rand.NewPCG(1, 2))
		for range 3000 {
			row := randomRow(random)
			line, err := json.Marshal(row)
			Expect(err).NotTo(HaveOccurred())
			Expect(encode(nil, &row)).To(BeEquivalentTo(string(line) + "\n"))
			for range 3 {
				var quick, standard Row
				if failed := decode(line, &quick); json.Unmarshal(line, &standard) != nil {
					Expect(failed).To(HaveOccurred(), "%s", line)
				} else {
					Expect(failed).NotTo(HaveOccurred(), "%s", line)
					Expect(quick).To(Equal(standard), "%s", line)
				}
				line[random.IntN(len(line))] = bytes[random.IntN(len(bytes))]
			}
		}
	})
})

var _ = Describe("the wall clock", func() {
	It("makes an event of a step either way, and none of drift or a long pause", func() {
		var clock wallClock
		start := time.Unix(1.7e9, 0)
		Expect(clock.step(start, 0)).To(BeNil())
		Expect(clock.step(start.Add(time.Minute+time.Millisecond), time.Minute)).To(BeNil())
		Expect(clock.step(start.Add(time.Hour+2*time.Minute), 2*time.Minute)).To(And(HaveField("Kind", ClockStepped), HaveField("Text", ContainSubstring("1h0m0s forward"))))
		Expect(clock.step(start.Add(3*time.Minute), 3*time.Minute)).To(HaveField("Text", ContainSubstring("1h0m0s back")))
	})
})

package model_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("power and temperature", func() {
	It("are the recorded ones when idle and with a context, rise with the load, and fall again", func() {
		g := newGPU()
		expect := func(watts, celsius int, active bool) {
			GinkgoHelper()
			g.wait(3 * time.Second)
			Expect(g.Milliwatts() / 1000).To(BeEquivalentTo(watts))
			Expect(g.Celsius()).To(BeEquivalentTo(celsius))
			Expect(g.Active()).To(Equal(active))
		}
		expect(80, 37, false)
		c := g.open()
		expect(124, 38, true)
		c.Launch(uint64(time.Hour))
		expect(400, 47, true)
		c.Abandon()
		expect(80, 37, false)
	})

	DescribeTable("add up to the energy, however seldom it is read", func(every time.Duration) {
		g := newGPU()
		before := g.Millijoules()
		wait := func() {
			for range 10 * time.Minute / every {
				g.wait(every)
			}
		}
		c := g.open()
		c.Launch(uint64(5 * time.Minute))
		wait()
		c.Abandon()
		wait()
		const joules = 300*400 + 300*124.7 + 600*80.6
		Expect(float64(g.Millijoules()-before) / 1000).To(BeNumerically("~", joules, 10))
		Expect(g.IdleTime()).To(BeNumerically("~", 10*time.Minute, time.Second))
	}, Entry(nil, 150*time.Millisecond), Entry(nil, 10*time.Minute))
})

var _ = DescribeTable("a kernel's blocks run in waves", func(blocks, threads, waves int) {
	c := newGPU().open()
	c.LaunchGrid(uint64(time.Millisecond), uint64(blocks), uint64(threads))
	Expect(c.Pending()).To(Equal(time.Duration(waves) * time.Millisecond))
},
	Entry("one warp", 1, 32, 1),
	Entry("a full device", 132*16, 128, 1),
	Entry("four times that, which was busy four times as long on hardware", 132*64, 128, 4),
	Entry("one more small block than fits", 132*32+1, 1, 2),
)

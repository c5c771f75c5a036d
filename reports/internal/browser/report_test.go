package browser_test

import (
	"bytes"
	"math"
	"testing"

	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/reports/internal/browser"
	"github.com/gpusoak/gpusoak/reports/internal/fixture"
)

func TestBrowser(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(browser.Patience)
	RunSpecs(t, "Reports in a browser")
}

// overflows is true when the page is wider than the screen.
const overflows = "document.documentElement.scrollWidth > innerWidth"

var _ = Describe("The HTML report", Ordered, ContinueOnFailure, Label("browser", "slow"), func() {
	var chromium *browser.Browser
	BeforeAll(func() { chromium = browser.Start() })

	open := func(r *result.Result, screen browser.Screen) *browser.Page {
		GinkgoHelper()
		var html bytes.Buffer
		Expect(reports.Write(&html, r, reports.Options{Format: "html"})).To(Succeed())
		return chromium.Open(html.Bytes(), screen)
	}

	DescribeTable("draws every chart, in light and dark and on a phone",
		func(name string, r *result.Result, titles []string) {
			p := open(r, browser.Screen{})
			Expect(browser.Eval[string](p, `[...document.querySelectorAll(".finding:first-child > div")]
				.filter(e => e.getBoundingClientRect().bottom < innerHeight).map(e => e.textContent).join()`)).
				To(MatchRegexp(`(?s)What is wrong.*How sure.*What to do next`), "the first screen")
			Expect(p.DrawCharts()).To(And(ContainElements(titles), HaveLen(p.Count("figure"))))
			p.Screenshot(name + "-light")

			p.Show(browser.Screen{Dark: true})
			Eventually(p.DrawCharts).Should(HaveLen(p.Count("figure")))
			p.Screenshot(name + "-dark")

			p.Show(browser.Screen{Narrow: true})
			Eventually(p.DrawCharts).Should(HaveLen(p.Count("figure")))
			Expect(browser.Eval[bool](p, overflows)).To(BeFalse())
			p.Screenshot(name + "-narrow")
		},
		Entry("of a leaking run", "leak", fixture.LeakingRun(),
			[]string{
				"Memory", "Memory against GPU processes", "Forecast to the limit", "Descriptors", "Threads", "Series",
			}),
		Entry("of a container with every metric", "server", fixture.Server(),
			[]string{
				"Memory", "GPU memory", "GPU memory by process", "Disk files by name", "Working set by kind of memory",
				"CPU, of one core", "Scrape latency", "Mappings",
			}),
		Entry("of a traced agent", "traced", fixture.TracedRun(), []string{"Heap", "Live bytes"}),
		Entry("of a failed driver check", "driver", fixture.FailedDriverCheck(),
			[]string{"Worker memory, reported against true", "Worker utilization, reported against true"}),
		Entry("of a job over its idle budget", "idling", fixture.IdlingJob(), []string{"Who held the memory of GPU 0"}),
		Entry("of an analysis",
			"pods", fixture.Pods(10), []string{"Memory", "Forecast to the limit", "engine-00, memory"}),
	)

	It("shares the cursor and the zoom, also with charts that are drawn later", func() {
		p := open(fixture.Pods(20), browser.Screen{})
		const first, second, last = "#chart-2", "#chart-4", "#chart-19"
		browser.Eval[bool](p, `document.querySelector("`+first+`").scrollIntoView(), true`)
		Eventually(p.Count).WithArguments(first + ".drawn, " + second + ".drawn").Should(Equal(2))
		Expect(p.Count(last + ".drawn")).To(BeZero())
		box := browser.Eval[struct{ X, Y, Width float64 }](p, `(() => {
			const {x, y, width} = document.querySelector("`+first+` .u-over").getBoundingClientRect();
			return {X: x, Y: y + 40, Width: width};
		})()`)
		readout := func() string {
			p.Do(chromedp.MouseEvent("mouseMoved", box.X+4, box.Y), chromedp.MouseEvent("mouseMoved", box.X+2, box.Y))
			return browser.Eval[string](p, `document.querySelector("`+second+` .readout").textContent`)
		}
		Eventually(readout).Should(Equal("2026-03-02 09:30:00 UTC · memory 150 MiB"))
		p.Do(chromedp.MouseEvent("mouseMoved", 2, 2))
		Eventually(p.Count).WithArguments(".readout:not(:empty)").Should(BeZero())

		p.Do(chromedp.DragAndDropXY(box.X+box.Width*0.52, box.Y, box.X+box.Width*0.9, box.Y))
		Eventually(readout).Should(HavePrefix("2026-03-09 11:30:00 UTC"))
		browser.Eval[bool](p, `document.querySelector("`+last+`").scrollIntoView(), true`)
		Eventually(p.Count).WithArguments(last + " button:not([hidden])").Should(Equal(1))

		p.Do(chromedp.Click(chromedp.CSS(last + " button")))
		Eventually(p.Count).WithArguments("button:not([hidden])").Should(BeZero())
	})

	It("fills each layer of a stack, and reads out small values in their units", func() {
		p := open(fixture.Server(), browser.Screen{})
		p.DrawCharts()
		const figure = `[...document.querySelectorAll("figure")].find(f => f.textContent.includes("Working set"))`
		Expect(browser.Eval[[]string](p, `[...`+figure+`.querySelectorAll(".key span")].map(e => e.textContent)`)).
			To(Equal([]string{"total", "anonymous", "shared", "page cache", "kernel"}))
		// From the bottom up, the layers whose colours cross the middle of the chart.
		Expect(browser.Eval[[]int](p, `(() => {
			const canvas = `+figure+`.querySelector(".plot canvas");
			const {data} = canvas.getContext("2d").getImageData(canvas.width / 2, 0, 1, canvas.height);
			const hex = i => "#" + [...data.slice(4 * i, 4 * i + 3)].map(v => v.toString(16).padStart(2, "0")).join("");
			const colours = [0, 1, 2].map(i => overlays.colour("layer-" + i));
			const layers = Array.from({length: canvas.height}, (_, y) => colours.indexOf(hex(y)));
			return [...new Set(layers.reverse())].filter(i => i >= 0);
		})()`)).To(Equal([]int{0, 1, 2}))
		Expect(browser.Eval[[]string](p, `[units.exact("seconds", 0.00062), units.exact("seconds", 1.5),
			units.exact("percent", 0.25), ...units.ticks("seconds", 0.0004, 0.0011, 2).labels]`)).
			To(Equal([]string{"0.62 ms", "1.5 s", "0.25%", "0.5 ms", "1 ms"}))
	})

	It("opens a folded agent from its line in the summary", func() {
		p := open(fixture.Agents(12), browser.Screen{})
		Expect(p.Count("details[open], figure.drawn")).To(BeZero())
		p.Screenshot("agents")
		p.Do(chromedp.Click(chromedp.CSS(`td a[href="#chart-3"]`)))
		Eventually(p.Count).WithArguments("details[open] #chart-3.drawn").Should(Equal(1))
	})

	It("draws only what is near the screen", func() {
		p := open(fixture.Pods(400), browser.Screen{})
		browser.Eval[bool](p, `document.querySelector("#chart-200").scrollIntoView(), true`)
		Eventually(p.Count).WithArguments("#chart-200.drawn").Should(Equal(1))
		Expect(p.Count("figure.drawn")).To(BeNumerically("<", 30))
	})

	It("draws a month", func() {
		p := open(fixture.Month(), browser.Screen{})
		Expect(p.DrawCharts()).To(HaveLen(p.Count("figure")))
		p.Screenshot("month")
	})

	It("draws a lone sample, zeros, a gap and a limit that may never be reached", func() {
		r := fixture.Pods(4)
		r.Series[0].Seconds = []float64{5}
		r.Series[0].Values = []float64{1 << 20}
		r.Series[1].Values[3] = math.NaN()
		clear(r.Series[2].Values)
		r.Findings[3].Limit.Hours = 1e12
		r.Findings[3].Limit.HoursHigh = 0
		p := open(r, browser.Screen{})
		Expect(len(p.DrawCharts())).To(BeNumerically(">=", 5))
		Expect(p.Count("figure.drawn")).To(Equal(6))
		p.Screenshot("edges")
	})

	It("shows markup in any field as text", func() {
		const name = `</script><!--<script>"'><img src=x onerror=alert(1)><u id=planted>`
		p := open(fixture.Named(name), browser.Screen{Narrow: true})
		Expect(p.DrawCharts()).To(ContainElement("Memory"))
		Expect(p.Count("img, u, #planted")).To(BeZero())
		Expect(browser.Eval[string](p, "document.body.innerText")).To(ContainSubstring(name + "exporter"))
		Expect(browser.Eval[bool](p, overflows)).To(BeFalse())
	})

	It("refuses a script that is not its own", func() {
		p := open(fixture.Pods(2), browser.Screen{})
		ran := browser.Eval[bool](p, `(() => {
			document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"}));
			return "ran" in window;
		})()`)
		Expect(ran).To(BeFalse())
		Eventually(p.TakeProblems).Should(ContainElement(ContainSubstring("Content Security Policy")))
	})
})

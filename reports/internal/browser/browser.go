// Package browser opens HTML reports in headless Chromium, for Ginkgo specs.
// The product never imports it.
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Patience is how long to wait for a page. A shared CI machine can be very slow.
const Patience = time.Minute

// Browser is a running Chromium.
type Browser struct{ ctx context.Context }

// Start runs Chromium until the calling node's clean-up. Without one it skips,
// except in CI, where a skip would hide that nothing was tested.
func Start() *Browser {
	GinkgoHelper()
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	found := slices.IndexFunc(names, func(name string) bool {
		_, err := exec.LookPath(name)
		return err == nil
	})
	if found < 0 {
		reason := "the browser specs need one of " + strings.Join(names, ", ") + " on PATH"
		if os.Getenv("GPUSOAK_CI") == "1" {
			Fail(reason)
		}
		Skip(reason)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(names[found]),
		chromedp.WSURLReadTimeout(Patience),
		chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
	)
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	DeferCleanup(stop)
	ctx, cancel := chromedp.NewContext(allocator)
	DeferCleanup(cancel)
	Expect(chromedp.Do(ctx)).To(Succeed())
	return &Browser{ctx}
}

// Screen is what a page is shown on. The zero value is a laptop in light mode.
type Screen struct {
	Narrow bool // a phone
	Dark   bool
}

// Page is an open tab.
type Page struct {
	ctx      context.Context
	mu       sync.Mutex
	problems []string
}

// Open shows html from a file, until the spec ends. The spec fails if the page
// logged anything, threw or made a request.
func (b *Browser) Open(html []byte, screen Screen) *Page {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "report.html")
	Expect(os.WriteFile(path, html, 0o600)).To(Succeed())
	url := "file://" + path

	p := &Page{}
	tab, closeTab := chromedp.NewContext(b.ctx, chromedp.WithListener(func(event any) { p.recordProblem(event, url) }))
	DeferCleanup(closeTab)
	ctx, cancel := context.WithTimeout(tab, 3*Patience)
	DeferCleanup(cancel)
	p.ctx = ctx
	p.Show(screen)
	p.Do(chromedp.Navigate(url))
	DeferCleanup(func() { Expect(p.TakeProblems()).To(BeEmpty()) })
	return p
}

// recordProblem keeps any event of the browser that a report must not cause.
func (p *Page) recordProblem(event any, ownURL string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if e.Request.URL != ownURL && !strings.HasPrefix(e.Request.URL, "data:") {
			p.problems = append(p.problems, "request: "+e.Request.URL)
		}
	case *runtime.EventExceptionThrown:
		exception := chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}
		p.problems = append(p.problems, "exception: "+exception.Error())
	case *runtime.EventConsoleAPICalled:
		p.problems = append(p.problems, fmt.Sprint("console.", e.Type))
	case *cdplog.EventEntryAdded:
		p.problems = append(p.problems, "log: "+e.Entry.Text)
	}
}

// TakeProblems returns and forgets the console messages, exceptions and requests so far.
func (p *Page) TakeProblems() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	problems := p.problems
	p.problems = nil
	return problems
}

// Show moves the page to another screen.
func (p *Page) Show(screen Screen) {
	GinkgoHelper()
	scheme := "light"
	if screen.Dark {
		scheme = "dark"
	}
	size := chromedp.EmulateViewport(1280, 800)
	if screen.Narrow {
		size = chromedp.EmulateViewport(390, 800)
	}
	Expect(chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})).Error().NotTo(HaveOccurred())
	p.Do(size)
}

// Do runs chromedp actions.
func (p *Page) Do(actions ...chromedp.Action[chromedp.Void]) {
	GinkgoHelper()
	Expect(chromedp.Do(p.ctx, actions...)).To(Succeed())
}

// Eval returns the value of a JavaScript expression, or of its promise.
func Eval[T any](p *Page, expression string) T {
	GinkgoHelper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	Expect(err).NotTo(HaveOccurred())
	return value
}

// Count is how many elements match a CSS selector.
func (p *Page) Count(selector string) int {
	GinkgoHelper()
	return Eval[int](p, fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

// DrawCharts scrolls to each chart, folded or not, and returns the titles of those whose
// first trace left pixels of its colour on the canvas.
func (p *Page) DrawCharts() []string {
	GinkgoHelper()
	return Eval[[]string](p, `(async () => {
		const titles = [];
		const colour = getComputedStyle(document.body).getPropertyValue("--trace-0").trim();
		const rgb = [1, 3, 5].map(i => parseInt(colour.slice(i, i + 2), 16));
		for (const figure of document.querySelectorAll("figure.chart")) {
			const folded = figure.closest("details:not([open])");
			folded?.setAttribute("open", "");
			figure.scrollIntoView();
			for (let i = 0; i < 300 && !figure.classList.contains("drawn"); i++) {
				await new Promise(requestAnimationFrame);
			}
			const canvas = figure.querySelector(".plot canvas");
			const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
			copy.drawImage(canvas, 0, 0);
			const {data} = copy.getImageData(0, 0, canvas.width, canvas.height);
			let inked = 0;
			for (let i = 0; i < data.length; i += 4) {
				if (data[i + 3] > 128 && rgb.every((v, c) => Math.abs(data[i + c] - v) < 24)) inked++;
			}
			if (inked > 8) titles.push(figure.querySelector("h4").textContent);
			folded?.removeAttribute("open");
		}
		scrollTo(0, 0);
		return titles;
	})()`)
}

// Screenshot saves the whole page as NAME.png in the directory that
// GPUSOAK_SCREENSHOTS names, if it is set.
func (p *Page) Screenshot(name string) {
	GinkgoHelper()
	if dir := os.Getenv("GPUSOAK_SCREENSHOTS"); dir != "" {
		png, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
		Expect(err).NotTo(HaveOccurred())
		Expect(os.WriteFile(filepath.Join(dir, name+".png"), png, 0o600)).To(Succeed())
	}
}

// Package bubble runs Ginkgo specs under testing/synctest. Time in a bubble is virtual,
// and moves only when all of its goroutines wait, so a spec can assert exact times.
//
// The order of things that happen at one virtual instant is not defined. Specs
// therefore act between ticks, at times such as 2.5 s.
package bubble

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// Start is the time at which every bubble begins.
var Start = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// suite is the running test, which synctest needs and Ginkgo does not hand out.
var suite *testing.T

// RunSpecs runs a package's specs. It must be used in place of Ginkgo's.
func RunSpecs(t *testing.T, description string) {
	suite = t
	gomega.RegisterFailHandler(ginkgo.Fail)
	ginkgo.RunSpecs(t, description)
}

// Run calls body in a new bubble. It fails the spec if a goroutine outlives body.
func Run(body func()) {
	synctest.Test(suite, func(*testing.T) {
		defer ginkgo.GinkgoRecover()
		body()
	})
}

// It is Ginkgo's It, for a body that runs in a bubble.
func It(text string, body func()) bool {
	return ginkgo.It(text, ginkgo.Offset(1), func() { Run(body) })
}

// Seconds makes a duration, to the millisecond.
func Seconds(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)
}

// Now is the seconds since the bubble began.
func Now() float64 { return float64(time.Since(Start).Milliseconds()) / 1000 }

// Until sleeps until that many seconds after the bubble began, and then until all
// that was due has been done.
func Until(seconds float64) {
	time.Sleep(time.Until(Start.Add(Seconds(seconds))))
	synctest.Wait()
}

// At has do called that many seconds after the bubble began.
func At(seconds float64, do func()) {
	time.AfterFunc(time.Until(Start.Add(Seconds(seconds))), do)
}

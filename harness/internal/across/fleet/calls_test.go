package fleet_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/across/fleet"
	s "github.com/gpusoak/gpusoak/harness/internal/across/sample"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("a fleet's NVML calls", func() {
	declined := result.CallOutcome{Answer: "NOT_SUPPORTED"}
	slow := result.CallOutcome{Answer: result.CallOK, MedianSeconds: 0.05}
	on := func(nodes int, driver string, power result.CallOutcome, findings ...result.Finding) runs {
		return times(nodes, s.Surveyed(run(driver, "H100", findings...), power))
	}
	saying := func(phrase string, nodes int) OmegaMatcher {
		return ConsistOf(And(
			HaveField("Call", s.PowerCall), HaveField("Summary", ContainSubstring(phrase)),
			HaveField("Nodes", HaveLen(nodes))))
	}

	It("are held against the driver before", func() {
		f := fleetOf(on(2, "580.9", declined), on(3, "570.100", s.Works()))
		Expect(f.Calls).To(saying("H100 on 580.9: "+s.PowerCall+" stopped working", 2))
		Expect(f.Verdict).To(Equal(pass))
		Expect(fleetOf(on(1, "570", s.Works()), on(1, "580", slow)).Calls).To(saying("50 ms", 1))
		Expect(fleetOf(on(1, "570", declined), on(1, "580", s.Works())).Calls).To(BeEmpty())
	})

	It("are not held against another model's", func() {
		Expect(fleetOf(on(1, "570", s.Works()), runs{s.Surveyed(run("580", "T4"), declined)}).Calls).To(BeEmpty())
	})

	It("name a node that differs from those with its driver", func() {
		Expect(fleetOf(on(1, "570", declined), on(1, "570", s.Works())).Calls).To(saying("n0000: ", 1))
		Expect(fleetOf(on(9, "570", s.Works()), on(1, "570", declined)).Outliers).To(
			ConsistOf(And(HaveField("Node", "n0009"), HaveField("Subject", s.PowerCall))))
	})

	It("say that a leak follows the driver", func() {
		f := fleetOf(on(3, "570", s.Works()), on(3, "580", s.Works(), s.LeakingCall()))
		Expect(f.Findings).To(ConsistOf(
			And(HaveField("Follows", result.FollowsDriver), HaveField("Drivers", ConsistOf("580")))))
		Expect(f.Calls).To(saying("It passed in driver 570, and now fails", 3))
	})

	It("are stored once for each set of answers, and can be compared after that", func() {
		stored := func(all ...runs) result.Entry {
			text, err := json.Marshal(fleetOf(all...))
			Expect(err).NotTo(HaveOccurred())
			var f result.Fleet
			Expect(json.Unmarshal(text, &f)).To(Succeed())
			return result.Entry{Fleet: &f}
		}
		before := stored(on(3, "570", s.Works()))
		after := stored(on(1, "580", s.Works()), on(1, "580", declined), on(1, "580", slow))
		Expect(before.Fleet.Surveys).To(HaveLen(1))
		Expect(after.Fleet.Surveys).To(HaveLen(2))
		Expect(fleet.Compare(before, after).Findings).To(ContainElement(And(
			HaveField("Direction", result.Worse), HaveField("Subject", s.PowerCall),
			HaveField("Nodes", ConsistOf("n0001", "n0002")))))
		Expect(fleet.Compare(before, before).Verdict).To(Equal(pass))
	})
})

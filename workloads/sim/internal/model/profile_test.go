package model_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

const hostPID, containerPID uint32 = 4000, 7

var _ = DescribeTable("a driver version shows a process in a container",
	func(version string, listed model.Entry, sampledPID uint32) {
		g := newGPUOf(model.Config{Version: version})
		process := model.Process{HostPID: hostPID, LocalPID: containerPID, Namespace: container}
		g.openFor(process).Launch(uint64(time.Hour))
		g.wait(time.Second)

		Expect(g.Processes(model.Compute, model.Host)).To(ConsistOf(model.Entry{PID: hostPID, Bytes: contextBytes}))
		Expect(g.Samples(0, model.Host, 1)).To(ConsistOf(sampleOf(hostPID, 99)))

		Expect(g.Processes(model.Compute, container)).To(ConsistOf(listed))
		Expect(g.Samples(0, container, 1)).To(ConsistOf(sampleOf(sampledPID, 99)))

		By("showing it to other containers exactly where it uses host PIDs")
		countIn := map[uint32]int{hostPID: 1, containerPID: 0}
		Expect(g.Processes(model.Compute, neighbour)).To(HaveLen(countIn[listed.PID]))
		Expect(g.Samples(0, neighbour, 1)).To(HaveLen(countIn[sampledPID]))
	},
	Entry(nil, "535.54.03", model.Entry{PID: hostPID, Bytes: contextBytes}, hostPID),
	Entry(nil, "535.104.12", model.Entry{PID: hostPID, Bytes: contextBytes}, hostPID),
	Entry(nil, "560.35.03", model.Entry{PID: containerPID}, hostPID),
	Entry(nil, "565.77", model.Entry{PID: containerPID, Bytes: contextBytes}, hostPID),
	Entry(nil, "570.172.08", model.Entry{PID: containerPID, Bytes: contextBytes}, containerPID),
	Entry(nil, "580.178.04", model.Entry{PID: containerPID, Bytes: contextBytes}, containerPID),
)

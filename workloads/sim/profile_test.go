package sim_test

import (
	"math"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/workloads/sim"
)

// pids says which PIDs a driver shows to a caller in a container.
type pids bool

const (
	hostPIDs      pids = true
	containerPIDs pids = false
)

var _ = DescribeTable("a driver version, seen from containers", slow, checkVersion,
	Entry(nil, "535.54.03", hostPIDs, 618, hostPIDs),
	Entry(nil, "535.104.12", hostPIDs, 618, hostPIDs),
	Entry(nil, "560.35.03", containerPIDs, 0, hostPIDs),
	Entry(nil, "565.77", containerPIDs, 618, hostPIDs),
	Entry(nil, "570.172.08", containerPIDs, 618, containerPIDs),
	Entry(nil, "580.178.04", containerPIDs, 618, containerPIDs),
)

// checkVersion runs a worker of 618 MiB in a container, and reads NVML there, in
// another container and on the host.
func checkVersion(version string, list pids, listedMiB int, samples pids) {
	n := start(sim.Config{Version: version})
	host := n.host()
	inside := n.container()
	neighbour := n.container()
	pid := map[pids]uint32{containerPIDs: inside.worker(100, 50)}

	v := host.view()
	Expect(v.Version).To(Equal(version))
	Expect(v.Compute).To(ConsistOf(HaveField("UsedGpuMemory", BeEquivalentTo(618*mib))))
	pid[hostPIDs] = v.Compute[0].Pid
	Expect(pid[hostPIDs]).NotTo(Equal(pid[containerPIDs]))
	Eventually(host.sampled).Should(HaveKey(pid[hostPIDs]))

	Expect(inside.listed()).To(Equal(map[uint32]int{pid[list]: listedMiB}))
	Expect(inside.sampled()).To(And(HaveLen(1), HaveKey(pid[samples])))

	Expect(neighbour.usedMiB()).To(Equal(host.usedMiB()))
	if list == hostPIDs {
		Expect(neighbour.listed()).To(Equal(host.listed()))
	} else {
		Expect(neighbour.listed()).To(BeEmpty())
	}
	if samples == hostPIDs {
		Expect(neighbour.sampled()).To(HaveKey(pid[hostPIDs]))
	} else {
		Expect(neighbour.view().SampleStatus).To(Equal(nvml.ERROR_NOT_FOUND))
	}
}

var _ = It("garbles every process after the first on 535.54.03", func() {
	host := start(sim.Config{Version: "535.54.03"}).host()
	first := host.worker(100, 0)
	host.worker(200, 0)
	host.worker(300, 0)
	Expect(host.view().Compute).To(HaveExactElements(
		HaveField("Pid", first), HaveField("Pid", uint32(0)), HaveField("Pid", uint32(math.MaxUint32))))
})

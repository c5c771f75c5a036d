package docker

import (
	"github.com/moby/moby/api/types/container"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("a container's own choice of GPUs", func() {
	const allDevices, ourCapabilities = visibleDevices + "=all", driverCapabilities + "=compute,utility"
	ours := []string{allDevices, ourCapabilities}
	allGPUs := container.DeviceRequest{Count: -1, Capabilities: [][]string{{"gpu", "compute", "utility"}}}
	hook := Access{env: ours, requests: []container.DeviceRequest{allGPUs}}
	cdi := Access{requests: []container.DeviceRequest{{Driver: cdiDriver, DeviceIDs: []string{cdiKind + "=all"}}}}
	showing := func(devices string) []string { return []string{"PATH=/bin", visibleDevices + "=" + devices} }

	It("is all of them unless it says otherwise", func() {
		Expect(hook.forEnv(nil)).To(Equal(hook))
		Expect(hook.forEnv(showing("all")).requests).To(ConsistOf(allGPUs))
	})

	It("is not overwritten by our environment, nor by the engine from our request", func() {
		chosen := hook.forEnv(showing("1,GPU-a"))
		Expect(chosen.env).To(ConsistOf(ourCapabilities))
		Expect(chosen.requests).To(
			ConsistOf(And(HaveField("Count", 0), HaveField("DeviceIDs", []string{"1", "GPU-a"}))))

		chosen = hook.forEnv([]string{driverCapabilities + "=all"})
		Expect(chosen.env).To(ConsistOf(allDevices))
		Expect(chosen.requests).To(ConsistOf(HaveField("Capabilities", [][]string{{"gpu"}})))
		Expect(hook.requests).To(ConsistOf(allGPUs), "the next container's access is as it was")
	})

	It("is put in CDI's words", func() {
		Expect(cdi.forEnv(showing("1,nvidia.com/gpu=2")).requests).To(
			ConsistOf(HaveField("DeviceIDs", []string{"nvidia.com/gpu=1", "nvidia.com/gpu=2"})))
	})

	It("may be none", func() {
		Expect(hook.forEnv(showing("void")).requests).To(BeEmpty())
		Expect(hook.forEnv(showing("")).requests).To(BeEmpty())
		Expect(hook.forEnv(showing("none")).requests).To(ConsistOf(HaveField("DeviceIDs", []string{"none"})))
		Expect(cdi.forEnv(showing("none")).requests).To(BeEmpty())
		mounted := mountedDriver(nil, []string{"/dev/nvidia0", "/dev/nvidiactl"})
		Expect(mounted.forEnv(showing("none")).devices).To(ConsistOf(HaveField("PathOnHost", "/dev/nvidiactl")))
		Expect(mounted.forEnv(showing("void")).devices).To(BeEmpty())
	})
})

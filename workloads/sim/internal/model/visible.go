package model

import (
	"slices"
	"strconv"
	"strings"
)

// CUDAOrder returns the devices as CUDA numbers them. Unless the order is by bus
// it is the reverse of NVML's, so that code which confuses the two is caught.
// A device that is lost is left out.
func (n *Node) CUDAOrder(byBus bool) []*Device {
	devices := slices.DeleteFunc(slices.Clone(n.Devices), (*Device).Lost)
	if !byBus {
		slices.Reverse(devices)
	}
	return devices
}

// Visible applies a value of CUDA_VISIBLE_DEVICES. As in CUDA, the list ends at
// the first entry that names no device, and naming one twice hides them all.
func Visible(devices []*Device, value string) []*Device {
	var visible []*Device
	for entry := range strings.SplitSeq(value, ",") {
		d := findDevice(devices, strings.TrimSpace(entry))
		if d == nil {
			break
		}
		if slices.Contains(visible, d) {
			return nil
		}
		visible = append(visible, d)
	}
	return visible
}

// findDevice finds a device by index, or by a prefix that only its UUID has.
func findDevice(devices []*Device, entry string) *Device {
	index, err := strconv.Atoi(entry)
	if err == nil && index >= 0 && index < len(devices) {
		return devices[index]
	}
	if !strings.HasPrefix(entry, "GPU-") {
		return nil
	}
	var matches []*Device
	for _, d := range devices {
		if strings.HasPrefix(d.UUID(), entry) {
			matches = append(matches, d)
		}
	}
	if len(matches) != 1 {
		return nil
	}
	return matches[0]
}

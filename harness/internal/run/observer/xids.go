package observer

import (
	"fmt"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	registerCall = "nvmlDeviceRegisterEvents"
	// eventsPerPoll keeps a storm of events from starving the polls.
	eventsPerPoll = 16
)

func (l *library) listenForXids() {
	for _, call := range []string{"nvmlEventSetCreate", "nvmlDeviceGetSupportedEventTypes", registerCall} {
		if !l.has(call) {
			return
		}
	}
	l.timed(registerCall, func() {
		set, status := nvml.EventSetCreate()
		if status != nvml.SUCCESS {
			return
		}
		for _, d := range l.devices {
			supported, status := d.handle.GetSupportedEventTypes()
			d.noteLoss("nvmlDeviceGetSupportedEventTypes", status)
			if status != nvml.SUCCESS || supported&nvml.EventTypeXidCriticalError == 0 {
				continue
			}
			status = d.handle.RegisterEvents(nvml.EventTypeXidCriticalError, set)
			d.noteLoss(registerCall, status)
			if status == nvml.SUCCESS {
				l.events = set
				d.xids = true
			}
		}
	})
}

// drainEvents sends the Xids that are waiting. Only a timeout means that there are none.
func (l *library) drainEvents() {
	l.waitError = ""
	for i := 0; l.events != nil && i < eventsPerPoll; i++ {
		var event nvml.EventData
		var status nvml.Return
		l.timed(record.XidCall, func() { event, status = l.events.Wait(0) })
		if status == nvml.ERROR_TIMEOUT {
			return
		}
		if status != nvml.SUCCESS {
			l.waitError = describe(status)
			return
		}
		gpu := record.SomeGPU
		if at := slices.IndexFunc(l.devices, func(d *device) bool { return d.handle == event.Device }); at >= 0 {
			gpu = l.devices[at].uuid
		}
		text := fmt.Sprintf("Xid %d on %s", event.EventData, gpu)
		l.send(Message{Event: &record.Event{Kind: record.Xid, Code: int(event.EventData), Text: text}})
	}
}

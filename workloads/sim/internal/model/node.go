package model

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"time"
)

// MaxDevices is the most GPUs that a node can have; connection.h has the same bound.
const MaxDevices = 16

// Namespace identifies a PID namespace.
type Namespace uint64

// Host is the PID namespace that the model runs in.
const Host Namespace = 0

// Process is a caller of the driver.
type Process struct {
	HostPID   uint32 // zero if the host cannot see it
	LocalPID  uint32 // in its own namespace
	Namespace Namespace
}

// Node is a machine's driver and its GPUs.
type Node struct {
	Profile Profile
	Devices []*Device // in NVML's order

	faults map[fault]bool
	mpsPID uint32
	random *rand.Rand
	now    time.Time

	// firstUse and firstDevice are when and where the first context was made.
	firstUse    time.Time
	firstDevice *Device
	worked      bool // a context has had memory or a kernel

	containers map[Namespace]container // those that have a process connected
}

// container is a PID namespace other than the host's.
type container struct {
	clients int
	since   time.Time
}

// Config describes a node.
type Config struct {
	Version string // empty is the newest
	Faults  []string
	GPUs    int // zero is 1
	// MPSServerPID is a live host process, which the mps fault lists as the MPS server.
	MPSServerPID uint32
}

// New returns an idle node whose time is now.
func New(c Config, now time.Time) (*Node, error) {
	profile, err := findProfile(c.Version)
	if err != nil {
		return nil, err
	}
	faults, err := parseFaults(c.Faults)
	if err != nil {
		return nil, err
	}
	if c.GPUs < 0 || c.GPUs > MaxDevices {
		return nil, fmt.Errorf("cannot simulate %d GPUs: use 1 to %d", c.GPUs, MaxDevices)
	}
	n := &Node{Profile: profile, faults: faults, mpsPID: c.MPSServerPID, random: rand.New(rand.NewPCG(1, 2)), now: now}
	n.containers = map[Namespace]container{}
	for i := range max(c.GPUs, 1) {
		// The same UUIDs in every run let two runs be compared.
		id := sha256.Sum256(fmt.Appendf(nil, "simulated GPU %d", i))
		device := &Device{Index: i, ID: [16]byte(id[:16]), node: n, sampler: sampler{periodStart: now}}
		n.Devices = append(n.Devices, device)
	}
	return n, nil
}

// Connect notes that a process has opened one of the driver's libraries.
func (n *Node) Connect(p Process) {
	if p.Namespace == Host {
		return
	}
	c, known := n.containers[p.Namespace]
	if !known {
		c.since = n.now
	}
	c.clients++
	n.containers[p.Namespace] = c
}

// Disconnect undoes Connect. A container is forgotten with its last client, as Linux reuses its identity.
func (n *Node) Disconnect(p Process) {
	c := n.containers[p.Namespace]
	c.clients--
	n.containers[p.Namespace] = c
	if c.clients <= 0 {
		delete(n.containers, p.Namespace)
	}
}

// Microseconds is the node's time as NVML stamps it, since 1970.
func (n *Node) Microseconds() uint64 { return uint64(n.now.UnixMicro()) }

// Advance moves the node's time forward, and catches up on what happened in
// between. Every other method acts at that time, so an idle node needs no timer.
func (n *Node) Advance(now time.Time) {
	for _, d := range n.Devices {
		d.sample(n.now, now)
		d.releaseDue(now)
	}
	n.now = now
}

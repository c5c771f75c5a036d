package model

import (
	"fmt"
	"strings"
)

// Profile is what sets one driver version apart. The zero value of each quirk
// is the behaviour measured on 580.178.04.
type Profile struct {
	Version string
	CUDA    int // 1000 × major + 10 × minor

	// WideRecords writes 32-byte process records where callers expect 24, from every vantage.
	// The first is read rightly, and PIDs 0 and 4294967295 seem to follow it.
	WideRecords bool

	// These three apply only to a caller in a container.
	hostList    bool // the process list has every process, by host PID
	zeroMemory  bool // the process list's memory figures are 0
	hostSamples bool // utilization samples have every process, by host PID
}

// profiles is oldest first; the last is the default, and the only one that was measured.
//
// Wide records are known from field reports of 535.43.02 to 535.86.05. The rest follows the source of
// the open kernel modules: the list has container PIDs from 535.113.01, its memory is right again from
// 565.57.01, and the samples have container PIDs from 570.86.15.
var profiles = [...]Profile{
	{Version: "535.54.03", CUDA: 12020, hostList: true, hostSamples: true, WideRecords: true},
	{Version: "535.104.12", CUDA: 12020, hostList: true, hostSamples: true},
	{Version: "560.35.03", CUDA: 12060, zeroMemory: true, hostSamples: true},
	{Version: "565.77", CUDA: 12070, hostSamples: true},
	{Version: "570.172.08", CUDA: 12080},
	{Version: "580.178.04", CUDA: 13000},
}

// Versions lists the driver versions that have a profile, oldest first.
func Versions() []string {
	var versions []string
	for _, p := range profiles {
		versions = append(versions, p.Version)
	}
	return versions
}

func findProfile(version string) (Profile, error) {
	if version == "" {
		return profiles[len(profiles)-1], nil
	}
	for _, p := range profiles {
		if p.Version == version {
			return p, nil
		}
	}
	known := strings.Join(Versions(), ", ")
	return Profile{}, fmt.Errorf("unknown simulated driver version %q: use one of %s", version, known)
}

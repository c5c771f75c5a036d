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

	// WideRecords writes 32-byte process records where callers expect 24.
	WideRecords bool

	// These three apply only to a caller in a container.
	hostList    bool // the process list has every process, by host PID
	zeroMemory  bool // the process list's memory figures are 0
	hostSamples bool // utilization samples have every process, by host PID
}

// profiles is oldest first; the last is the default.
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

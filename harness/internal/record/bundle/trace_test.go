package bundle_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing/fstest"

	"github.com/google/pprof/profile"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// tracedRows has a row of each kind, with these names in its stack.
func tracedRows(user, host string) []record.Row {
	const late = 999999
	stack := []record.Frame{
		{Function: "Auth<T&>::operator/=(token=x)", File: "/usr/include/auth.h", Line: 7},
		{Function: "collect", File: "/home/" + user + "/collect.c", Line: 85, Module: "/mnt/" + host + "/collect"},
		{Function: host + "/team/agent.Collect", Offset: 0x1a2b},
	}
	calls := []record.Share{{Name: "nvmlInit"}}
	work := []record.Share{{Name: record.Waits}}
	return []record.Row{
		{T: late, Site: &record.Site{ID: 1, Way: record.Native, Stack: stack}},
		{T: late, Heap: &record.Heap{Number: 1, Way: record.Native, Changed: []record.Live{{1, 4096, 2, 1024}}}},
		{T: late, Activity: &record.Activity{Calls: calls, FirstGPU: calls, Work: work}},
		{T: late, SpeedUp: &record.SpeedUp{Usual: []record.Pace{{Name: record.Waits, PerSecond: 1}}}},
	}
}

// sitesProfile has one site, whose paths have a user and a host.
func sitesProfile() []byte {
	mapping := &profile.Mapping{ID: 1, File: "/mnt/gpu7/collect", HasFunctions: true}
	function := &profile.Function{ID: 1, Name: "collect", Filename: "/home/collect/collect.c"}
	location := &profile.Location{ID: 1, Mapping: mapping, Line: []profile.Line{{Function: function, Line: 85}}}
	var data bytes.Buffer
	Expect((&profile.Profile{
		SampleType: []*profile.ValueType{{Type: "inuse_space", Unit: "bytes"}},
		Mapping:    []*profile.Mapping{mapping},
		Function:   []*profile.Function{function},
		Location:   []*profile.Location{location},
		Sample:     []*profile.Sample{{Location: []*profile.Location{location}, Value: []int64{4096}}},
	}).Write(&data)).To(Succeed())
	return data.Bytes()
}

var _ = Describe("a bundle of a traced run", func() {
	// The user is called collect, as a function and its file are.
	DescribeTable("disguises only the directories in its rows, on a node called", func(host string) {
		dir := runOn(host)
		budget := catalog.Budget{PerEvent: map[catalog.TriggerName]float64{catalog.Poll: 16}}
		changeHeader(dir, func(header *record.Header) { header.Agents[0].Budget = budget })
		var lines bytes.Buffer
		for _, row := range tracedRows("collect", host) {
			Expect(json.NewEncoder(&lines).Encode(row)).To(Succeed())
		}
		writeFile(dir, lateRows, lines.String())

		file, _ := pack(dir)
		packed := open(file)
		rows := slices.Collect(packed.Rows)
		Expect(rows[len(rows)-4:]).To(Equal(tracedRows("user-2", "host-1")))
		Expect(packed.Header.Agents[0].Budget).To(Equal(budget))
		Expect(withoutNames(file)).To(Equal(withoutNames(dir)))
	}, Entry(nil, "gpu7"), Entry(nil, "native"), Entry(nil, "waits"), Entry(nil, "poll"))

	bundledProfile := func() []byte {
		dir := runOn("gpu7")
		Expect(os.CopyFS(dir, fstest.MapFS{"profiles/gpu7" + record.SitesSuffix: {Data: sitesProfile()}})).To(Succeed())
		file, _ := pack(dir)
		return must(exec.Command("tar", "-xOzf", file, "gpusoak-bundle/profiles/host-1"+record.SitesSuffix).Output())
	}

	It("does the same in the profile of sites", func() {
		Expect(must(profile.ParseData(bundledProfile())).String()).To(And(
			ContainSubstring("collect /home/user-2/collect.c:85"), ContainSubstring("/mnt/host-1/collect")))
	})

	It("has a profile that go tool pprof opens", Label("slow"), func() {
		dir := GinkgoT().TempDir()
		writeFile(dir, "sites.pb.gz", string(bundledProfile()))
		Expect(exec.Command("go", "tool", "pprof", "-top", "-lines", filepath.Join(dir, "sites.pb.gz")).Output()).
			To(ContainSubstring("collect /home/user-2/collect.c:85"))
	})
})

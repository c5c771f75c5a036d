package survey

import (
	"bytes"
	"debug/dwarf"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// capacity is the number of entries that a list has room for, and of bytes for a text.
	capacity = 1024
	// mostVariants is how many values of an enumerated argument are tried.
	mostVariants = 8
)

var (
	// A function is called only if its name says that it reads.
	readers = regexp.MustCompile(
		`^nvml(Device|System|Unit|Gpm)?(WorkloadPowerProfile|PerfMetrics)?(Get|Is|Query|On|Validate)[A-Z]`)
	// These readers take what they read from a queue, and so from whoever else reads it.
	consumers = regexp.MustCompile(`SchedulerLog|Telemetry|PerfMetrics`)
	// A function that takes one of these is about something that a plain GPU does not have.
	foreignTypes = regexp.MustCompile(
		`^nvml(Unit|VgpuInstance|VgpuTypeId|GpuInstance|ComputeInstance|GpmSample|EventSet)_t$`)
	foreignFunctions = []string{"nvmlGetVgpuCompatibility", "nvmlDeviceGetDeviceHandleFromMigDeviceHandle"}

	private       = regexp.MustCompile(`Serial|UUID|Hostname|ProcessName|Pdi|Platform|Metadata|Licens|Excluded|Fabric`)
	counts        = regexp.MustCompile(`(?i)count$|^bufferSize$|^numProcArrayEntries$`)
	versionSuffix = regexp.MustCompile(`_v(\d+)_t$`)

	// pairs are the functions that make something, with those that undo it.
	pairs = map[string]string{
		initFunction:         shutdownFunction,
		"nvmlEventSetCreate": "nvmlEventSetFree",
		"nvmlGpmSampleAlloc": "nvmlGpmSampleFree",
	}
	// numbers are the plain arguments that are not zero, by their names.
	numbers = map[string]argument{
		"length": {Number: capacity}, "size": {Number: 64}, "nodeSetSize": {Number: 16}, "cpuSetSize": {Number: 16},
		"pid": {Given: givenPID}, "memoryClockMHz": {Given: givenMemoryClock}, "device2": {Given: givenPeer},
	}
	texts = map[string]given{"uuid": givenUUID, "serial": givenSerial, "pciBusId": givenBusID}
)

func generateTable(h header) table {
	t := table{Statuses: map[int32]record.CallStatus{}}
	for _, status := range underlying(h.typedefs["nvmlReturn_t"]).(*dwarf.EnumType).Val {
		name := strings.TrimPrefix(strings.TrimPrefix(status.Name, "NVML_"), "ERROR_")
		t.Statuses[int32(status.Val)] = record.CallStatus(name)
	}
	for _, p := range h.prototypes {
		if release, paired := pairs[p.name]; paired {
			f := function{Name: p.name + "+" + release, Symbol: p.name, Release: release}
			f.Args = slices.Repeat([]argument{{Size: capacity}}, len(p.params))
			t.Functions = append(t.Functions, f)
		} else if applies(p) {
			t.Functions = append(t.Functions, variants(describe(h, p), p)...)
		}
	}
	return t
}

func applies(p prototype) bool {
	takesForeign := slices.ContainsFunc(p.params, func(param parameter) bool {
		return slices.ContainsFunc(typeNames(param.typ), foreignTypes.MatchString)
	})
	return readers.MatchString(p.name) && !consumers.MatchString(p.name) &&
		!takesForeign && !slices.Contains(foreignFunctions, p.name)
}

func isA(typ dwarf.Type, name string) bool { return slices.Contains(typeNames(typ), name) }

// pointee is nil unless the type is a plain pointer. Handles are not.
func pointee(typ dwarf.Type) dwarf.Type {
	if pointer, ok := typ.(*dwarf.PtrType); ok {
		return pointer.Type
	}
	return nil
}

func isCount(name string, typ dwarf.Type) bool {
	return typ != nil && typ.String() == "unsigned int" && counts.MatchString(name)
}

func describe(h header, p prototype) function {
	f := function{Name: p.name, Symbol: p.name, Private: private.MatchString(p.name)}
	if p.name == "nvmlDeviceGetFieldValues" {
		f.Args = fieldArguments(h)
		return f
	}
	// A count that comes with other outputs says how many entries those have room for.
	pointers := 0
	hasCount := false
	for _, param := range p.params {
		if pointee(param.typ) != nil {
			pointers++
		}
		hasCount = hasCount || isCount(param.name, pointee(param.typ))
	}
	isList := hasCount && pointers > 1
	for _, param := range p.params {
		arg := numbers[param.name]
		switch {
		case pointee(param.typ) != nil:
			arg = bufferArgument(h, p, param, isList)
		case isA(param.typ, "nvmlDevice_t") && arg.Given == "":
			arg.Given = givenDevice
		}
		looksUp := func(in input) bool { return in.Given == givenRoom || in.Given == givenPID }
		f.Lookup = f.Lookup || isList || arg.Given == givenPID || slices.ContainsFunc(arg.Inputs, looksUp)
		f.Args = append(f.Args, arg)
	}
	return f
}

func fieldArguments(h header) []argument {
	entry := underlying(h.typedefs["nvmlFieldValue_t"]).(*dwarf.StructType)
	array := &fieldArray{
		Count:    h.constant("NVML_FI_MAX") - 1,
		Stride:   int(entry.Size()),
		StatusAt: offsetOf(entry, "nvmlReturn"),
	}
	values := argument{Size: array.Count * array.Stride, Fields: array}
	return []argument{{Given: givenDevice}, {Number: uint64(array.Count)}, values}
}

func offsetOf(s *dwarf.StructType, name string) int {
	at := slices.IndexFunc(s.Field, func(f *dwarf.StructField) bool { return f.Name == name })
	return int(s.Field[at].ByteOffset)
}

func bufferArgument(h header, p prototype, param parameter, isList bool) argument {
	typ := pointee(param.typ)
	arg := argument{Size: max(capacity, int(typ.Size()))}
	_, isConstant := typ.(*dwarf.QualType)
	switch {
	case isA(typ, "nvmlUUID_t"):
		const ascii = 1 // NVML_UUID_TYPE_ASCII
		uuid := underlying(typ).(*dwarf.StructType)
		arg.Inputs = append(structInputs(h, typ),
			input{At: offsetOf(uuid, "type"), Number: ascii}, input{At: offsetOf(uuid, "value"), Given: givenUUID})
	case isConstant:
		Expect(texts).To(HaveKey(param.name), p.name)
		arg.Inputs = []input{{Given: texts[param.name]}}
	case p.name == "nvmlDeviceQueryDrainState" && isA(typ, "nvmlPciInfo_t"):
		arg.Inputs = []input{{Given: givenPCI}}
	case isList && isCount(param.name, typ):
		arg.Inputs = []input{{Number: capacity}}
	case isList:
		arg.Size = capacity * int(typ.Size())
		arg.Inputs = structInputs(h, typ)
	case typ.String() == "char":
		arg.Outputs = []output{{Name: param.name, Size: capacity, Kind: record.TextValue}}
	default:
		arg.Inputs = structInputs(h, typ)
		arg.Outputs = outputsOf(param.name, typ, 0, true)
	}
	return arg
}

// structInputs gives a struct its version, its PID, and room behind each of its pointers.
func structInputs(h header, typ dwarf.Type) (inputs []input) {
	s, isStruct := underlying(typ).(*dwarf.StructType)
	if !isStruct {
		return nil
	}
	isPointer := func(field *dwarf.StructField) bool { return pointee(field.Type) != nil }
	for _, field := range s.Field {
		at := int(field.ByteOffset)
		switch {
		case field.Name == "version" && at == 0:
			inputs = append(inputs, input{Number: versionOf(h, typ)})
		case field.Name == "pid":
			inputs = append(inputs, input{At: at, Given: givenPID})
		case isPointer(field):
			inputs = append(inputs, input{At: at, Given: givenRoom})
		case isCount(field.Name, field.Type) && slices.ContainsFunc(s.Field, isPointer):
			inputs = append(inputs, input{At: at, Number: capacity})
		}
	}
	return inputs
}

// versionOf works out NVML_STRUCT_VERSION.
func versionOf(h header, typ dwarf.Type) uint32 {
	if isA(typ, "nvmlGpmSupport_t") {
		return uint32(h.constant("NVML_GPM_SUPPORT_VERSION"))
	}
	for _, name := range typeNames(typ) {
		if match := versionSuffix.FindStringSubmatch(name); match != nil {
			version, err := strconv.Atoi(match[1])
			Expect(err).NotTo(HaveOccurred())
			return uint32(typ.Size()) | uint32(version)<<24
		}
	}
	return 0
}

// outputsOf lists a number, or the numbers and texts of a struct. Handles, arrays and inner structs are left out.
func outputsOf(name string, typ dwarf.Type, at int, outermost bool) (outputs []output) {
	out := output{Name: name, At: at, Size: int(typ.Size())}
	switch t := underlying(typ).(type) {
	case *dwarf.StructType:
		for _, field := range t.Field {
			if outermost && (field.Name != "version" || field.ByteOffset > 0) {
				outputs = append(outputs, outputsOf(field.Name, field.Type, int(field.ByteOffset), false)...)
			}
		}
		return outputs
	case *dwarf.ArrayType:
		if t.Type.String() != "char" {
			return nil
		}
		out.Kind = record.TextValue
	case *dwarf.IntType:
		out.Signed = true
	case *dwarf.EnumType, *dwarf.UintType, *dwarf.UcharType:
		if isA(typ, "nvmlEnableState_t") {
			out.Kind = record.SwitchValue
		}
	default:
		return nil
	}
	return []output{out}
}

// variants has the function once for each value of its first enumerated argument.
func variants(f function, p prototype) (all []function) {
	for i, param := range p.params {
		enum, isEnum := underlying(param.typ).(*dwarf.EnumType)
		if !isEnum {
			continue
		}
		seen := map[int64]bool{}
		for _, value := range enum.Val {
			namesNothing := strings.HasSuffix(value.Name, "_COUNT") || strings.HasSuffix(value.Name, "_UNKNOWN")
			if namesNothing || seen[value.Val] || len(all) == mostVariants {
				continue
			}
			seen[value.Val] = true
			variant := f
			variant.Name += "(" + strings.TrimPrefix(value.Name, "NVML_") + ")"
			variant.Args = slices.Clone(f.Args)
			variant.Args[i].Number = uint64(value.Val)
			all = append(all, variant)
		}
		return all
	}
	return []function{f}
}

// encodeTable puts each function on a line, so that a new header gives a difference that can be read.
func encodeTable(t table) []byte {
	statuses, err := json.Marshal(t.Statuses)
	Expect(err).NotTo(HaveOccurred())
	var lines [][]byte
	for _, f := range t.Functions {
		line, err := json.Marshal(f)
		Expect(err).NotTo(HaveOccurred())
		lines = append(lines, line)
	}
	return fmt.Appendf(nil, "{\"statuses\":%s,\n\"functions\":[\n%s\n]}\n", statuses, bytes.Join(lines, []byte(",\n")))
}

var _ = Describe("the table of functions", Ordered, ContinueOnFailure, func() {
	var h header
	BeforeAll(func() { h = readHeader() })

	It("is what nvml.h gives", func() {
		generated := encodeTable(generateTable(h))
		if os.Getenv("UPDATE_GOLDEN") != "" {
			Expect(os.WriteFile("table.json", generated, 0o644)).To(Succeed())
			return
		}
		Expect(string(tableJSON)).To(Equal(string(generated)), "run make update")
	})

	It("has no function that changes anything", func() {
		verbs := `(Set|Clear|Reset|Create|Destroy|Modify|Remove|Discover|Freeze|Register|Update|Activate|Write|Force)`
		for _, f := range loadTable().Functions {
			if pairs[f.Symbol] == "" {
				// A set of GPUs and a setting are nouns.
				Expect(f.Symbol).NotTo(MatchRegexp(verbs + `[A-Z_]`))
			}
		}
	})

	It("leaves out no getter of a device but those that it must", func() {
		var missing []string
		for _, p := range h.prototypes {
			surveyed := slices.ContainsFunc(loadTable().Functions, func(f function) bool { return f.Symbol == p.name })
			if !surveyed && regexp.MustCompile(`^nvml(Device|System).*Get`).MatchString(p.name) {
				missing = append(missing, p.name)
			}
		}
		Expect(missing).To(ConsistOf(
			"nvmlDevicePerfMetricsGetSamples_v1", "nvmlDeviceGetNvLinkTelemetrySamples_v1",
			"nvmlDeviceGetVgpuSchedulerLog", "nvmlDeviceGetVgpuSchedulerLog_v2",
			"nvmlDeviceGetVgpuTypeSupportedPlacements", "nvmlDeviceGetVgpuTypeCreatablePlacements",
			"nvmlDeviceGetDeviceHandleFromMigDeviceHandle"))
	})

	It("agrees with the constants that are written out", func() {
		pci := underlying(h.typedefs["nvmlPciInfo_t"]).(*dwarf.StructType)
		Expect(pci.Size()).To(BeEquivalentTo(pciInfoSize))
		Expect(offsetOf(pci, "busId")).To(Equal(busIDAt))
		Expect(statusOf(noSymbol)).To(Equal(record.StatusNoSymbol))
		Expect(statusOf(gpuNotFound)).To(BeEquivalentTo("GPU_NOT_FOUND"))
	})
})

package logs

// A format is the program that wrote a log. It settles what the text leaves
// unsaid, such as the unit of a bare number.
type format string

const (
	formatTable      format = "table"
	formatKubectl    format = "kubectl-top"
	formatDocker     format = "docker-stats"
	formatPS         format = "ps"
	formatTop        format = "top"
	formatPidstat    format = "pidstat"
	formatPsrecord   format = "psrecord"
	formatMprof      format = "mprof"
	formatPrometheus format = "prometheus"
	formatGrafana    format = "grafana"
	formatNvidiaSMI  format = "nvidia-smi"
)

// Formats lists the names that Options.Format takes and Log.Format gives.
func Formats() []string {
	return []string{
		string(formatTable), string(formatKubectl), string(formatDocker), string(formatPS),
		string(formatTop), string(formatPidstat), string(formatPsrecord), string(formatMprof),
		string(formatPrometheus), string(formatGrafana), string(formatNvidiaSMI),
	}
}

// listsProcesses is true of the tools that share ps's column names.
func (f format) listsProcesses() bool {
	return f == formatPS || f == formatTop || f == formatPidstat
}

// freeForm is true when people, not a tool, chose the column names.
func (f format) freeForm() bool { return f == formatTable || f == formatGrafana }

// bareUnit is the unit of the memory figures that the tool prints without one.
func (f format) bareUnit() unit {
	switch f {
	case formatPS, formatTop, formatPidstat:
		return kibibytes
	case formatPsrecord, formatMprof, formatNvidiaSMI:
		return mebibytes
	default:
		return unit{}
	}
}

// printsFractions is true of the tools that never group thousands, so that a
// point or comma in their output is always the decimal mark.
func (f format) printsFractions() bool {
	return f == formatTop || f == formatPidstat || f == formatDocker || f == formatPsrecord ||
		f == formatMprof || f == formatPrometheus
}

// zeroMeansGone is true of the tools that print no memory for a kernel thread,
// a zombie or a stopped container. As a sample, that would look like memory
// given back.
func (f format) zeroMeansGone() bool {
	return f.listsProcesses() || f == formatDocker || f == formatPsrecord || f == formatMprof
}

const (
	metricMemory    = "memory"
	metricGPUMemory = "gpu_memory"
	metricFDs       = "fds"
	metricThreads   = "threads"
	metricChildren  = "children"
	metricSeries    = "series"
)

func inBytes(metric string) bool { return metric == metricMemory || metric == metricGPUMemory }

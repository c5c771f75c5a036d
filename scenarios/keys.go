package scenarios

import (
	"github.com/gpusoak/gpusoak/scenarios/internal/quantity"
	"github.com/gpusoak/gpusoak/scenarios/internal/schedule"
	"github.com/gpusoak/gpusoak/scenarios/internal/yamlstruct"
)

const (
	mostParallel = 1024    // far more CUDA contexts than a GPU has memory for
	highestPID   = 1 << 22 // the kernel's PID_MAX_LIMIT
	highestSpeed = 1000    // a poll each second then has a millisecond, about what one NVML call takes
)

// keys is what the reader, the validator and the schema know about each key
// beyond its Go type.
func keys() map[string]yamlstruct.Key {
	return map[string]yamlstruct.Key{
		"Scenario.version": {
			Doc:      "The version of the file format.",
			Min:      formatVersion,
			Max:      formatVersion,
			Required: true,
		},
		"Scenario.name":        {Doc: "The name in reports. Default: the file's name."},
		"Scenario.description": {Doc: "One line on what the scenario is for."},
		"Scenario.sample":      {Doc: "The time between samples, at least 10ms. Default: 1s."},
		"Scenario.repeat": {
			Doc: "How often the phases that are neither warmup nor once run. Default: 1.",
			Min: 1,
			Max: schedule.MostRepeats,
		},
		"Scenario.rest":   {Doc: "The time without load after every phase. Default: none."},
		"Scenario.budget": {Doc: "The memory growth that is tolerated in agents with no budget of their own."},
		"Scenario.agents": {Doc: "The programs under watch. The command line can add more."},
		"Scenario.phases": {
			Doc:      "The stretches of load, in order.",
			Required: true,
		},
		"Scenario.checks": {
			Doc:    "The checks to make. Default: all that the phases give evidence for.",
			Values: checkNames,
		},
		"Scenario.vantages": {
			Doc:    "Where NVML is observed from, besides the host.",
			Values: []string{"inside", "neighbour"},
		},
		"Scenario.inject": {Doc: "What workers and the inside observer are started with."},
		"Scenario.grace":  {Doc: "How long a process may hold GPU memory while idle. Default: 10s."},
		"Scenario.ignore": {Doc: "Regular expressions for command lines that may hold GPU memory."},
		"Scenario.accept": {Doc: "Known findings, which are shown but do not fail the run."},
		"Scenario.idle_budget": {
			Doc: "The most that stretches of idling may add up to, as size times time. Default: any amount.",
		},

		"Inject.env":     {Doc: "Environment variables to add."},
		"Inject.preload": {Doc: "The path on the host of a shared library to preload."},
		"Inject.accuracy": {
			Doc: "Where in the workers' output the library gives its figures, to hold against the workers' truth.",
		},

		"Acceptance.check": {
			Doc:      "The finding's check.",
			Values:   acceptableChecks,
			Required: true,
		},
		"Acceptance.subject": {Doc: "The finding's subject. Default: any."},
		"Acceptance.metric": {
			Doc:    "The finding's metric. Default: any.",
			Values: metricNames,
		},
		"Acceptance.reason": {
			Doc:      "Why the finding is accepted.",
			Required: true,
		},

		"Program.command": {
			Doc:  "The program and its arguments. No shell reads them.",
			Argv: true,
		},
		"Program.env":  {Doc: "Environment variables to add."},
		"Program.tty":  {Doc: "Give the program a terminal."},
		"Program.user": {Doc: "Run as this name, UID or UID:GID."},
		"Program.stop_signal": {
			Doc: "The signal that ends the program, as INT. Default: TERM, or an image's own.",
		},
		"Program.image":   {Doc: "Run in a container of this image."},
		"Program.mounts":  {Doc: "HOST:CONTAINER or HOST:CONTAINER:ro, with absolute paths. Needs image."},
		"Program.cap_add": {Doc: "Linux capabilities to add, such as SYS_ADMIN. Needs image."},
		"Program.network": {Doc: "host, none or a Docker network. Needs image. Default: host."},
		"Program.pid_namespace": {
			Doc:    "Whose processes the container sees. Needs image. Default: host.",
			Values: []string{"host", "workers", "own"},
		},

		"Agent.name": {
			Doc: "The name in findings. Default: from the command, image, unit, cgroup, container, " +
				"pod label, pattern or PID.",
		},
		"Agent.pid": {
			Doc: "Attach to this process.",
			Min: 1,
			Max: highestPID,
		},
		"Agent.match":   {Doc: "Attach to each process whose command line matches this regular expression."},
		"Agent.service": {Doc: "Attach to this systemd unit or, with match, to processes in it."},
		"Agent.cgroup":  {Doc: "Attach to this cgroup and those below it or, with match, to processes in them."},
		"Agent.container": {
			Doc: "Attach to this running container or, with match, to processes in it. " +
				"With pod, it names one of the pod's.",
		},
		"Agent.pod": {
			Doc: "Attach to the containers of this node's Kubernetes pods that match this label selector.",
		},
		"Agent.namespace": {Doc: "The namespace of those pods. Needs pod. Default: the one that gpusoak runs in."},
		"Agent.version":   {Doc: "The agent's release, for comparisons between runs."},
		"Agent.scrape":    {Doc: "The URL of its Prometheus page."},
		"Agent.pprof":     {Doc: "The URL of its /debug/pprof."},
		"Agent.budget":    {Doc: "The memory growth that is tolerated, by time, process, scrape or action."},
		"Agent.limit":     {Doc: "The memory limit to forecast against. Default: its cgroup's."},
		"Agent.accuracy":  {Doc: "Where it publishes figures of processes or GPUs, to hold against the truth."},
		"Agent.allow_restarts": {
			Doc: "It is meant to end and come back. One that gpusoak launched is launched again.",
		},
		"Agent.trace": {Doc: "Find leaks by the place that allocates. Needs command or image."},
		"Agent.speed": {
			Doc: "Run its timers this many times fast. Needs command or image. Default: 1.",
			Min: 1,
			Max: highestSpeed,
		},
		"Agent.fast_wall_clock": {Doc: "Speed up its time of day too, which can make its answers wrong. Needs speed."},

		"ScrapeConfig.scrape_timeout":    {Doc: "How long its page may take. Default: 10s."},
		"ScrapeConfig.authorization":     {Doc: "A token for its page.", Secret: true},
		"ScrapeConfig.bearer_token":      {Doc: "Short for authorization.credentials."},
		"ScrapeConfig.bearer_token_file": {Doc: "Short for authorization.credentials_file."},
		"ScrapeConfig.basic_auth":        {Doc: "A user and password for its page.", Secret: true},
		"ScrapeConfig.tls_config":        {Doc: "Whom to trust for its page, and which certificate to show."},

		"Authorization.type":             {Doc: "The word before the token. Default: Bearer."},
		"Authorization.credentials":      {Doc: "The token."},
		"Authorization.credentials_file": {Doc: "A file that holds the token, and is read for each request."},

		"BasicAuth.username":      {Doc: "The user."},
		"BasicAuth.username_file": {Doc: "A file that holds the user, and is read for each request."},
		"BasicAuth.password":      {Doc: "The password."},
		"BasicAuth.password_file": {Doc: "A file that holds the password, and is read for each request."},

		"TLSConfig.ca_file":              {Doc: "A PEM file of the authorities to trust. Default: the system's."},
		"TLSConfig.cert_file":            {Doc: "A PEM file with a client certificate. Needs key_file."},
		"TLSConfig.key_file":             {Doc: "A PEM file with that certificate's key."},
		"TLSConfig.server_name":          {Doc: "The name in the server's certificate. Default: the URL's host."},
		"TLSConfig.insecure_skip_verify": {Doc: "Accept any certificate from the server."},

		"Accuracy.preset": {
			Doc:    "Fills in the figures of a known agent or, under inject, of a known library.",
			Values: append(agentPresets(), libraryPresets()...),
		},
		"Accuracy.memory":      {Doc: "The GPU memory that each process, or each GPU, has in use."},
		"Accuracy.utilization": {Doc: "The utilization of each process, or of each GPU."},
		"Accuracy.interval": {
			Doc: "How often the agent collects its figures of GPUs. Default: what its flags or the run show.",
		},

		"Figure.metric":    {Doc: "The name of a metric on the agent's page."},
		"Figure.pid_label": {Doc: "The metric's label that holds the PID. Default: pid."},
		"Figure.gpu_label": {Doc: "For a figure of GPUs: the metric's label that holds the UUID or index."},
		"Figure.pattern": {
			Doc: "A regular expression over the agent's output, with the group value, and pid or gpu.",
		},
		"Figure.file": {Doc: "Apply the pattern to this file instead."},
		"Figure.command": {
			Doc:  "Apply the pattern to this command's output instead.",
			Argv: true,
		},
		"Figure.unit": {
			Doc:      "The unit of the value.",
			Values:   append(memoryUnits(), utilizationUnits()...),
			Required: true,
		},

		"Phase.name":     {Doc: "The name in reports. Default: phase-N."},
		"Phase.duration": {Doc: "How long it lasts. Only a phase that waits for a job can do without."},
		"Phase.warmup":   {Doc: "Run one time, before the repeats, and do not judge it for leaks."},
		"Phase.once":     {Doc: "Run one time, before the repeats."},
		"Phase.workers":  {Doc: "GPU processes that last for the phase, on each GPU."},
		"Phase.churn":    {Doc: "Short-lived GPU processes, on each GPU in turn."},
		"Phase.scrapes":  {Doc: "How often each agent's page is fetched. Default: once a sample."},
		"Phase.job":      {Doc: "Your own load."},
		"Phase.action":   {Doc: "Something to do to an agent again and again, which counts as a trigger."},
		"Phase.utilization_cap": {
			Doc:     "The percentage that the injected library must hold a flat-out worker to.",
			Min:     1,
			Max:     99,
			Percent: true,
		},
		"Phase.cap_tolerance": {
			Doc:     "The points by which the mean utilization may exceed the cap. Needs utilization_cap.",
			Min:     1,
			Max:     98,
			Percent: true,
		},
		"Phase.memory_limit": {Doc: "The GPU memory that the injected library must hold a worker to, at least 1GiB."},

		"Worker.memory": {
			Doc:      "The GPU memory that it allocates.",
			Required: true,
		},
		"Worker.duty": {
			Doc:     "The percentage of the time that it keeps the GPU busy. Default: 0.",
			Max:     100,
			Percent: true,
		},
		"Worker.container": {Doc: "Workers with one name here share a container. Default: the main one."},

		"Churn.rate": {
			Doc:      "How often a process starts, or max.",
			Required: true,
		},
		"Churn.parallel": {
			Doc: "The most processes that are alive at once. Default: 10.",
			Min: 1,
			Max: mostParallel,
		},
		"Churn.lifetime": {Doc: "How long each lives once it holds its memory. Default: 1500ms."},
		"Churn.memory":   {Doc: "The GPU memory that each allocates. Default: 4MiB."},
		"Churn.duty": {
			Doc:     "The percentage of the time that each keeps the GPU busy. Default: 0.",
			Max:     100,
			Percent: true,
		},
		"Churn.exits": {
			Doc:    "The ways that processes end, drawn by the seed. Default: clean.",
			Values: []string{"clean", "sigterm", "sigkill"},
		},
		"Churn.containers": {
			Doc:    "One container for all processes, or one for each. Default: shared.",
			Values: []string{"shared", "each"},
		},

		"Action.name": {
			Doc: "The trigger's name, in lower case. Default: request, signal, keys, resize, or for a command, action.",
		},
		"Action.rate":    {Doc: "How often it is done, or max. Default: 20/s for a request, and otherwise 5/s."},
		"Action.agent":   {Doc: "The agent that gets a signal, keys or a resize, where there are several."},
		"Action.request": {Doc: "The URL of an HTTP request."},
		"Action.signal":  {Doc: "A signal for a launched agent, as HUP."},
		"Action.keys":    {Doc: "Text to type on a launched agent's terminal."},
		"Action.resize": {
			Doc: "Sizes for a launched agent's terminal, taken in turn. A single one alternates with its own.",
		},
		"Action.command": {
			Doc:  "A program and its arguments, which must exit with 0. No shell reads them.",
			Argv: true,
		},
		"Action.method":    {Doc: "The request's method. Default: GET, or POST with a body."},
		"Action.headers":   {Doc: "The request's headers."},
		"Action.body":      {Doc: "The request's body."},
		"Action.body_file": {Doc: "A file that holds the request's body."},
		"Action.parallel": {
			Doc: "The most requests or commands that are under way at once. Default: 1.",
			Min: 1,
			Max: mostParallel,
		},
		"Action.timeout": {Doc: "How long a request or a command may take. Default: 1m."},

		"Job.wait": {Doc: "End the phase when the job exits or goes quiet, and leave what it started alone."},
	}
}

func memoryUnits() []string { return quantity.SizeUnits(quantity.Giga) }

func utilizationUnits() []string { return []string{"percent", "ratio"} }

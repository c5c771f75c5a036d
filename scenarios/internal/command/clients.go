package command

import (
	"slices"
	"strings"
)

// Client is a command whose process only asks for a program to run somewhere else.
type Client struct {
	Name  string // such as docker run
	Where string // such as "on another machine"
	// Instead says how to watch the program itself. Command, if there is one, completes it.
	Instead string
	Command []string
}

// recognizer is given a tool's name and arguments. It returns nil if that use of the tool does its work itself.
type recognizer func(tool string, args []string) *Client

// ClientOf returns nil unless the program that a command is for is a client. A client
// that only prepares for another program, as in "ssh HOST setup && daemon", is not that program.
func ClientOf(words []string) *Client {
	calls := callsOf(words, foreground, 0)
	main, found := mainOf(calls)
	if !found || recognizerOf(main.name()) == nil {
		return nil
	}
	// In "docker run X; docker rm X" the last call only tidies up.
	for _, c := range calls {
		if recognize := recognizerOf(c.name()); recognize != nil && (c.rank >= main.rank || c.rank == secondary) {
			if client := recognize(c.name(), c.words[1:]); client != nil {
				return client
			}
		}
	}
	return nil
}

func recognizerOf(tool string) recognizer {
	switch tool {
	case "docker", "nvidia-docker", "podman", "podman-remote", "nerdctl", "finch":
		return engineClient
	case "docker-compose", "podman-compose":
		return composeClient
	case "ctr", "crictl", "lxc", "incus", "machinectl":
		return runtimeClient
	case "kubectl", "oc", "helm":
		return clusterClient
	case "k3s", "k0s", "microk8s", "minikube", "gcloud", "tsh", "vagrant":
		return bundledClient
	case "ssh", "autossh", "mosh", "rsh", "pdsh":
		return remoteClient
	case "srun", "sbatch":
		return schedulerClient
	case "systemd-run", "systemctl", "service":
		return serviceClient
	}
	return nil
}

func watchCommand(flags ...string) []string { return append([]string{"gpusoak", "watch"}, flags...) }

// attachByPattern is for a program that this machine runs, but not below its client.
func attachByPattern(name, where string) *Client {
	return &Client{name, where, "start it yourself, and attach with", watchCommand("--match", "PATTERN")}
}

// verbIn returns the first argument that is one of the listed verbs, among the first few
// that are no options. That needs no list of the tool's options that take a value.
func verbIn(args []string, verbs string) string {
	// These are a group such as "tasks", and the values of two options.
	const mostBefore = 3
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	words := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	for _, word := range words[:min(len(words), mostBefore+1)] {
		if among(verbs, word) {
			return word
		}
	}
	return ""
}

func runtimeClient(tool string, args []string) *Client {
	verb := verbIn(args, "run runp exec start attach launch shell")
	if verb == "" {
		return nil
	}
	return attachByPattern(tool+" "+verb, "in a container")
}

func clusterClient(tool string, args []string) *Client {
	const valued = "-n -s -v --namespace --context --kubeconfig --cluster --user --server --token --as --as-group " +
		"--request-timeout --certificate-authority --client-certificate --client-key --cache-dir --kube-context"
	_, rest := readOptions(args, only(valued))
	if len(rest) == 0 || !among("run exec attach debug rsh logs apply create install upgrade", rest[0]) {
		return nil
	}
	command := strings.Fields("kubectl gpusoak run agent-leak --node NODE --image GPUSOAK_IMAGE --pod LABELS")
	return &Client{tool + " " + rest[0], "in a pod", "watch the pod on its node with", command}
}

// bundledClient is for a tool that has another client as a subcommand.
func bundledClient(_ string, args []string) *Client {
	tool := verbIn(args, "kubectl ctr crictl ssh")
	if tool == "" {
		return nil
	}
	rest := args[slices.Index(args, tool)+1:]
	if len(rest) > 0 && rest[0] == "--" {
		rest = rest[1:]
	}
	return recognizerOf(tool)(tool, rest)
}

func remoteClient(tool string, args []string) *Client {
	valued := "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w"
	if tool == "autossh" {
		valued += " -M"
	}
	// Options may come after the host too.
	before, rest := readOptions(args, only(valued))
	if len(rest) == 0 {
		return nil
	}
	after, remote := readOptions(rest[1:], only(valued))
	const tunnelOnly = "-N -W"
	noSession := slices.ContainsFunc(args, func(arg string) bool {
		return strings.HasSuffix(strings.ToLower(arg), "sessiontype=none")
	})
	if before.has(tunnelOnly) || after.has(tunnelOnly) || noSession {
		return nil
	}
	switch {
	case len(remote) == 0:
		remote = []string{"COMMAND"}
	case len(remote) == 1 && strings.Contains(remote[0], " "):
		remote = []string{"sh", "-c", remote[0]}
	}
	return &Client{tool, "on another machine", "on that machine, run", append(watchCommand("--"), remote...)}
}

func schedulerClient(tool string, _ []string) *Client {
	command := append([]string{tool}, watchCommand("--", "COMMAND")...)
	if tool == "sbatch" {
		return &Client{tool, "under Slurm", "in the batch script, run", command[1:]}
	}
	return &Client{tool, "under Slurm", "put gpusoak inside the job, as in", command}
}

func serviceClient(tool string, args []string) *Client {
	const where = "under the service manager"
	if tool == "systemd-run" {
		// In a scope, the program takes the client's place.
		if slices.Contains(args, "--scope") {
			return nil
		}
		return attachByPattern(tool, where)
	}
	if verb := verbIn(args, "start restart"); verb != "" {
		return attachByPattern(tool+" "+verb, where)
	}
	return nil
}

package command

import (
	"path"
	"strings"
)

// The options of docker, and of the tools that copy its command line.
const (
	engineValued = "-c -H -l -n -a --config --context --host --log-level --tlscacert --tlscert --tlskey " +
		"--connection --url --identity --root --runroot --runtime --storage-driver --cgroup-manager " +
		"--namespace --address --snapshotter"
	composeValued = "-f -p --file --project-name --project-directory --profile --env-file --ansi --progress --parallel"
	// runSwitches are the few options of run, create and exec that take no value.
	runSwitches = "-d -i -t -P -q --detach --interactive --tty --rm --privileged --init --read-only --publish-all " +
		"--no-healthcheck --oom-kill-disable --sig-proxy --quiet --disable-content-trust --use-api-socket " +
		"--replace --rmi --env-host --http-proxy --no-hosts --read-only-tmpfs --tls-verify --latest --help"
	attachValued = "-n --tail --since --until --detach-keys --time --timeout --signal"
)

const inEngine = "under the container engine"

func engineClient(tool string, args []string) *Client {
	_, rest := readOptions(args, only(engineValued))
	if len(rest) > 0 && rest[0] == "container" {
		rest = rest[1:]
	}
	if len(rest) == 0 {
		return nil
	}
	verb := rest[0]
	name := tool + " " + verb
	var client *Client
	switch {
	case verb == "compose":
		return composeClient(name, rest[1:])
	case verb == "run":
		client = runClient(name, rest[1:])
	case verb == "exec":
		_, operands := readOptions(rest[1:], allBut(runSwitches))
		client = containerClient(name, operands)
	case among("start restart attach logs wait", verb):
		_, operands := readOptions(rest[1:], only(attachValued))
		client = containerClient(name, operands[:min(1, len(operands))])
	case among("pod kube play service stack", verb) && verbIn(rest[1:], "start play kube create deploy") != "":
		return attachByPattern(name, inEngine)
	default:
		return nil
	}
	if !strings.HasSuffix(tool, "docker") {
		client.Instead = "start it yourself and attach with --pid or --match; or, with Docker, " + client.Instead
	}
	return client
}

func runClient(name string, args []string) *Client {
	given, operands := readOptions(args, allBut(runSwitches))
	if len(operands) == 0 {
		operands = []string{"IMAGE"}
	}
	command := watchCommand()
	if given.has("-t --tty") {
		command = append(command, "--tty")
	}
	command = append(command, "--image", operands[0])
	if len(operands) > 1 {
		command = append(append(command, "--"), operands[1:]...)
	}
	instead := "let gpusoak launch the image with"
	if given.has("-e -v -u --env --env-file --volume --mount --user --cap-add --entrypoint --privileged") {
		instead = "to keep its options, start it yourself and attach with --container NAME, " +
			"or use a scenario file's env, mounts and user; otherwise " + instead
	}
	return &Client{name, inEngine, instead, command}
}

// containerClient takes a container's name, and any command that is to run in it.
func containerClient(name string, operands []string) *Client {
	command := watchCommand("--container", "NAME")
	if len(operands) > 0 {
		command = watchCommand("--container", operands[0])
	}
	if len(operands) > 1 {
		command = append(command, "--match", path.Base(Main(operands[1:])[0]))
	}
	return &Client{name, inEngine, "once it is running, attach with", command}
}

func composeClient(tool string, args []string) *Client {
	_, rest := readOptions(args, only(composeValued))
	if len(rest) == 0 || !among("up run exec start restart attach logs", rest[0]) {
		return nil
	}
	if !strings.HasPrefix(tool, "docker") {
		return attachByPattern(tool+" "+rest[0], inEngine)
	}
	return containerClient(tool+" "+rest[0], nil)
}

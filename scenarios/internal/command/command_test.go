package command_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/scenarios/internal/command"
)

func TestCommand(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Command")
}

// split makes a command of the words before any " :: ", and one argument of each part after it.
func split(line string) []string {
	parts := strings.Split(line, " :: ")
	return append(strings.Fields(parts[0]), parts[1:]...)
}

var _ = DescribeTable("the main program",
	func(line, want string) {
		Expect(strings.Join(command.Main(split(line)), " ")).To(Equal(want))
	},
	Entry(nil, "exporter --port 1", "exporter --port 1"),
	Entry(nil, "/usr/bin/sudo -Eu svc A=1 env -i B=2 timeout -s KILL 1h nohup ./exporter -v", "./exporter -v"),
	Entry(nil, "nice -n 5 taskset -c 0-3 stdbuf -oL exporter", "exporter"),
	Entry(nil, "runuser -u svc -- exporter -c conf", "exporter -c conf"),
	Entry(nil, "su - svc -c :: exporter -v", "exporter -v"),
	Entry(nil, "sh -c :: python3 agent.py crash & sleep 100", "python3 agent.py crash"),
	Entry(nil, "sh -c :: while :; do python3 agent.py; sleep 1; done", "python3 agent.py"),
	Entry(nil, "sh -c :: until exporter; do echo again >&2; done", "exporter"),
	Entry(nil, "bash -euo pipefail -c :: cd /srv && ./prepare && A=$(id -u) 'my exporter' 2>&1 | rotate",
		"my exporter"),
	Entry(nil, "bash -lc :: helper & exec >log; exec exporter", "exporter"),
	Entry(nil, "sh -c :: exporter & while true; do curl localhost; done", "exporter"),
	Entry(nil, "sh -c :: exporter || alert; rm -f lock", "exporter"),
	Entry(nil, `sh -c :: ulimit -n 64; exec "$@" :: sh :: exporter :: -v`, "exporter -v"),
	Entry(nil, `sh -c :: "$0" -v; true :: exporter`, "exporter -v"),
	Entry(nil, `sh -c :: sudo bash -c "exec \"$HOME/exporter\""`, "$HOME/exporter"),
	Entry(nil, "sh -c :: echo hello; sleep 100", "sleep 100"),
	Entry(nil, "bash start.sh -v", "start.sh -v"),
	Entry("is the shell when it is all that runs", "sh -c :: while :; do :; done", "sh -c while :; do :; done"),
	Entry("is the shell when it goes on after its chores", "sh -c :: sleep 1; exit 1", "sh -c sleep 1; exit 1"),
	Entry("is the shell when a variable names it", "sh -c :: $AGENT -v", "sh -c $AGENT -v"),
	Entry("is the shell when the script is not one", "sh -c :: exporter 'a", "sh -c exporter 'a"),
	Entry("is a wrapper with nothing to run", "env A=1", "env A=1"),
)

var _ = DescribeTable("a client",
	func(line, name, instead string) {
		client := command.ClientOf(split(line))
		Expect(client).NotTo(BeNil())
		Expect(client.Name).To(Equal(name))
		Expect(strings.Join(client.Command, " ")).To(HaveSuffix(instead))
	},
	Entry(nil, "docker run --rm busybox", "docker run", "gpusoak watch --image busybox"),
	Entry(nil, "/usr/bin/docker -H unix:///s container run -it --gpus all -eA=1 -p 1:1 --name=x img:1 serve -v",
		"docker run", "gpusoak watch --tty --image img:1 -- serve -v"),
	Entry(nil, "sudo -u svc env A=1 timeout 1h podman run -d img serve", "podman run", "--image img -- serve"),
	Entry(nil, "sh -c :: docker pull img && docker run img | tee log; docker rm x", "docker run", "--image img"),
	Entry(nil, "sh -c :: docker run --rm img & sleep 100", "docker run", "--image img"),
	Entry(nil, "docker exec -it -u root db /bin/exporter -v", "docker exec", "--container db --match exporter"),
	Entry(nil, "nerdctl -n k8s.io start -a db", "nerdctl start", "--container db"),
	Entry(nil, "docker logs -f --tail 1 db", "docker logs", "--container db"),
	Entry(nil, "docker compose -f a.yaml up", "docker compose up", "--container NAME"),
	Entry(nil, "docker-compose run web", "docker-compose run", "--container NAME"),
	Entry(nil, "ctr -n k8s.io tasks exec --exec-id 1 c sh", "ctr exec", "--match PATTERN"),
	Entry(nil, "kubectl -n gpu exec pod -- exporter", "kubectl exec", "--pod LABELS"),
	Entry(nil, "k3s kubectl run x --image img", "kubectl run", "--pod LABELS"),
	Entry(nil, "ssh -p 22 -tt node exporter -N", "ssh", "gpusoak watch -- exporter -N"),
	Entry(nil, "sshpass -p x ssh node :: a; b", "ssh", "gpusoak watch -- sh -c a; b"),
	Entry(nil, "srun -N1 exporter", "srun", "srun gpusoak watch -- COMMAND"),
	Entry(nil, "systemctl --user start exporter", "systemctl start", "--match PATTERN"),
	Entry(nil, "systemd-run --wait exporter", "systemd-run", "--match PATTERN"),
)

var _ = DescribeTable("no client",
	func(line string) { Expect(command.ClientOf(split(line))).To(BeNil()) },
	Entry(nil, "dockerd --debug"),
	Entry(nil, "/usr/sbin/sshd -D"),
	Entry(nil, "ssh-agent -D"),
	Entry(nil, "docker"),
	Entry(nil, "docker stats run"),
	Entry(nil, "docker --context run events"),
	Entry(nil, "docker compose events"),
	Entry(nil, "podman system service"),
	Entry(nil, "ctr events"),
	Entry(nil, "k3s server"),
	Entry(nil, "kubectl proxy"),
	Entry(nil, "kubectl -n run port-forward pod 1:1"),
	Entry(nil, "kubectl get pods -w"),
	Entry(nil, "ssh -NL 1:localhost:1 node"),
	Entry(nil, "ssh node -N"),
	Entry(nil, "autossh -M 0 -o SessionType=none node"),
	Entry(nil, "systemd-run --scope exporter"),
	Entry(nil, "exporter docker run img"),
	Entry(nil, "sh -c :: echo docker run img; sleep 1"),
	Entry(nil, "sh -c :: docker start db && exporter"),
	Entry(nil, "sh -c :: docker start db; exec docker stats"),
	Entry(nil, "sh -c :: exporter --peer $(ssh node hostname)"),
)

var _ = It("finds some program in any jumble of words", func() {
	words := strings.Fields(`sh -c sudo env timeout su exec docker run compose ssh kubectl k3s ` +
		`-- - -u x "$@" $9 ; & | (`)
	random := rand.New(rand.NewPCG(1, 2))
	jumble := func() (line []string) {
		for range 1 + random.IntN(6) {
			line = append(line, words[random.IntN(len(words))])
		}
		return line
	}
	for range 3000 {
		for _, line := range [][]string{jumble(), {"sh", "-c", strings.Join(jumble(), " ")}} {
			Expect(command.Main(line)).NotTo(BeEmpty(), "%q", line)
			Expect(command.ClientOf(line)).To(Or(BeNil(), HaveField("Command", Not(BeEmpty()))), "%q", line)
		}
	}
})

GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

# The linter caches findings by a file's content, but with the path where it first saw the file.
# With a cache that checkouts share, it looks for a nolint comment in another checkout, which may be gone.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/.lint-cache

# go-nvml's header warns of its own deprecated functions at every cold build.
export CGO_CFLAGS ?= -O2 -g -Wno-deprecated-declarations

COMMANDS := $(wildcard ./cmd/*gpusoak)
COMMIT := $(shell git describe --always --dirty --abbrev=12 --exclude '*' 2>/dev/null)
TAG := $(shell git describe --tags --dirty --match 'v[0-9]*' 2>/dev/null)
STAMP := $(addprefix -X github.com/gpusoak/gpusoak/cmd/internal/version.,tag=$(TAG) commit=$(COMMIT))
IMAGE ?= localhost/gpusoak:dev
IMAGE_FILE ?= bin/gpusoak-image.tar

# The packages whose specs have a word in them.
suites_with = $(sort $(dir $(shell grep -rl --include='*_test.go' --exclude-dir=testdata '$(1)' .)))
SUITES = $(call suites_with,RunSpecs)
SLOW = $(call suites_with,"slow")
# These run a soak, and are tested under the race detector.
RUN_SIDE = $(filter ./harness/internal/run/% ./workloads/,$(SUITES))

.PHONY: build demo test test-slow update lint soak bench dist image

build:
	go build -ldflags '$(STAMP)' -o bin/ $(COMMANDS)

demo: build
	bin/gpusoak demo

# The quick specs, which do not depend on the machine's speed. Vetting is left to lint.
test:
	@go test -vet=off $(filter-out $(RUN_SIDE),$(SUITES)) -ginkgo.label-filter '!slow'
	@go test -vet=off -race $(RUN_SIDE) -ginkgo.label-filter '!slow'

# The specs that need real time, containers, a browser or a cluster. The commands' suites each need the machine:
# a plain go test ./... runs them side by side, and can fail on two CPUs.
# GPUSOAK_SCREENSHOTS=DIR saves the reports' pictures. GOFLAGS=-race also builds the binary under test with
# the race detector, which can make a spec miss its load.
#
# No target fuzzes. To run FuzzText, or another Fuzz function in its package:
#   go test ./harness/internal/logs -run '^$' -fuzz FuzzText -fuzztime 1m -fuzzminimizetime 1x
test-slow:
	go test -vet=off -timeout 15m -p 1 -run '^Test' $(filter ./cmd/%,$(SLOW)) -ginkgo.label-filter slow
	go test -vet=off -timeout 15m -p 2 -run '^Test' $(filter-out ./cmd/%,$(SLOW)) -ginkgo.label-filter slow

# Rewrites the generated files and the golden results. Review the difference before you commit it.
update:
	UPDATE_GOLDEN=1 go test ./harness/internal/catalog -ginkgo.label-filter '!slow'
	UPDATE_GOLDEN=1 go test $(call suites_with,UPDATE_GOLDEN) -ginkgo.label-filter '!slow'

lint:
	go vet ./...
	$(GOLANGCI_LINT) run ./...
	.ci/api

# The built-in scenarios, on the simulator or with DRIVER=nvidia on your GPU for six times as long.
# LABEL=agent-leak picks one, and RUNTIME= is gpusoak's --runtime.
soak:
	go test -count=1 -timeout 0 -v ./scenarios/soak -ginkgo.v -ginkgo.timeout 2h -ginkgo.label-filter '$(LABEL)' \
		-driver $(or $(DRIVER),sim) -runtime $(or $(RUNTIME),auto)

# All of them take nearly two hours. BENCH=Watch picks by name.
bench:
	go test -p 1 -timeout 0 -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x ./...

# The archive has both programs, completions, the docs, third-party licences and the prebuilt libraries.
# Its version is that of the newest git tag.
dist:
	go build -trimpath -ldflags '-s $(STAMP)' -o bin/release/ $(COMMANDS)
	.ci/release archive bin/release bin

# For docker load or ctr images import. It needs no engine, and pulls nothing.
image:
	go build -ldflags '$(STAMP)' -o bin/ ./cmd/gpusoak
	.ci/release image bin $(IMAGE_FILE) $(IMAGE)

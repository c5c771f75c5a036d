GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

# go-nvml's header warns of its own deprecated functions at every cold build.
export CGO_CFLAGS ?= -O2 -g -Wno-deprecated-declarations

COMMANDS := $(wildcard ./cmd/*gpusoak)
COMMIT := $(shell git describe --always --dirty --abbrev=12 --exclude '*' 2>/dev/null)
TAG := $(shell git describe --tags --dirty --match 'v[0-9]*' 2>/dev/null)
STAMP := $(addprefix -X github.com/gpusoak/gpusoak/cmd/internal/version.,tag=$(TAG) commit=$(COMMIT))
IMAGE ?= localhost/gpusoak:dev
IMAGE_FILE ?= bin/gpusoak-image.tar

.PHONY: build demo test update lint soak bench dist image

build:
	go build -ldflags '$(STAMP)' -o bin/ $(COMMANDS)

demo: build
	bin/gpusoak demo

# Suites mostly wait, so one more runs than there are CPUs; the groups labelled
# alone then get the machine to themselves. Vetting is left to lint.
test:
	go test -vet=off -timeout 14m -p $$(($$(nproc) + 1)) ./... -ginkgo.label-filter '!alone'
	go test -vet=off -timeout 14m ./cmd/gpusoak -ginkgo.label-filter alone

# Rewrites the generated files and the golden results. Review the difference before you commit it.
update:
	UPDATE_GOLDEN=1 go test -count=1 ./harness/internal/catalog
	UPDATE_GOLDEN=1 go test -count=1 $$(git grep -l UPDATE_GOLDEN -- '*_test.go' | sed 's|^|./|; s|/[^/]*$$||' | sort -u) \
		-ginkgo.label-filter '!slow'

lint:
	go vet ./...
	$(GOLANGCI_LINT) run ./...

# The built-in scenarios, on the simulator or with DRIVER=nvidia. LABEL=agent-leak picks one.
soak:
	go test -count=1 -timeout 0 -v ./scenarios/soak -ginkgo.v -ginkgo.timeout 2h -ginkgo.label-filter '$(LABEL)' \
		-driver $(or $(DRIVER),sim) -runtime $(or $(RUNTIME),auto)

# All of them take an hour. BENCH=Watch picks by name.
bench:
	go test -p 1 -timeout 0 -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x ./...

dist:
	go build -trimpath -ldflags '-s $(STAMP)' -o bin/release/ $(COMMANDS)
	.ci/release archive bin/release bin

# For docker load or ctr images import. It needs no engine, and pulls nothing.
image:
	go build -ldflags '$(STAMP)' -o bin/ ./cmd/gpusoak
	.ci/release image bin $(IMAGE_FILE) $(IMAGE)

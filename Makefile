GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

# go-nvml's header warns of its own deprecated functions at every cold build.
export CGO_CFLAGS ?= -O2 -g -Wno-deprecated-declarations

.PHONY: build demo test lint soak bench

build:
	go build -o bin/gpusoak ./cmd/gpusoak

demo: build
	bin/gpusoak demo

test:
	go test -timeout 14m ./...

lint:
	go vet ./...
	go run $(GOLANGCI_LINT) run ./...

# The built-in scenarios, on the simulator or with DRIVER=nvidia. LABEL=agent-leak picks one.
soak:
	go test -count=1 -timeout 0 -v ./scenarios/soak -ginkgo.v -ginkgo.timeout 2h -ginkgo.label-filter '$(LABEL)' \
		-driver $(or $(DRIVER),sim) -runtime $(or $(RUNTIME),auto)

bench:
	go test -p 1 -timeout 0 -run '^$$' -bench . -benchtime 1x ./...

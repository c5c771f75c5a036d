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

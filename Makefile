VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
GOARCH  ?= $(shell go env GOARCH)
BIN     ?= bin
TOOLS   := $(CURDIR)/.build/tools

# Nothing of the build machine gets in, so that one commit always gives the same bytes.
BUILD := CGO_ENABLED=0 go build -trimpath -buildvcs=false \
	-ldflags '-s -w -buildid= -X github.com/hnsgate/hnsgate/internal/cli.version=$(VERSION)'

GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
ACTIONLINT    := github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
APIDIFF       := golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5

# The simulated node and containerd get namespaces of their own, which takes root.
ROOT := $(if $(filter 0,$(shell id -u)),,sudo env "PATH=$(PATH)")

.PHONY: build build-windows build-linux dist demo demo-windows deps test unit e2e lint api fuzz bench clean

build: build-windows build-linux

build-windows build-linux: build-%:
	GOOS=$* GOARCH=$(GOARCH) $(BUILD) -o $(BIN)/$*-$(GOARCH)/ ./plugins/...

dist:
	for arch in amd64 arm64; do $(MAKE) build GOARCH=$$arch BIN=.build/dist VERSION=$(VERSION) || exit; done
	go run ./tools/dist -version $(VERSION) -from .build/dist -to dist

demo:
	@go -C test run ./demo

demo-windows: deps
	@$(ROOT) go -C test run ./demo -windows

deps:
	@mkdir -p .build # before root can come to own it
	@$(ROOT) sh test/install-deps.sh

test: deps lint api unit e2e

unit:
	go test -race ./...

# One package at a time: the suites share their builds, and two cores.
e2e: deps
	$(ROOT) go -C test test -count=1 -p 1 -timeout 45m ./...

lint: $(TOOLS)/golangci-lint $(TOOLS)/actionlint
	for os in linux windows; do for module in . test; do \
		(cd $$module && GOOS=$$os go vet ./... && GOOS=$$os $(TOOLS)/golangci-lint run) || exit; \
	done; done
	$(TOOLS)/actionlint .github/workflows/*.yaml

# test/api holds the exported names of the released commit, 34f70b7. apidiff exits with 0 whatever it finds.
api: $(TOOLS)/apidiff
	for os in linux windows darwin; do for export in test/api/*.export; do \
		broken=$$(GOOS=$$os $(TOOLS)/apidiff -incompatible $$export ./pkg/$$(basename $$export .export)) && \
		test -z "$$broken" || { echo "$$export, $$os: $$broken"; exit 1; }; \
	done; GOOS=$$os go build ./pkg/... || exit; done

$(TOOLS)/apidiff: Makefile
	GOBIN=$(TOOLS) go install $(APIDIFF)

$(TOOLS)/golangci-lint: Makefile
	GOBIN=$(TOOLS) go install $(GOLANGCI_LINT)

$(TOOLS)/actionlint: Makefile
	GOBIN=$(TOOLS) go install $(ACTIONLINT)

FUZZTIME ?= 2m
fuzz:
	go test -run '^$$' -fuzz FuzzParse -fuzztime $(FUZZTIME) ./pkg/subnetenv
	go test -run '^$$' -fuzz FuzzParse -fuzztime $(FUZZTIME) ./internal/config
	go test -run '^$$' -fuzz FuzzFollow -fuzztime $(FUZZTIME) ./internal/config

bench: deps
	$(ROOT) go -C test run ./bench
	go -C test test -count=1 -run TestReplay -v ./replay

clean:
	$(ROOT) rm -rf bin dist .build

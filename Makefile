VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
GOARCH  ?= $(shell go env GOARCH)
BIN     ?= bin
DIST    ?= dist
IMAGE   ?= hnsgate:$(VERSION)
TOOLS   := $(CURDIR)/.build/tools
KUBERNETES := $(CURDIR)/.build/kubernetes

# Nothing of the build machine gets in, so that one commit always gives the same bytes.
BUILD := CGO_ENABLED=0 go build -trimpath -buildvcs=false \
	-ldflags '-s -w -buildid= -X github.com/hnsgate/hnsgate/internal/ops/cli.version=$(VERSION)'

GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
ACTIONLINT    := github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
APIDIFF       := golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5
CONTAINERD    := $(addprefix github.com/containerd/containerd/v2/cmd/,containerd@v2.4.2 containerd-shim-runc-v2@v2.4.2)
CYCLONEDX     := github.com/CycloneDX/cyclonedx-gomod/cmd/cyclonedx-gomod@v1.10.0
CRICTL        := sigs.k8s.io/cri-tools/cmd/crictl@v1.37.0

# The simulated node and containerd get namespaces of their own, which takes root.
ROOT := $(if $(filter 0,$(shell id -u)),,sudo env "PATH=$(PATH)")

.PHONY: build build-windows build-linux dist image manifest contract demo demo-windows deps test waiting computing unit e2e cluster lint api fuzz bench clean crictl-windows

build: build-windows build-linux

build-windows build-linux: build-%:
	GOOS=$* GOARCH=$(GOARCH) $(BUILD) -o $(BIN)/$*-$(GOARCH)/ ./plugins/...

dist: $(TOOLS)/cyclonedx-gomod
	for arch in amd64 arm64; do $(MAKE) build GOARCH=$$arch BIN=.build/dist VERSION=$(VERSION) || exit; done
	$(if $(BASE),$(MAKE) image GOARCH=amd64 BIN=.build/dist VERSION=$(VERSION),@echo 'The image was left out: it needs BASE.')
	GOARCH= go run ./tools/dist -version $(VERSION) -image '$(IMAGE)' -from .build/dist -to $(DIST) -cyclonedx $<

# An SBOM has the checksum of the tool that made it, so that is built reproducibly too.
$(TOOLS)/cyclonedx-gomod: Makefile
	GOARCH= CGO_ENABLED=0 GOBIN=$(TOOLS) go install -trimpath $(CYCLONEDX)

image: build-windows
	GOARCH= go -C tools/image build -o $(TOOLS)/image .
	$(TOOLS)/image -base '$(BASE)' -from $(BIN)/windows-$(GOARCH) -arch $(GOARCH) -tag '$(IMAGE)' -to $(DIST)/hnsgate-$(VERSION)-image.tar

manifest: $(KUBERNETES)/bin/helm
	{ echo '# Made by "make manifest" from deploy/chart, with its default values. See docs/fleet.md.'; \
		$(KUBERNETES)/bin/helm template hnsgate deploy/chart --namespace kube-system; } >deploy/daemonset.yaml

contract:
	GOOS=windows GOARCH=amd64 CGO_ENABLED=0 go -C test test -c -trimpath -o $(abspath $(BIN))/hnsgate-contract.exe ./contract

demo:
	@go -C test run ./demo

demo-windows: deps
	@$(ROOT) go -C test run ./demo -windows

deps:
	@mkdir -p .build # before root can come to own it
	@$(ROOT) sh test/install-deps.sh

# The suites that mostly wait run beside those that mostly compute. The Windows suite then gets both cores.
test: deps
	$(MAKE) --jobs=2 --output-sync=target waiting computing
	$(MAKE) e2e SUITES=./windows

waiting: cluster
	$(MAKE) e2e SUITES='./linux ./docs ./isolate'

computing:
	$(MAKE) --jobs=1 lint api unit e2e SUITES=./replay

unit:
	go test -race ./...

SUITES ?= $$(go -C test list ./... | grep -v /cluster)
e2e: deps
	$(ROOT) go -C test test -count=1 -p 1 -parallel 4 -timeout 45m $(SUITES)

ifneq ($(shell command -v micromamba),)
cluster: deps $(KUBERNETES)/bin/helm $(TOOLS)/containerd $(TOOLS)/crictl $(TOOLS)/promtool
	$(ROOT) go -C test test -count=1 -timeout 20m ./cluster
else
cluster:
	@echo 'The cluster suite was left out: it needs micromamba on the PATH, to install Kubernetes from conda-forge.'
	@test -z "$$CI"
endif

$(KUBERNETES)/bin/helm:
	micromamba create --quiet --yes --prefix $(KUBERNETES) --override-channels --channel conda-forge \
		kubernetes-server=1.34 kubernetes-client=1.34 kubernetes-helm=4.2 etcd=3.4

$(TOOLS)/containerd: Makefile
	CGO_ENABLED=0 GOBIN=$(TOOLS) go install -tags no_btrfs,no_devmapper,no_zfs $(CONTAINERD)

$(TOOLS)/crictl: Makefile
	CGO_ENABLED=0 GOBIN=$(TOOLS) go install $(CRICTL)

# The package is only unpacked: installing it would start a server.
$(TOOLS)/promtool:
	mkdir -p $(TOOLS) && $(ROOT) apt-get update -qq
	cd $(TOOLS) && apt-get download -qq prometheus && \
		dpkg-deb --fsys-tarfile prometheus_*.deb | tar -xm --strip-components=3 ./usr/bin/promtool && rm prometheus_*.deb

# go install puts a program for another system only below GOPATH.
crictl-windows: $(TOOLS)/bin/windows_amd64/crictl.exe
$(TOOLS)/bin/windows_amd64/crictl.exe: Makefile
	GOMODCACHE=$$(go env GOMODCACHE) GOPATH=$(TOOLS) GOBIN= GOOS=windows GOARCH=amd64 CGO_ENABLED=0 go install -ldflags='-s -w' $(CRICTL)

lint: $(TOOLS)/golangci-lint $(TOOLS)/actionlint
	for os in linux windows; do for module in . test tools/image; do \
		(cd $$module && GOOS=$$os go vet ./... && GOOS=$$os $(TOOLS)/golangci-lint run) || exit; \
	done; done
	$(TOOLS)/actionlint .github/workflows/*.yaml

# test/api has the exported names of the released commit. One may go only if the changelog names it.
api: $(TOOLS)/apidiff
	for os in linux windows darwin; do GOOS=$$os go build ./pkg/... || exit; for export in test/api/*/*.export; do \
		broken=$$(GOOS=$$os $(TOOLS)/apidiff -incompatible $$export ./pkg/$$(basename $$export .export)) || exit; \
		for name in $$(echo "$$broken" | sed -n 's/^- \([^:]*\):.*/\1/p'); do \
			grep -qF "\`$$name\`" CHANGELOG.md || { echo "$$export, $$os: $$name has changed"; exit 1; }; \
		done; \
	done; done

$(TOOLS)/apidiff: Makefile
	GOBIN=$(TOOLS) go install $(APIDIFF)

$(TOOLS)/golangci-lint: Makefile
	GOBIN=$(TOOLS) go install $(GOLANGCI_LINT)

$(TOOLS)/actionlint: Makefile
	GOBIN=$(TOOLS) go install $(ACTIONLINT)

FUZZTIME ?= 2m
fuzz:
	go test -run '^$$' -fuzz FuzzParse -fuzztime $(FUZZTIME) ./pkg/subnetenv
	go test -run '^$$' -fuzz FuzzParse -fuzztime $(FUZZTIME) ./internal/netconf
	go test -run '^$$' -fuzz FuzzFollow -fuzztime $(FUZZTIME) ./internal/netconf
	go test -run '^$$' -fuzz FuzzRead -fuzztime $(FUZZTIME) ./internal/ops/doctor/saved

bench: deps
	$(ROOT) go -C test run ./bench
	go -C test test -count=1 -timeout 2h -run TestReplay -v ./replay -boots 2400
	go -C test test -count=1 -timeout 2h -run 'TestNeverWorse|TestNoWorkingPod|TestTheReport' -v ./replay -boots 600 -histories 200

clean:
	$(ROOT) rm -rf bin dist .build

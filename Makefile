# Go and make are all that these targets need. Pinned tools are built on first use.
TOOL = go -C test run ./cmd/tool
CHART = deploy/helm/spread-exporter

PODS ?= 15000

# How many end-to-end packages run at once. They mostly wait, so two cores carry three.
SIDE_BY_SIDE ?= 3

# For dist and image. An empty VERSION means the chart's appVersion.
VERSION ?=
DIST ?= dist
PLATFORMS ?= linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64
RELEASE = go -C test run ./cmd/release -version '$(VERSION)' -out '$(DIST)' -platforms '$(PLATFORMS)'

RENDER = "$$($(TOOL) helm)" template spread-exporter $(CHART) --namespace spread-exporter
RENDER_SERVICEMONITOR = $(RENDER) --set serviceMonitor.enabled=true --show-only templates/servicemonitor.yaml

.DEFAULT_GOAL := help
.PHONY: help build demo test race e2e upgrades fixes karpenter lab bench record example lint generate verify dist image

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build the exporter and the kubectl plugin into bin/
	go build -o bin/ ./cmd/spread-exporter ./cmd/kubectl-spread

demo: ## Replay a zone incident, with no cluster
	go run ./cmd/spread-exporter --demo

# Go would cache a pass of the quick tests across changes to what they read, which is outside their module.
test: ## Run the tests that need no cluster
	@$(TOOL) promtool >/dev/null
	go test -vet=off ./...
	go -C test test -vet=off -count=1 ./quick/...

# A race ends the program at once, so that a test that expects a failure cannot take it for one.
race: ## Run the plugin's and the drill's tests under the race detector
	CGO_ENABLED=1 GORACE='halt_on_error=1 atexit_sleep_ms=0' go test -race -vet=off ./cmd/kubectl-spread ./internal/drill

# Everything is built first, so that no test waits for a compiler while its cluster runs.
e2e: build ## Run the tests against a real control plane, Prometheus, Helm and a browser
	@$(TOOL) etcd kube-apiserver kube-scheduler kube-controller-manager kubectl kwok descheduler karpenter \
		prometheus promtool alertmanager amtool helm victoria-metrics vmalert vmalert-tool >/dev/null
	CGO_ENABLED=1 go build -race -o bin/race/ ./cmd/spread-exporter ./cmd/kubectl-spread
	go -C test test -vet=off -count=1 -p $(SIDE_BY_SIDE) -timeout 40m ./oracle/... ./e2e/...

upgrades: ## Hold whatif --upgrade against 40 seeded upgrades on a real control plane; SEED=100 starts elsewhere
	go -C test test -vet=off -count=1 -v -timeout 20m ./e2e/forecast -run Upgrade -upgrades 40 -seed $(or $(SEED),0)

fixes: ## Patch 24 seeded clusters as fix says, on a real control plane, and lose a zone; SEED=100 starts elsewhere
	go -C test test -vet=off -count=1 -v -timeout 20m ./e2e/forecast -run Fixed -fix-cells 24 -seed $(or $(SEED),0)

karpenter: ## Take a zone from 40 seeded clusters under the real Karpenter; SEED=40 runs the next
	go -C test test -vet=off -count=1 -v -timeout 30m ./e2e/autoscaler -cells 40 -seed $(or $(SEED),0)

lab: ## Leave a cluster running on loopback until Ctrl-C
	go -C test run ./cmd/lab

bench: ## Measure the exporter beside kube-state-metrics, and the forecast; PODS=15000,150000 sets the sizes
	go -C test run ./cmd/bench -pods '$(PODS)'
	go test ./collector ./internal/view/web -run '^$$' -bench . -benchtime 20x
	go test ./internal/source/live -run '^$$' -bench .
	go test ./internal/forecast -run '^$$' -bench . -benchtime 5s -count 3
	go -C test run ./cmd/benchscheduler
	go test ./internal/fix/survival -run '^$$' -bench . -benchtime 1x
	go test ./internal/view/plan -run '^$$' -bench . -benchtime 2x

record: ## Record the incident that the demo replays
	go -C test run ./cmd/record

example: ## Save the lab's dump in examples/ again
	go -C test run ./cmd/example

lint: ## Run golangci-lint and go vet on all code
	lint=$$($(TOOL) golangci-lint) && "$$lint" run --timeout 0 ./... && cd test && "$$lint" run --timeout 0 ./...
	go vet ./...
	go -C test vet ./...

generate: ## Write the generated files
	go run ./cmd/generate
	$(RENDER) >deploy/manifests/spread-exporter.yaml
	$(RENDER_SERVICEMONITOR) >deploy/manifests/servicemonitor.yaml

verify: ## Fail if a generated file is stale
	go run ./cmd/generate --check
	$(RENDER) | diff -u deploy/manifests/spread-exporter.yaml -
	$(RENDER_SERVICEMONITOR) | diff -u deploy/manifests/servicemonitor.yaml -

dist: ## Write release archives, the chart, a krew manifest for DOWNLOAD_URL and checksums into dist/
	$(RELEASE) archives

image: ## Write an OCI image into dist/, with no container engine
	$(RELEASE) image

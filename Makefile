# Go and make are all that these targets need. Pinned tools are built on first use.
TOOL = cd test && go run ./cmd/tool

.DEFAULT_GOAL := help
.PHONY: help build demo test e2e lab lint generate verify

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build the exporter and the kubectl plugin into bin/
	go build -o bin/ ./cmd/spread-exporter ./cmd/kubectl-spread

demo: ## Replay a zone incident, with no cluster
	go run ./cmd/spread-exporter --demo

test: ## Run the tests that need no cluster
	@$(TOOL) promtool >/dev/null
	go test ./...
	cd test && go test ./quick/...

e2e: ## Run the tests against a real control plane, Prometheus, Helm and a browser
	@$(TOOL) etcd kube-apiserver kube-scheduler kube-controller-manager kubectl kwok descheduler \
		prometheus promtool alertmanager amtool helm >/dev/null
	cd test && go test -count=1 -p 1 -timeout 40m ./oracle/... ./e2e/...

lab: ## Leave a cluster running on loopback until Ctrl-C
	cd test && go run ./cmd/lab

lint: ## Run golangci-lint and go vet on all code
	lint=$$($(TOOL) golangci-lint) && "$$lint" run ./... && cd test && "$$lint" run ./...
	go vet ./...
	cd test && go vet ./...

generate: ## Write the generated files
	go run ./cmd/generate

verify: ## Fail if a generated file is stale
	go run ./cmd/generate --check

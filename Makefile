# Go, make and git are all that these targets need, but for the servers that the
# tests run: `make test-needs` says which are missing. `make help` lists the targets.

MODULE   := github.com/flotilla-sh/flotilla
PROGRAMS := ./cli/cmd/flotilla ./server/cmd/flotilla-server ./agent/cmd/flotilla-agent

PREFIX ?= /usr/local
PKGS   ?= ./... ./e2e/...

# Empty until there is a tag, so that a commit alone relinks nothing.
VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null)
STAMP    = $(if $(VERSION),-X $(MODULE)/internal/version.stamp=$(VERSION))

# Every build is static and holds no paths, as a release does. With one set of
# settings, tools, linter, tests and archives share Go's build cache.
export CGO_ENABLED := 0
export GOFLAGS     := $(sort -trimpath $(shell go env GOFLAGS))

.DEFAULT_GOAL := build
include tools/dist.mk tools/tools.mk tools/objects.mk

# Tells internal/testbed where the tools are, and that bin/ is fresh.
TESTBED = TESTBED_TOOLS="$(TOOLS)" TESTBED_BIN="$(CURDIR)/bin"

.PHONY: build install generate reference check-generated fmt lint lint-go lint-proto lint-breaking lint-modules align
.PHONY: test differential demo demo-stop bench bench-fleet chaos chaos-replicas chaos-sabotage tools clean help

build: ## Build the three programs into bin/
	go build -ldflags '-s -w $(STAMP)' -o bin/ $(PROGRAMS)

install: build ## Install them into PREFIX/bin
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 0755 $(addprefix bin/,$(notdir $(PROGRAMS))) "$(DESTDIR)$(PREFIX)/bin"

BUF_GENERATE = PATH="$(dir $(PROTOC_GEN_GO)):$(dir $(PROTOC_GEN_GO_GRPC)):$$PATH" $(BUF) generate

generate: $(BUF_TOOL) $(PROTOC_GEN_GO) $(PROTOC_GEN_GO_GRPC) ## Regenerate pkg/gen from proto/, and then the reference
	$(BUF_GENERATE)
	@$(MAKE) --no-print-directory reference

# e2e/ship checks that it is current.
reference: build ## Write docs/reference.md from the programs' help
	tools/reference.sh bin > bin/reference.md && mv bin/reference.md docs/

check-generated: $(BUF_TOOL) $(PROTOC_GEN_GO) $(PROTOC_GEN_GO_GRPC) ## Fail if pkg/gen is not current
	@out=$$(mktemp -d) && trap 'rm -rf "$$out"' EXIT && $(BUF_GENERATE) --output "$$out" && \
		{ diff -ru pkg/gen "$$out/pkg/gen" || { echo 'pkg/gen is out of date: run make generate' >&2; exit 1; }; }

fmt: $(GOLANGCI_LINT_TOOL) ## Format Go code and its imports
	$(GOLANGCI_LINT) fmt $(PKGS)

lint: lint-modules lint-proto lint-go ## Run every static check

lint-go: $(GOLANGCI_LINT_TOOL) ## Lint Go code, tests and formatting (PKGS=./pkg/...)
	$(GOLANGCI_LINT) run --allow-serial-runners $(PKGS)

lint-proto: $(BUF_TOOL) ## Lint proto/
	$(BUF) lint

lint-breaking: $(BUF_TOOL) ## Compare proto/ with the last release, if there is one
	@if tag=$$(git describe --tags --abbrev=0 --match 'v*' 2>/dev/null); then \
		$(BUF) breaking --against "$$(git rev-parse --git-common-dir)#format=git,tag=$$tag"; \
	else echo 'No release to compare proto/ with.'; fi

lint-modules: ## Check that tools/kube and the product use the same libraries
	@tools/align.sh check

align: ## Bring them to the same versions again
	tools/align.sh fix

# The linter runs vet; here it would only analyse every dependency a second time.
# Results aren't cached, as Go can't see that the programs under test changed.
test: $(OBJECT_TOOLS) build $(WORKLOAD_TOOLS) $(HELM) ## Run unit, conformance and end-to-end tests (PKGS=, TESTFLAGS=)
	$(TESTBED) go test -vet=off -count=1 -timeout 20m $(TESTFLAGS) $(PKGS)

differential: build $(WORKLOAD_TOOLS) $(HELM) ## Compare Flotilla with Helm on a folder of charts (CHARTS=, VIA=grpc|nats|local)
	DIFFERENTIAL_CHARTS="$(abspath $(CHARTS))" DIFFERENTIAL_VIA=$(VIA) $(TESTBED) \
		go test -vet=off -count=1 -timeout 0 -v -run TestCharts $(TESTFLAGS) ./e2e/differential

# The commands that drive the programs. In e2e/, they are left out of `go install`.
DRIVERS := $(addprefix dev-,bench chaos demo scale)
.PHONY: $(DRIVERS)
$(DRIVERS): dev-%:
	@go build -ldflags '-s -w' -o bin/dev/ ./e2e/cmd/$*

demo: build $(WORKLOAD_TOOLS) dev-demo ## Release, plan, canary and undo on three local control planes (KEEP=1 leaves them up)
	@$(TESTBED) bin/dev/demo $(if $(filter-out 0,$(KEEP)),keep,run)

demo-stop: dev-demo ## Stop and remove what `make demo KEEP=1` left up
	@bin/dev/demo stop

bench: build $(API_TOOLS) $(HELM) dev-bench ## Time the CLI beside Helm (ONLY=loopback,delayed,clusters,many,idle,size, CHART="PATH …", RUNS=, VIA=)
	@$(TESTBED) bin/dev/bench $(addprefix -only=,$(ONLY)) $(addprefix -chart=,$(CHART)) $(addprefix -set=,$(SET)) $(addprefix -via=,$(VIA)) \
		$(addprefix -runs=,$(RUNS)) $(addprefix -helm-runs=,$(HELM_RUNS)) $(addprefix -helmfile=,$(HELMFILE)) $(BENCHFLAGS)

bench-fleet: build dev-scale ## Time one server with simulated agents (AGENTS=1000, RELEASES=50, STORES=sqlite,postgres)
	@$(TESTBED) bin/dev/scale $(addprefix -agents=,$(AGENTS)) $(addprefix -releases=,$(RELEASES)) $(addprefix -stores=,$(STORES)) $(BENCHFLAGS)

chaos: build $(API_TOOLS) dev-chaos ## Run the whole fault suite (SEED=, ROUND=, FAULTS=regexp, LANES=)
	@$(TESTBED) bin/dev/chaos $(addprefix -seed=,$(SEED)) $(addprefix -round=,$(ROUND)) $(addprefix -lanes=,$(LANES)) -faults='$(FAULTS)'

chaos-replicas: build $(API_TOOLS) dev-chaos ## Strike three replicas, NATS and PostgreSQL under rollouts (SEED=, ROUND=, ROUNDS=)
	@$(TESTBED) bin/dev/chaos -replicas=$(or $(ROUNDS),24) $(addprefix -seed=,$(SEED)) $(addprefix -round=,$(ROUND))

chaos-sabotage: build $(API_TOOLS) dev-chaos ## Show that the suite fails if the fence or the journal is broken
	@$(TESTBED) tools/sabotage.sh

tools: $(OBJECT_TOOLS) $(WORKLOAD_TOOLS) $(HELM) ## Build what the tests run, so that plain `go test` works

clean: ## Remove build output; the tool cache stays
	rm -rf bin dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile tools/dist.mk

# Pinned tools, built on first use into a cache that all of a user's checkouts
# share. A tool lives at $(TOOLS)/NAME-VERSION/NAME, so changing a pin rebuilds
# it. internal/testbed relies on that layout.

TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/flotilla/tools

# $(call required,GO.MOD,MODULE) is the version of MODULE that GO.MOD requires.
required = $(shell awk '$$1 == "$(2)" && $$2 != "=>" { print $$2 }' $(1))
cached   = $(TOOLS)/$(1)-$(2)/$(1)

BUF_VERSION                := v1.66.0
GOLANGCI_LINT_VERSION      := v2.12.2
PROTOC_GEN_GO_GRPC_VERSION := v1.6.2
PROTOC_GEN_GO_VERSION      := $(call required,go.mod,google.golang.org/protobuf)
ETCD_VERSION               := $(call required,tools/kube/go.mod,go.etcd.io/etcd/server/v3)
HELM_VERSION               := $(call required,tools/kube/go.mod,helm.sh/helm/v4)
KUBE_VERSION               := $(call required,tools/kube/go.mod,k8s.io/kubernetes)
KWOK_VERSION               := $(call required,tools/kube/go.mod,sigs.k8s.io/kwok)

PINNED_BUF           := $(call cached,buf,$(BUF_VERSION))
PINNED_GOLANGCI_LINT := $(call cached,golangci-lint,$(GOLANGCI_LINT_VERSION))
PROTOC_GEN_GO        := $(call cached,protoc-gen-go,$(PROTOC_GEN_GO_VERSION))
PROTOC_GEN_GO_GRPC   := $(call cached,protoc-gen-go-grpc,$(PROTOC_GEN_GO_GRPC_VERSION))
ETCD                 := $(call cached,etcd,$(ETCD_VERSION))
HELM                 := $(call cached,helm,$(HELM_VERSION))
KWOK                 := $(call cached,kwok,$(KWOK_VERSION))
KUBE_APISERVER       := $(call cached,kube-apiserver,$(KUBE_VERSION))
KUBE_CONTROLLERS     := $(foreach name,kube-controller-manager kube-scheduler,$(call cached,$(name),$(KUBE_VERSION)))

API_TOOLS      := $(ETCD) $(KUBE_APISERVER)
WORKLOAD_TOOLS := $(API_TOOLS) $(KUBE_CONTROLLERS) $(KWOK)

# Set BUF or GOLANGCI_LINT to use a copy of your own; then none is built.
BUF                ?= $(PINNED_BUF)
GOLANGCI_LINT      ?= $(PINNED_GOLANGCI_LINT)
BUF_TOOL           := $(filter $(PINNED_BUF),$(BUF))
GOLANGCI_LINT_TOOL := $(filter $(PINNED_GOLANGCI_LINT),$(GOLANGCI_LINT))

# Charts compare the API server's version, which only the linker can set.
kube_parts   := $(subst ., ,$(KUBE_VERSION:v%=%))
KUBE_LDFLAGS := $(foreach pkg,k8s.io/component-base/version k8s.io/client-go/pkg/version,\
	-X $(pkg).gitVersion=$(KUBE_VERSION) -X $(pkg).gitMajor=$(word 1,$(kube_parts)) -X $(pkg).gitMinor=$(word 2,$(kube_parts)))

# $(call publish,COMMAND) runs a COMMAND that builds $$tmp/NAME, and renames the
# result into place: another make sees the whole tool or none. No flag here may
# change how packages compile, or the Go build cache is no longer shared with
# the product.
define publish
@echo "Building $(notdir $(@D)), once, into $(TOOLS)"
@mkdir -p "$(@D)" && tmp=$$(mktemp -d "$(@D)/build.XXXXXX") && trap 'rm -rf "$$tmp"' EXIT && \
	GOWORK=off $(1) && mv -f "$$tmp/$(@F)" "$@"
endef
from_kube   = $(call publish,go -C tools/kube build -ldflags '-s -w $(2)' -o "$$tmp/$(@F)" $(1))
from_module = $(call publish,GOBIN="$$tmp" go install -ldflags '-s -w' $(1))

$(KUBE_APISERVER):
	@echo "Kubernetes is compiled from source on first use: about ten minutes on two cores."
	$(call from_kube,k8s.io/kubernetes/cmd/$(@F),$(KUBE_LDFLAGS))
$(KUBE_CONTROLLERS):
	$(call from_kube,k8s.io/kubernetes/cmd/$(@F),$(KUBE_LDFLAGS))
$(ETCD):
	$(call from_kube,go.etcd.io/etcd/server/v3)
$(KWOK):
	$(call from_kube,sigs.k8s.io/kwok/cmd/kwok)
$(HELM):
	$(call from_kube,helm.sh/helm/v4/cmd/helm,-X helm.sh/helm/v4/internal/version.version=$(HELM_VERSION))
$(PINNED_BUF):
	$(call from_module,github.com/bufbuild/buf/cmd/buf@$(BUF_VERSION))
$(PINNED_GOLANGCI_LINT):
	$(call from_module,github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION))
$(PROTOC_GEN_GO):
	$(call from_module,google.golang.org/protobuf/cmd/protoc-gen-go@$(PROTOC_GEN_GO_VERSION))
$(PROTOC_GEN_GO_GRPC):
	$(call from_module,google.golang.org/grpc/cmd/protoc-gen-go-grpc@$(PROTOC_GEN_GO_GRPC_VERSION))

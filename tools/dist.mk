# What a release is made of. Nothing of the machine or the moment goes in, so a
# commit and a version of Go always give the same archives and images.

DIST      ?= dist
REGISTRY  ?= localhost
SUPPORTED := $(foreach os,linux darwin windows,$(os)-amd64 $(os)-arm64)
PLATFORMS ?= $(SUPPORTED)
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || echo 0)

# For any processor, whatever the user's Go is set to.
PORTABLE := CGO_ENABLED=0 GOAMD64=v1 GOARM64=v8.0

comma   := ,
chosen  := $(subst /,-,$(subst $(comma), ,$(PLATFORMS)))
unknown := $(filter-out $(SUPPORTED),$(chosen))
PACK     = go run -ldflags '$(STAMP)' ./e2e/cmd/pack

.PHONY: dist images $(SUPPORTED:%=compile-%)

$(SUPPORTED:%=compile-%): compile-%:
	$(PORTABLE) GOWORK=off GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) go build -buildvcs=false \
		-ldflags '-s -w $(STAMP)' -o '$(DIST)/$*/' $(if $(filter windows-%,$*),$(filter ./cli/%,$(PROGRAMS)),$(PROGRAMS))

dist: $(if $(unknown),,$(chosen:%=compile-%)) ## Build the archives and their checksums into dist/ (PLATFORMS="linux-amd64 …", VERSION=)
	$(if $(or $(unknown),$(if $(strip $(chosen)),,none)),$(error PLATFORMS is "$(PLATFORMS)": choose among $(SUPPORTED)))
	$(PACK) archives --dist '$(DIST)' --epoch $(SOURCE_DATE_EPOCH) $(chosen)

images: compile-linux-amd64 compile-linux-arm64 ## Build amd64 and arm64 images of server and agent into dist/images (REGISTRY=, PUSH=1)
	$(PACK) images --dist '$(DIST)' --epoch $(SOURCE_DATE_EPOCH) --registry '$(REGISTRY)' \
		--revision '$(shell git rev-parse HEAD 2>/dev/null)' $(if $(filter-out 0,$(PUSH)),--push)

# The object stores and the database that the tests run. Swift's is a Go library,
# and needs no rule.

SEAWEEDFS_VERSION       := 4.18
FAKE_GCS_SERVER_VERSION := v1.56.1
AZURITE_VERSION         := 3.35.0

PINNED_WEED     := $(call cached,weed,$(SEAWEEDFS_VERSION))
FAKE_GCS_SERVER := $(call cached,fake-gcs-server,$(FAKE_GCS_SERVER_VERSION))
AZURITE         := $(call cached,azurite-blob,$(AZURITE_VERSION))
# None is fetched if WEED names a weed, or PATH has one.
WEED_TOOL       := $(if $(or $(WEED),$(shell command -v weed)),,$(PINNED_WEED))
OBJECT_TOOLS    := test-needs $(WEED_TOOL) $(FAKE_GCS_SERVER) $(AZURITE)

# Says all that is missing at once, and before anything is compiled.
.PHONY: test-needs
test-needs:
	@WEED="$(WEED)" tools/needs.sh $(wildcard $(PINNED_WEED)) >&2

# SeaweedFS takes minutes to compile, and its program needs no libraries.
$(PINNED_WEED): | test-needs
	$(call publish,micromamba create --quiet --yes --prefix "$$tmp/env" --channel conda-forge seaweedfs==$(SEAWEEDFS_VERSION) && cp "$$tmp/env/bin/weed" "$$tmp/")
$(FAKE_GCS_SERVER):
	$(call from_module,github.com/fsouza/fake-gcs-server@$(FAKE_GCS_SERVER_VERSION))
# The date pins Azurite's dependencies, as a lock file would.
$(AZURITE): | test-needs
	$(call publish,npm install --prefix "$(@D)" --before 2026-12-01 --no-save --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel error \
		azurite@$(AZURITE_VERSION) && ln -s node_modules/.bin/azurite-blob "$$tmp/$(@F)")

# The object stores that the tests run. Swift's is a Go library, and needs no rule.

SEAWEEDFS_VERSION       := 4.18
FAKE_GCS_SERVER_VERSION := v1.56.1
AZURITE_VERSION         := 3.35.0

WEED            := $(call cached,weed,$(SEAWEEDFS_VERSION))
FAKE_GCS_SERVER := $(call cached,fake-gcs-server,$(FAKE_GCS_SERVER_VERSION))
AZURITE         := $(call cached,azurite-blob,$(AZURITE_VERSION))
OBJECT_TOOLS    := $(WEED) $(FAKE_GCS_SERVER) $(AZURITE)

# $(call need,PROGRAM,ADVICE) stops with the advice unless PROGRAM is on PATH.
need = @command -v $(1) >/dev/null || { echo '$(2)' >&2; exit 1; }

# SeaweedFS takes minutes to compile, and its program needs no libraries.
$(WEED):
	$(call need,micromamba,The S3 tests need SeaweedFS $(SEAWEEDFS_VERSION): install micromamba and make fetches it; or copy its weed to $@)
	$(call publish,micromamba create --quiet --yes --prefix "$$tmp/env" --channel conda-forge seaweedfs==$(SEAWEEDFS_VERSION) && cp "$$tmp/env/bin/weed" "$$tmp/")
$(FAKE_GCS_SERVER):
	$(call from_module,github.com/fsouza/fake-gcs-server@$(FAKE_GCS_SERVER_VERSION))
# The date pins Azurite's dependencies, as a lock file would.
$(AZURITE):
	$(call need,npm,The Azure tests need Azurite: install Node.js 20 or later with npm and make fetches it.)
	$(call publish,npm install --prefix "$(@D)" --before 2026-12-01 --no-save --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel error \
		azurite@$(AZURITE_VERSION) && ln -s node_modules/.bin/azurite-blob "$$tmp/$(@F)")

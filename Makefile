GO ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
LINTER = github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
PACKAGES ?= ./...
KERNEL_USERS = $(shell $(GO) list -f '{{.ImportPath}} {{join .Deps " "}} ' ./... \
	| grep 'robustmdp/internal/kernel ' | cut -d ' ' -f 1)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

HIGHS_VERSION ?= 1.15.1
HIGHS_FILE = .deps/lib/$(if $(filter Darwin,$(shell uname -s)),libhighs.1.dylib,libhighs.so.1)
INSTALLER = $(shell command -v micromamba || command -v mamba || command -v conda)

# Where `make bench` looks for its peers. Any that is absent is left out.
BASELINE ?= ../shared/bench/baseline
QUANTECON ?= ../shared/bench/peer_quantecon.py
CITY ?= ../shared/bench/city.py
SPECS ?= ../shared/bench/region.yaml
EARLIER ?=
DATA ?= ../shared/data
PYTHON ?= python3

.PHONY: build generate test race portable lint highs bench dist slurm clean

build:
	CGO_ENABLED=0 $(GO) build -ldflags "-X main.version=$(VERSION)" -o bin/ ./cmd/robustmdp

# Rewrites the assembly kernels.
generate:
	$(GO) generate ./internal/kernel

# Tests run from their own folders, so they are told where .deps is. Those that
# lack something add their names to the file in ROBUSTMDP_SKIPPED.
test:
	@[ -n "$$ROBUSTMDP_HIGHS" ] || $(MAKE) --no-print-directory highs || echo "Testing without .deps."
	@[ -n "$$ROBUSTMDP_HIGHS" ] || [ ! -e $(HIGHS_FILE) ] || export ROBUSTMDP_HIGHS="$$PWD/$(HIGHS_FILE)"; \
	export ROBUSTMDP_SKIPPED="$$(mktemp)"; \
	$(GO) test $(TEST_FLAGS) $(PACKAGES); status=$$?; \
	if [ -s "$$ROBUSTMDP_SKIPPED" ]; then \
		printf '\n*** SKIPPED, in whole or in part (see docs/install.md): ***\n'; sort -u "$$ROBUSTMDP_SKIPPED"; \
	fi; \
	rm -f "$$ROBUSTMDP_SKIPPED"; exit $$status

race:
	$(MAKE) --no-print-directory test TEST_FLAGS="-race -short"

# Tests the packages that depend on the kernels with their portable twins.
portable:
	GODEBUG=cpu.avx2=off $(MAKE) --no-print-directory test TEST_FLAGS="-short -count=1" PACKAGES="$(KERNEL_USERS)"

lint:
	for module in . internal/kernel/generate; do \
		(cd $$module && $(GO) vet ./... && $(GO) run $(LINTER) run ./...) || exit; \
	done

highs: $(HIGHS_FILE)

$(HIGHS_FILE):
	@[ -n "$(INSTALLER)" ] || { echo "HiGHS comes from conda-forge: install micromamba, mamba or conda first." >&2; exit 1; }
	"$(INSTALLER)" create --yes --quiet --prefix "$$PWD/.deps" --override-channels --channel conda-forge highs=$(HIGHS_VERSION)

# For example: make bench BENCH_FLAGS="-tiers medium -seed 2"
bench: build
	@$(GO) run ./cmd/bench -baseline "$(BASELINE)" -quantecon "$(QUANTECON)" -city "$(CITY)" \
		-specs "$(SPECS)" -earlier "$(EARLIER)" -data "$(DATA)" -python "$(PYTHON)" $(BENCH_FLAGS)

dist:
	GO="$(GO)" scripts/dist.sh "$(VERSION)" $(PLATFORMS)

slurm: build
	scripts/slurm.sh bin/robustmdp

clean:
	rm -rf bin dist

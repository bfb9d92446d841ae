# A target needs only Go and make, unless its help names more. ARGS passes flags on to `go test`:
#   make test ARGS='-run Finalizer'      make bench ARGS='-bench Parents -runs 5'

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)

# The race detector needs cgo, which Go turns off where there is no C compiler.
RACE ?= $(if $(and $(filter 1,$(shell go env CGO_ENABLED)),$(shell command -v $(firstword $(shell go env CC)))),-race)

# Property tests try the same inputs on every run.
export RAPID_SEED ?= 1
export RAPID_NOFAILFILE ?= true

# Prints the path of a tool, which it builds on first use.
TOOLS = go -C test run ./tools

.PHONY: build test test-unit test-e2e test-helm3 test-alerts test-ui test-image test-upgrade lint demo bench soak converge generate clean help

build: ## Build bin/windvane
	go build -ldflags '-X main.version=$(VERSION)' -o bin/windvane ./cmd/windvane

test: test-unit test-e2e ## Run all tests, with the race detector

test-unit: ## Run the tests that need no cluster
	@$(if $(RACE),:,echo 'Testing WITHOUT the race detector, which needs a C compiler and cgo.')
	go test $(RACE) ./... $(ARGS)

# The tests build the binary themselves, which Go's test cache cannot see: hence -count=1.
test-e2e: ## Run the tests on a real control plane
	@$(TOOLS) kubernetes helm >/dev/null
	go -C test test $(RACE) -count=1 -p 1 -parallel 8 -timeout 60m ./... $(ARGS)

HELM3 ?= helm
test-helm3: ## Run the chart's tests with Helm 3, whose binary HELM3 names
	@$(HELM3) version --short | grep -q '^v3\.' || { echo '$(HELM3) is not Helm 3: set HELM3.'; exit 1; }
	@$(TOOLS) kubernetes >/dev/null
	WINDVANE_HELM=$(HELM3) go -C test test $(RACE) -count=1 -parallel 8 -run '^TestChart' ./e2e $(ARGS)

PROMTOOL ?= promtool
test-alerts: ## Make each of the chart's alerts fire; needs Prometheus's promtool, which PROMTOOL names
	@$(TOOLS) helm >/dev/null
	WINDVANE_PROMTOOL=$(PROMTOOL) go -C test test -tags promtool -count=1 ./alerts $(ARGS)

test-ui: ## Test windvane ui in a browser; needs Chromium
	@$(TOOLS) kubernetes >/dev/null
	go -C test test -tags browser -count=1 -timeout 20m ./browser $(ARGS)

test-image: ## Build the image, and run the chart's Pods from it; needs Linux, root, buildah and runc
	@$(TOOLS) kubernetes helm >/dev/null
	go -C test test $(RACE) -tags image -count=1 -timeout 30m -run '^TestImage' ./e2e $(ARGS)

test-upgrade: ## Upgrade a running Helm release of the last version to this one; needs git and its history
	@$(TOOLS) kubernetes helm >/dev/null
	go -C test test $(RACE) -tags upgrade -count=1 -timeout 20m -run '^TestUpgradeFromTheLastRelease$$' ./e2e $(ARGS)

lint: ## Run go vet and golangci-lint on all code
	go vet ./...
	go -C test vet -tags browser,image,promtool,upgrade ./...
	linter=$$($(TOOLS) golangci-lint) && \
		for module in . test test/kubernetes; do (cd $$module && "$$linter" run ./...) || exit; done

demo: ## Start a control plane, and watch two example rules work in it
	go -C test build -o ../bin/demo ./demo
	@exec bin/demo

bench: ## Measure the engine beside hand-written baselines (Linux); see test/bench/doc.go
	@cd test/bench && go test -run '^$$' -bench . -benchtime 1x -timeout 0 $(ARGS)

SEEDS ?= 200
soak: ## Run the chaos test over SEEDS seeds
	cd test/e2e && WINDVANE_SEEDS=$(SEEDS) go test -v -run '^TestChaos' -timeout 0 $(ARGS)

CASES ?= 2000
converge: ## Run the property test of children over CASES random cases
	cd test/e2e && WINDVANE_CASES=$(CASES) go test -count=1 -v -run '^TestChildrenConverge$$' -timeout 0 $(ARGS)

generate: ## Rewrite the generated files
	go generate ./...

clean: ## Remove bin/ and dist/
	rm -rf bin dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-12s %s\n", $$1, $$2 }' Makefile

# Every check, benchmark and drill. A line that starts with ##@ is a heading of `make help`, and ## describes a target.

# ARGS is passed on to the command of a target.
ARGS ?=
# REFERENCE is the Cassandra that `make cassandra-start` starts, and that the targets marked [C] compare with.
REFERENCE ?= 127.0.0.2
STOCK_CQLSH ?= integration/drivers/python/.venv/bin/cqlsh

export CGO_ENABLED = 0

cassandra := integration/harness/reference/cassandra
reference := -reference $(REFERENCE):9042
benchmark := -run '^$$' -bench

.DEFAULT_GOAL := help
.PHONY: $(shell sed -n 's|^\([a-z-]*\):.*|\1|p' Makefile)
# The checks share ports, and a benchmark needs the machine to itself.
.NOTPARALLEL:

##@ Basics

help: ## List the targets
	@awk -F ':.* ## ' '/^##@/ { print "\n" substr($$0, 5) } /^[a-z-]+:.* ## / { printf "  %-20s %s\n", $$1, $$2 }' Makefile
	@printf '\n[C] needs a running Cassandra. ARGS="..." adds arguments. docs/internals/testing.md says what else each needs.\n'

build: ## Build ./cassd
	go build -o cassd ./cmd/cassd

packages: ## Build the Python, Java and Node.js packages into dist/sdk; ARGS="--version 1.2.3 darwin_arm64"
	sdk/build $(ARGS)

cassandra-start: ## Start Apache Cassandra on REFERENCE; for benchmarks, ARGS="--patient --tuned"
	$(cassandra) start $(REFERENCE) $(ARGS)

cassandra-stop: ## Stop that Cassandra
	$(cassandra) stop $(REFERENCE)

integration/drivers/python/.venv/bin/cqlsh:
	integration/drivers/install cqlsh

##@ Checks that CI runs

ci: ## All of the checks in this group
	.ci/run

test: ## The Go tests, which need only Go
	go test ./... $(ARGS)

race: ## The server's Go tests under the race detector
	.ci/race $(ARGS)

lint: ## Every linter and type checker, or ARGS="go shell python javascript java"
	.ci/lint $(ARGS)

gocql: ## gocql's own integration tests
	integration/drivers/gocql/all

drivers: ## The Java, Python and Node.js drivers, Zipkin's storage library and stock cqlsh
	integration/drivers/run $(ARGS)

sdk: ## Each language's package installs, and passes its example and its tests; or ARGS="python java node"
	sdk/build
	for language in $(or $(ARGS),python java node); do sdk/$$language/check dist/sdk || exit; done

image: ## Derived images and wrappers work in a quick stand-in for the image; needs root
	container/in-image $(ARGS)

console: ## Every view of the console, in headless Chromium
	integration/drills/console/run $(ARGS)

##@ Checks against Cassandra

check-scripts: ## [C] The recorded scripts still hold Cassandra's answers
	go test ./integration -count 1 -run TestScripts $(reference) $(ARGS)

check-differential: ## [C] Generated statements get the same answers from both servers
	go run ./integration/drills/differential $(reference) $(ARGS)

check-cqlsh: ## [C] cassd cqlsh prints what stock cqlsh printed
	go test ./integration -count 1 -run TestBinary/cqlsh $(reference) $(ARGS)

check-proxy-logins: ## [C] Two roles share one proxy; start Cassandra with ARGS=--auth
	go test ./integration -count 1 -run ProxyClientsKeep $(reference) $(ARGS)

##@ Drills

drill-disasters: ## Power cuts, failing disks and damaged files, on 1,000 seeds each
	go test ./engine -count 1 -run 'PowerCuts|FailingDisks|DamagedFiles' -disasters 1000 $(ARGS)

drill-storms: ## A simulated ring under faults, on 1,000 seeds
	go test ./ring -count 1 -run 'Storms|Disagreeing' -storms 1000 -divergences 100 -timeout 1h $(ARGS)

drill-planted: ## The ring's tests catch bugs that are planted in it
	integration/drills/planted $(ARGS)

drill-ring: build ## Rings of real processes lose nothing when nodes are killed
	go run ./integration/drills/ringdrill $(ARGS) ./cassd

drill-netns: build ## Rings in network namespaces, as container networks lay them out; needs root
	integration/drills/netns ./cassd $(ARGS)

drill-fuzz: ## Every fuzz target, for five minutes each or for ARGS=TIME
	integration/drills/fuzz $(ARGS)

drill-copy: build ## [C] cassd copy takes every type to Cassandra and back, killed and resumed
	go run ./integration/drills/copy $(reference) $(ARGS) ./cassd

drill-copy-pause: build ## [C] cassd copy doubles nothing while a second node stands still; ARGS="-pid PID"
	go run ./integration/drills/copy/pause $(reference) $(ARGS) ./cassd

drill-failover: ## [C] A proxy for three nodes loses no write; ARGS="-address PROXY COMMAND..."
	go run ./integration/drills/failover $(ARGS)

drill-image: ## The image passes the checks that real set-ups run; needs root
	container/check

drill-install: ## The release archive and go install give a working binary
	integration/drills/install $(ARGS)

##@ Benchmarks (docs/reference/performance.md)

bench-compare: build ## One node beside Cassandra, which it starts itself: start-up, memory and rates
	integration/benchmarks/compare.py ./cassd -- $(ARGS)

bench-ring: ## Three nodes beside three of Cassandra's, which it starts itself
	integration/benchmarks/ringspeed $(ARGS)

bench-ring-memory: build ## The memory of fifteen nodes
	go run ./integration/drills/ringdrill -only datacenters -calm 20s $(ARGS) ./cassd

bench-load: ## The load generator alone, on a running server; ARGS="-address HOST:PORT"
	go run ./integration/benchmarks/load $(ARGS)

bench-scale: build ## Each job at its usual size and at ten times that; or ARGS="-steady 10m"
	go run ./integration/benchmarks/scale $(ARGS) ./cassd

bench-scans: build ## The memory that long scans take
	go run ./integration/benchmarks/scanmemory ./cassd

bench-indexes: ## [C] Indexed lookups and vector searches, on a cassd that runs at 127.0.0.1
	go run ./integration/benchmarks/indexbench $(reference) -subject 127.0.0.1:9042 $(ARGS)

bench-cqlsh: $(STOCK_CQLSH) ## cassd cqlsh beside stock cqlsh
	integration/benchmarks/cqlshspeed $(STOCK_CQLSH) $(ARGS)

bench-proxy: ## [C] Cassandra directly, and through cassd proxy
	integration/benchmarks/proxyspeed $(REFERENCE):9042 $(ARGS)

bench-copy: build $(STOCK_CQLSH) ## [C] cassd copy beside stock cqlsh's COPY
	go run ./integration/drills/copy $(reference) -cqlsh $(STOCK_CQLSH) $(ARGS) ./cassd

bench-sdk: ## [C] Each package's start and clean state, and 200 tests beside TRUNCATE; or ARGS="python java node"
	sdk/build
	for language in $(or $(ARGS),python java node); do sdk/$$language/bench dist/sdk $(REFERENCE):9042 || exit; done

bench-requests: ## The hot paths from socket to socket, with their allocations
	go test ./integration $(benchmark) Requests $(ARGS)

bench-pebble: ## Bare Pebble, whose rates are the limits for cassd's
	go test ./engine/internal/baseline $(benchmark) . $(ARGS)

bench-go: ## Every Go benchmark, those of cassdtest and the console's log among them
	go test ./... $(benchmark) . $(ARGS)

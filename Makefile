VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -X main.version=$(VERSION)
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST := dist
PACKAGE = VERSION='$(VERSION)' PLATFORMS='$(PLATFORMS)' DIST='$(DIST)' .ci/package
# Most tests wait for other processes, so more packages run at once than a small machine has cores.
# make lint runs go vet. A build with the profile would compile every package a second time.
TEST := go test -vet=off -pgo=off -p 3
# The race detector triples a test's time, so it runs on the packages in which concurrency is the point.
RACY := ./lock ./handler/... ./service/... ./repository/... ./app/connlimit ./app/test/e2e \
	$(addprefix ./app/test/e2e/,events fair relay search)
# The chaos tests limit how long a write may wait, so nothing runs beside them.
CHAOS := ./app/test/chaos
OTHERS = $(filter-out $(shell go list -tags slow,upgrade $(RACY) $(CHAOS)),$(shell go list -tags slow,upgrade ./...))
PROFILE := cmd/likelock/default.pgo
# The benchmark runs likelock within its own program, so that is built with likelock's profile too.
BENCH = go run -pgo=$(or $(wildcard $(PROFILE)),off) ./cmd/likebench

.DEFAULT_GOAL := help
.PHONY: help build stores run hammer test test-all test-upgrade test-compat test-deploy chaos bench bench-targets pgo schema screenshot lint dist image

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-13s %s\n", $$1, $$2 }' Makefile
	@echo
	@echo 'run, hammer, test, test-all, test-upgrade, chaos, bench and bench-targets pass on more flags: make run ARGS="--servers 2"'

run: stores build ## Start likelock with a private PostgreSQL and Redis
	@exec bin/likelock dev $(ARGS)

hammer: stores build ## Start two servers, hammer one post, and check its count
	@.ci/hammer $(ARGS)

test: stores ## Run the quick tests of the main behaviours
	$(TEST) $(ARGS) ./...

test-all: ## Run those, the slow ones and the upgrade tests, the concurrent parts under the race detector
	@.ci/install postgres redis pgbouncer chromium cc curl jq psql npm
	$(TEST) -tags slow,upgrade -timeout 30m $(ARGS) $(OTHERS)
	$(TEST) -tags slow -timeout 30m -p 2 -parallel 3 -race $(ARGS) $(RACY)
	$(TEST) -tags slow -timeout 30m -parallel 3 -race $(ARGS) $(CHAOS)

test-upgrade: stores ## Check this code against the last release, which it builds from git
	go test -tags upgrade -timeout 30m $(ARGS) ./app/test/upgrade

test-compat: ## Run the behaviour tests on Cluster, Sentinel, PgBouncer, partitions, Valkey, the newest PostgreSQL and Patroni
	@.ci/install postgres redis pgbouncer patroni etcd
	@.ci/compat

test-deploy: ## Test the image, the archives and the files in docs/deploy with their own programs (Linux)
	@.ci/install postgres redis haproxy nginx promtool etcd systemd-analyze umoci skopeo jq npm openssl
	@.ci/deploy $(ARGS)

chaos: stores ## Check the promises under injected faults, at length
	go test -tags long -count=1 -parallel 5 -timeout 2h -v $(CHAOS) $(ARGS)

bench: stores ## Race the locking strategies against each other
	$(BENCH) $(ARGS)

bench-targets: stores ## Measure the speed targets, in five short races
	$(BENCH) --strategies release,bare,likelock --workloads hot,spread,votes,idle --servers 1 --duration 2s $(ARGS)
	$(BENCH) --strategies rowlock,release,likelock --workloads lone,pages,front,batch --servers 1 $(ARGS)
	$(BENCH) --strategies rowlock,release,likelock --workloads hot --servers 1,8 --delay 1ms $(ARGS)
	$(BENCH) --strategies rowlock,release,likelock --workloads hot,lone --servers 1,2,8 --delay 5ms $(ARGS)
	$(BENCH) --strategies likelock,filled --workloads hot,spread,votes,pages,front,batch --servers 1 $(ARGS)

pgo: stores ## Renew cmd/likelock/default.pgo, the CPU profile that guides the compiler
	dir=$$(mktemp -d) && trap 'rm -rf "$$dir"' EXIT && \
	go run ./cmd/likebench --strategies likelock --workloads hot,spread,votes,pages,front,batch \
		--servers 1 --rounds 1 --duration 4s --cpu-profile "$$dir" && \
	go tool pprof -proto -output "$$dir/merged" "$$dir"/*.pprof && mv "$$dir/merged" $(PROFILE)

schema: stores ## Write migrations/schema.sql anew from the migrations
	go test ./migrations -run SchemaFile -update

screenshot: ## Take docs/console.png anew, in Chromium
	@.ci/install postgres redis chromium
	go test -tags slow -count=1 ./app/test/e2e/console -run Look/Screenshot -update

lint: ## Check the Go, shell and JavaScript code
	@.ci/install shellcheck npm
	@.ci/lint

build: ## Build bin/likelock
	go build -ldflags '$(LDFLAGS)' -o bin/likelock ./cmd/likelock

dist: ## Build archives for Linux and macOS, and their checksums, in dist/
	@$(PACKAGE) archives

image: ## Build an OCI image for amd64 and arm64 in dist/, with no daemon
	@.ci/install umoci jq
	@$(PACKAGE) image

stores:
	@.ci/install postgres redis

.PHONY: generate tools test race lint

generate:
	go generate ./...

tools:
	tools/install.sh main cuda cuda-13.0 vulkan-layers opencl driver-headers headers-1.4.335.0 headers-1.4.341.0

test: tools
	tools/test.sh

# The packages that goroutines share, or whose tests start several.
race: tools
	go test -race -short ./cmd/... ./gen/... ./isa/... ./emit/... ./device/... ./minifloat ./internal/... ./tests/sim

lint:
	tools/install.sh lint
	go vet ./...
	.tools/lint/bin/golangci-lint run
	cd examples/llm && go mod tidy -diff && go vet ./... && ../../.tools/lint/bin/golangci-lint run

# Property tests draw the same cases each time. RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1

include $(wildcard tools/*.mk)

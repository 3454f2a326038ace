.PHONY: generate tools test lint

generate:
	go generate ./...

tools:
	tools/install.sh main opencl driver-headers headers-1.4.335.0 headers-1.4.341.0

test: tools
	go test ./...

lint:
	tools/install.sh lint
	go vet ./...
	.tools/lint/bin/golangci-lint run

include $(wildcard tools/*.mk)

.PHONY: update-spirv install-check cross

# make update-spirv FROM=path/to/SPIRV-Headers [TOOLS=2026.4]
update-spirv:
	@tools/update-spirv.sh "$(patsubst ~/%,$(HOME)/%,$(FROM))" "$(TOOLS)"

# Installs the commands and uses the packages as a stranger would, from a module zip and from a git URL.
install-check:
	go test -count=1 -tags install ./tests/install

cross:
	@set -e; for os in linux darwin windows; do for arch in amd64 arm64; do \
		echo "$$os/$$arch"; CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build ./...; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -C examples/llm -o /dev/null; \
	done; done
	@set -e; for os in js wasip1; do \
		echo "$$os/wasm"; CGO_ENABLED=0 GOOS=$$os GOARCH=wasm go build ./isa/... ./emit/... ./layout/... ./minifloat/...; \
	done

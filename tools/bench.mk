.PHONY: bench bench-doc bench-peers

PEERS = $(CURDIR)/build/peers/bin$(if $(GPUISA_PEERS),:$(GPUISA_PEERS))

# make bench [ROWS=regexp] [GPUISA_PEERS=folder] [GPUISA_BENCH_FILES="/a.ptx /b.spv"]
bench: bench-peers
	@cd tests/bench && GPUISA_PEERS="$(PEERS)" go test -timeout 0 -run TestTable -table "$(CURDIR)/build/bench.md" -rows '$(value ROWS)' $(BENCH_FLAGS)

# Replaces the figures of docs/performance.md and the README with those of a whole run.
bench-doc: BENCH_FLAGS = -docs -rows=
bench-doc: bench

bench-peers:
	@tools/install.sh main cuda
	@RUSTFLAGS="-L $(CURDIR)/.tools/main/lib -C link-arg=-Wl,-rpath,$(CURDIR)/.tools/main/lib" \
		cargo install --quiet --locked --path tests/bench/peers --root build/peers --target-dir build/cargo

.PHONY: bench bench-doc

# make bench [ROWS=regexp] [GPUISA_PEERS=folder] [GPUISA_BENCH_FILES="/a.ptx /b.spv"]
bench:
	@tools/install.sh main cuda
	@mkdir -p build
	@cd tests/bench && go test -timeout 0 -run TestTable -table "$(CURDIR)/build/bench.md" -rows '$(value ROWS)'

# Replaces the figures of docs/performance.md with those of a new run.
bench-doc: bench
	@sed -i '/^## Figures$$/q' docs/performance.md
	@cat build/bench.md >> docs/performance.md

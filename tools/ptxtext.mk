.PHONY: ptx-corpus ptx-fuzz

# Compares check and fmt with ptxas on the .ptx files below GPUISA_PTX_CORPUS, and on damaged copies of them.
ptx-corpus:
	$(if $(GPUISA_PTX_CORPUS),,$(error set GPUISA_PTX_CORPUS to a folder of .ptx files))
	tools/install.sh cuda
	GPUISA_PTX_CORPUS=$(abspath $(GPUISA_PTX_CORPUS)) go test ./tests/ptxtext -run Corpus -v -timeout 0 -mutants 2000

ptx-fuzz:
	go test ./isa/ptx/parser -run '^$$' -fuzz FuzzParse -fuzztime 5m
	go test ./isa/ptx/parser -run '^$$' -fuzz FuzzInline -fuzztime 1m

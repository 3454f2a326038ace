.PHONY: conformance

ONLY = .*

# Compares the PTX table with ptxas, and records a sample for go test and the figures for the docs. ONLY is a heading, or an expression such as 'ld|st'.
conformance: generate
	tools/install.sh cuda
	go test -count=1 -timeout 0 -v ./tests/conformance -run TestEverything -headings '$(ONLY)'

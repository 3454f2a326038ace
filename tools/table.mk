.PHONY: conformance

ONLY = .*

# Compares the PTX table with ptxas, and records a sample for go test. ONLY is a heading, or an expression such as 'ld|st'.
conformance:
	tools/install.sh cuda
	go test -count=1 -timeout 0 -v ./tests/conformance -run TestEverything -headings '$(ONLY)'

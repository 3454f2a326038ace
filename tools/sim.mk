.PHONY: sim-kernels sim-wide sim-mutants

SIM_PYTHON = PYTHONDONTWRITEBYTECODE=1 PATH="$(CURDIR)/.tools/$(1)/bin:$$PATH" .tools/triton/bin/python tools/testkernels/make_$(1).py

# Remakes the compiled kernels that the simulator is tested on. Needs g++, and no GPU.
sim-kernels:
	tools/install.sh triton cute
	$(call SIM_PYTHON,triton) tests/sim/kernels/testdata core
	$(call SIM_PYTHON,cute) tests/sim/kernels/testdata core

# Compiles many more kernels, too large to commit, and runs them on the simulator.
sim-wide:
	tools/install.sh triton cute
	$(call SIM_PYTHON,triton) build/sim-wide wide
	$(call SIM_PYTHON,cute) build/sim-wide wide
	GPUISA_SIM_KERNELS=$(CURDIR)/build/sim-wide go test ./tests/sim -run TestMoreKernels

# Breaks a copy of the simulator in known ways, and checks that the tests notice each.
sim-mutants:
	go test -tags mutants ./tests/sim -run TestMistakes -v

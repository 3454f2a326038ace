.PHONY: sim-kernels sim-wide sim-mutants sim-exhaustive

SIM_PYTHON = PYTHONDONTWRITEBYTECODE=1 PATH="$(CURDIR)/.tools/$(1)/bin:$$PATH" .tools/triton/bin/python tools/testkernels/make_$(1).py
SEED ?= 1

# Remakes the compiled kernels that the simulator is tested on. Needs g++, and no GPU.
sim-kernels:
	tools/install.sh triton cute
	$(call SIM_PYTHON,triton) tests/sim/kernels/testdata core
	$(call SIM_PYTHON,cute) tests/sim/kernels/testdata core

# Compiles many more kernels, too large to commit, and runs them on the simulator. SEED draws 60 of them by lot.
sim-wide:
	tools/install.sh triton cute
	$(call SIM_PYTHON,triton) build/sim-wide wide
	$(call SIM_PYTHON,triton) build/sim-wide $(SEED)
	$(call SIM_PYTHON,cute) build/sim-wide wide
	GPUISA_SIM_KERNELS=$(CURDIR)/build/sim-wide go test -count=1 ./tests/sim -run TestMoreKernels

# Builds the simulator with known mistakes in it, and checks that a test notices each.
sim-mutants:
	go test -count=1 -timeout 30m ./tests/sim -v -run TestMistakes -exhaustive

# Deletes each wait and barrier of every committed kernel in turn, and runs many random kernels.
sim-exhaustive:
	go test -count=1 -timeout 30m ./tests/sim -run 'NoDeletion|EveryForm|NeverCrash' -exhaustive -rapid.checks 3000

.PHONY: recipe-peers recipe-wide

# Remakes the CUTLASS and Triton kernels whose main loops the wgmma recipe is compared with. Needs g++, and no GPU.
recipe-peers:
	tools/install.sh triton cute
	PYTHONDONTWRITEBYTECODE=1 PATH="$(CURDIR)/.tools/cute/bin:$$PATH" .tools/triton/bin/python tools/testkernels/make_peers.py tests/recipe/testdata

# Assembles every PTX recipe for every target, type and candidate config, and tries many more random configs on the simulator.
recipe-wide:
	GPUISA_WIDE=1 go test ./tests/recipe ./tests/recipe/attention -run 'PTX|Random|Attention|Plain' -timeout 60m

.PHONY: llm-real llm-record

LLM_MODEL ?= build/SmolLM2-135M-Instruct

build/SmolLM2-135M-Instruct:
	tools/install.sh transformers
	.tools/transformers/bin/hf download HuggingFaceTB/$(@F) --include '*.json' --include model.safetensors --local-dir $@.partial
	mv $@.partial $@

# Holds a real model against Hugging Face's transformers, on the simulator and on lavapipe. LLM_MODEL names another folder.
llm-real: $(LLM_MODEL)
	tools/install.sh main vulkan-layers transformers
	CI=true GPUISA_LLM_MODEL="$(abspath $(LLM_MODEL))" go test -C examples/llm -count=1 -v -timeout 2h -run TestARealModel

# Records what transformers makes of the tiny models that make test runs.
llm-record:
	tools/install.sh transformers
	CI=true go test -C examples/llm -count=1 -run TestTinyModels -record

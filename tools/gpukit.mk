.PHONY: gpu-kit

GPU_KIT = build/gpu-kit
# Stack traces keep their names and lines without the debugger's tables.
KIT_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags='-s -w'

# One folder that checks and times everything on a machine with a GPU's driver and no Go. See docs/gpu-kit.md.
gpu-kit:
	mkdir -p $(GPU_KIT)/examples/llama-8b
	$(KIT_BUILD) -o $(GPU_KIT)/gpu-kit ./cmd/gpukit
	$(KIT_BUILD) -o $(GPU_KIT)/gpuisa ./cmd/gpuisa
	cd examples/llm && $(KIT_BUILD) -o "$(abspath $(GPU_KIT))/examples/llm"
	cp examples/llm/llama-8b/config.json $(GPU_KIT)/examples/llama-8b
	set -e; for name in vecadd reduce softmax; do GOOS= GOARCH= go run ./examples/$$name > $(GPU_KIT)/examples/$$name.ptx; done
	cp docs/gpu-kit.md $(GPU_KIT)/README.md
	@size=$$(du -sm $(GPU_KIT) | cut -f1); echo "$(GPU_KIT): $$size MB"; test $$size -lt 60

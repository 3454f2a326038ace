module github.com/gpuisa/gpuisa/examples/llm

go 1.26.0

require (
	github.com/edsrzf/mmap-go v1.2.0
	github.com/gpuisa/gpuisa v0.0.0
	github.com/nlpodyssey/safetensors v0.0.0-20250209183917-bfb01cc25f7c
	github.com/ollama/ollama v0.40.4
	github.com/tidwall/gjson v1.21.0
)

require (
	github.com/ebitengine/purego v0.11.3 // indirect
	github.com/gofrs/flock v0.13.2 // indirect
	github.com/tidwall/match v1.1.1 // indirect
	github.com/tidwall/pretty v1.3.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	golang.org/x/text v0.30.0 // indirect
)

replace github.com/gpuisa/gpuisa => ../..

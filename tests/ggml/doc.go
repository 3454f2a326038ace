// Package ggml launches the CUDA kernels of ggml-org/ggml at d99724f2 on the simulator, as ggml launches them,
// and checks their numbers. GPUISA_GGML names a folder with the PTX that nvcc makes from its norm.cu,
// softmax.cu, argsort.cu, quantize.cu and mmvq.cu.
package ggml

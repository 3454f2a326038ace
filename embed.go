// Package gpuisa lets Go programs write SPIR-V and PTX with no C toolchain.
//
// Kernels are written with the packages under emit and isa. This package only
// carries the files that the isagen command needs away from a checkout.
package gpuisa

import "embed"

// Sources holds go.mod, the folder grammar and the hand-written files of isa/spirv
// and isa/ptx. Generated files are left out by their first letter, z.
//
//go:embed go.mod grammar isa/*/[^z._]*.go
var Sources embed.FS

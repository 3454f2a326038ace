package testtool

import (
	"os"
	"testing"
)

// Libclc returns a large real SPIR-V module, from Debian's libclc-15.
func Libclc(t testing.TB) []byte {
	t.Helper()
	const path = "/usr/lib/clc/spirv64-mesa3d-.spv"
	data, err := os.ReadFile(path)
	if err != nil {
		Missing(t, path)
	}
	return data
}

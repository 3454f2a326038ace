package cl

import (
	"testing"

	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

func TestAgreesWithHeader(t *testing.T) {
	// Only Intel's own header, cl_ext_private.h, has the register count.
	const header = "#define CL_TARGET_OPENCL_VERSION 300\n#define CL_KERNEL_REGISTER_COUNT_INTEL 0x425B\n#include <CL/cl_ext.h>\n"
	ffitest.Check(t, "cl.go", testtool.File(t, "opencl", "include"), header)
}

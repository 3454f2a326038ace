package cl

import (
	"testing"

	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

func TestAgreesWithHeader(t *testing.T) {
	ffitest.Check(t, "cl.go", testtool.File(t, "opencl", "include"), "#define CL_TARGET_OPENCL_VERSION 300\n#include <CL/cl_ext.h>\n")
}

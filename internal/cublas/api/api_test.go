package api

import (
	"testing"

	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
)

func TestAgreesWithHeaders(t *testing.T) {
	ffitest.Check(t, "api.go", ffitest.CUDAInclude(t), "#include <cublasLt.h>\n")
}

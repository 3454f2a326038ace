package ffitest

import (
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool"
)

func TestCompareFindsEachKindOfMistake(t *testing.T) {
	const header = "enum { ONE = 1 }; struct Pair { int a; long b; }; int f(float x, long *y);\n#define g g_v2\nvoid g();\n"
	const right = "const ONE = 1\ntype Pair struct{ A int32; B int64 }\ntype API struct{ F func(float32, *int64) int32; G func() `suffix:\"_v2\"` }"
	for source, agrees := range map[string]bool{
		right:                                  true,
		"const ONE = 2":                        false,
		"type Pair struct{ B int64; A int32 }": false,
		"type API struct{ F func(int32, *int64) int32 }":   false,
		"type API struct{ F func(float32, *int32) int32 }": false,
		"type API struct{ F func(float32) int32 }":         false,
		"type API struct{ G func() }":                      false,
	} {
		file := testtool.WriteTemp(t, "api.go", []byte("package api\n"+source))
		if out, err := Compare(t, file, ".", header); (err == nil) != agrees {
			t.Errorf("%s: agrees = %t, want %t\n%s", source, err == nil, agrees, out)
		}
	}
}

package main

import (
	"os"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

const shader = `#version 450
layout(binding = 0) buffer Data { uint values[]; };
void main() {
	uint i = gl_GlobalInvocationID.x;
	values[i * 8] = values[i] * 8 + values[i] * 3;
}`

func TestRewrite(t *testing.T) {
	compiled := testtool.WriteTemp(t, "in.spv", nil)
	if report, err := testtool.Run(t, "glslang", "-V", "-o", compiled, testtool.WriteTemp(t, "in.comp", []byte(shader))); err != nil {
		t.Fatalf("glslang: %v\n%s", err, report)
	}
	before, err := os.ReadFile(compiled)
	testfiles.Must(t, err)
	after, err := rewrite(before)
	testfiles.Must(t, err)

	testtool.MustValidate(t, after, "vulkan1.1")
	text, err := testtool.Run(t, "spirv-dis", testtool.WriteTemp(t, "out.spv", after))
	testfiles.Must(t, err)
	for part, want := range map[string]int{"OpIMul": 1, "OpShiftLeftLogical": 2, "OpConstant %uint 3\n": 2, "Name ": 0} {
		if got := strings.Count(text, part); got != want {
			t.Errorf("%q occurs %d times, want %d:\n%s", part, got, want, text)
		}
	}
}

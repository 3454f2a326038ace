package workload

import (
	"strconv"
	"strings"
)

// The texts of this file have proportions that compilers and people produce, and the builder does not.

const ptxHeader = ".version 9.0\n.target sm_90a\n.address_size 64\n"

// Numbered returns n copies of a line, each with its number for # and the next number for ^.
func Numbered(n int, line string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(strings.ReplaceAll(line, "#", strconv.Itoa(i)), "^", strconv.Itoa(i+1)))
	}
	return text.String()
}

func inKernel(body string) []byte {
	return []byte(ptxHeader + ".entry k(){ .reg .b32 %r<9>; .reg .pred p;\n" + body + "}\n")
}

// PTXTextFunctions is n functions that each declare many more registers than they use.
func PTXTextFunctions(n int) []byte {
	return []byte(ptxHeader + Numbered(n, ".func (.reg .b32 y) f#(.reg .b32 x) { .reg .b32 %r<100>; mov.b32 %r1, x; add.u32 y, %r1, 1; ret; }\n"))
}

// PTXTextLabels is n forward branches.
func PTXTextLabels(n int) []byte {
	return inKernel(Numbered(n, "L#: @p bra L^;\n") + "L" + strconv.Itoa(n) + ":\n")
}

// PTXTextScopes is n scopes, nested up to 500 deep, that all use names of the outermost.
func PTXTextScopes(n int) []byte {
	depth := min(n, 500)
	deep := strings.Repeat("{ .reg .b32 %r<1>; mov.b32 %r0, %r8; @p bra out;\n", depth) + strings.Repeat("}", depth)
	return inKernel(strings.Repeat(deep, n/depth) + "out: ret;")
}

// PTXTextNames is n registers, each declared by name.
func PTXTextNames(n int) []byte {
	return inKernel(Numbered(n, ".reg .b32 x#; mov.b32 x#, 1;\n"))
}

// PTXTextData is an array with 4n initial values.
func PTXTextData(n int) []byte {
	return []byte(ptxHeader + ".global .b8 data[] = {" + strings.Repeat("1, 22, 133, 0, ", n) + "0};\n")
}

// PTXTextDebug is n source positions and n lines of a debug section.
func PTXTextDebug(n int) []byte {
	return append(inKernel(Numbered(n, ".loc 1 # 3\n")), ".file 1 \"k.cu\"\n.section .debug_info {\n"+strings.Repeat(".b8 17\n", n)+"}\n"...)
}

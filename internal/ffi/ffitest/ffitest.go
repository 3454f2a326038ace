// Package ffitest has the C++ compiler compare a hand-written binding with the vendor's headers.
package ffitest

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/gpuisa/gpuisa/internal/ffi"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

// CUDAInclude returns the folder of cuda.h and of cuBLAS's headers.
func CUDAInclude(t testing.TB) string {
	return testtool.File(t, "driver-headers", "targets/x86_64-linux/include")
}

// Compile runs g++ and returns what it printed.
func Compile(t testing.TB, args ...string) (string, error) {
	t.Helper()
	compiler, err := exec.LookPath("g++")
	if err != nil {
		testtool.Missing(t, "g++")
	}
	out, err := exec.CommandContext(t.Context(), compiler, append([]string{"-std=c++17"}, args...)...).CombinedOutput()
	return string(out), err
}

// FakeCUDA builds a stand-in for the CUDA driver and cuBLASLt, and returns its path.
// Each call gives a new library with its own state.
func FakeCUDA(t testing.TB) string {
	t.Helper()
	return testtool.WriteTemp(t, "libfakecuda.so", BuildFakeCUDA(t, "-O0"))
}

var fakes = struct {
	sync.Mutex
	built map[string][]byte
}{built: map[string][]byte{}}

// BuildFakeCUDA returns the bytes of that library at a level of optimisation, compiled once for the process.
func BuildFakeCUDA(t testing.TB, optimisation string) []byte {
	t.Helper()
	fakes.Lock()
	defer fakes.Unlock()
	if code, ok := fakes.built[optimisation]; ok {
		return code
	}
	source := filepath.Join(testtool.Root(t), "internal/ffi/ffitest/testdata/fakecuda.cc")
	library := filepath.Join(t.TempDir(), "libfakecuda.so")
	if out, err := Compile(t, optimisation, "-shared", "-fPIC", "-I", CUDAInclude(t), "-o", library, source); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	code, err := os.ReadFile(library)
	if err != nil {
		t.Fatal(err)
	}
	fakes.built[optimisation] = code
	return code
}

const prelude = `
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
#define QUOTE(x) #x
#define EXPANDED(x) std::string_view(QUOTE(x))
template <class F> struct Signature;
template <class R, class... A> struct Signature<R(A...)> { using Types = std::tuple<R *, A...>; };
template <class F, int I> using Param = std::tuple_element_t<I + 1, typename Signature<F>::Types>;
template <class F> using Result = std::remove_pointer_t<Param<F, -1>>;
template <class F> constexpr int arity = std::tuple_size_v<typename Signature<F>::Types> - 1;
template <class T, class = void> constexpr size_t width = 0; // of void and of opaque types
template <class T> constexpr size_t width<T, std::enable_if_t<!std::is_void_v<T>, std::void_t<decltype(sizeof(T))>>> = sizeof(T);
template <class T> constexpr bool holds(size_t size, bool isFloat) { return width<T> == size && std::is_floating_point_v<T> == isFloat; }
template <class T> constexpr bool pointsTo(size_t size) {
	using P = std::remove_pointer_t<T>;
	return std::is_pointer_v<T> && (width<P> == size || width<P> == 0);
}
`

// Check fails the test unless everything in a Go file agrees with C. The file names constants and
// structs as C does; a small first letter in C is a capital in Go, unless a `c:"Name"` tag says otherwise.
// Structs whose names end in API are bindings, as in package ffi.
// The header text may hold static_asserts of the caller's own.
func Check(t *testing.T, goFile, includeDir, header string) {
	t.Helper()
	if out, err := Compare(t, goFile, includeDir, header); err != nil {
		t.Fatalf("%s disagrees with the C headers: %v\n%s", goFile, err, out)
	}
}

// Compare is Check, but returns the compiler's verdict.
func Compare(t *testing.T, goFile, includeDir, header string) (string, error) {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, goFile, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := (&types.Config{Importer: importer.Default()}).Check("api", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	c := claims{sizes: types.SizesFor("gc", "amd64")}
	for _, name := range pkg.Scope().Names() {
		c.object(pkg.Scope().Lookup(name))
	}
	source := testtool.WriteTemp(t, "claims.cc", []byte(header+prelude+c.text.String()))
	return Compile(t, "-fsyntax-only", "-w", "-I", includeDir, source)
}

// claims is what a Go file says about C, as static_asserts.
type claims struct {
	text  strings.Builder
	sizes types.Sizes
}

func (c *claims) assert(format string, args ...any) {
	fmt.Fprintf(&c.text, "static_assert("+format+");\n", args...)
}

func (c *claims) object(object types.Object) {
	name := object.Name()
	if constant, ok := object.(*types.Const); ok {
		c.assert("(unsigned long long)(%s) == (unsigned long long)(%sULL)", name, constant.Val())
		return
	}
	fields, ok := object.Type().Underlying().(*types.Struct)
	switch {
	case !ok:
	case strings.HasSuffix(name, "API"):
		for i := range fields.NumFields() {
			c.function(fields.Field(i), reflect.StructTag(fields.Tag(i)))
		}
	case strings.HasSuffix(name, "_t"):
		c.layout(ffi.CName(name), fields)
	default:
		c.layout(name, fields)
	}
}

func (c *claims) layout(name string, s *types.Struct) {
	c.assert("sizeof(%s) == %d", name, c.sizes.Sizeof(s))
	var fields []*types.Var
	for field := range s.Fields() {
		fields = append(fields, field)
	}
	for i, offset := range c.sizes.Offsetsof(fields) {
		if fields[i].Name() != "_" {
			member := cmp.Or(reflect.StructTag(s.Tag(i)).Get("c"), ffi.CName(fields[i].Name()))
			c.assert("offsetof(%s, %s) == %d", name, member, offset)
			c.value(fmt.Sprintf("decltype(%s::%s)", name, member), fields[i].Type())
		}
	}
}

func (c *claims) function(field *types.Var, tag reflect.StructTag) {
	name := ffi.CName(field.Name())
	// A header renames a function to its newest version, which is the one whose signature it gives.
	c.assert("EXPANDED(%s) == %q", name, name+tag.Get("suffix")+tag.Get("newer"))
	signature := field.Type().(*types.Signature)
	cType := fmt.Sprintf("decltype(%s)", name)
	c.assert("arity<%s> == %d", cType, signature.Params().Len())
	for i := range signature.Params().Len() {
		c.value(fmt.Sprintf("Param<%s, %d>", cType, i), signature.Params().At(i).Type())
	}
	if signature.Results().Len() == 0 {
		c.assert("std::is_void_v<Result<%s>>", cType)
		return
	}
	c.value(fmt.Sprintf("Result<%s>", cType), signature.Results().At(0).Type())
}

func (c *claims) value(cType string, goType types.Type) {
	switch u := goType.Underlying().(type) {
	case *types.Pointer:
		c.assert("pointsTo<%s>(%d)", cType, c.sizes.Sizeof(u.Elem()))
	case *types.Slice:
		c.assert("pointsTo<%s>(%d)", cType, c.sizes.Sizeof(u.Elem()))
	case *types.Basic:
		if u.Kind() == types.String {
			c.assert("pointsTo<%s>(1)", cType)
			return
		}
		c.assert("holds<%s>(%d, %t)", cType, c.sizes.Sizeof(u), u.Info()&types.IsFloat != 0)
	default:
		c.assert("sizeof(%s) == %d", cType, c.sizes.Sizeof(u))
	}
}

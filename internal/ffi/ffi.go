// Package ffi binds the functions of a C library to Go, without cgo.
//
// A binding is a struct whose fields are functions. A field's symbol is its name with a small
// first letter, and then the suffix in its tag, if any: CuMemFree `suffix:"_v2"` is cuMemFree_v2.
package ffi

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A Library is a loaded shared library. It stays loaded, since drivers leave threads behind.
type Library struct {
	name   string
	handle uintptr
}

// Names says how to find a library.
type Names struct {
	// Variable is an environment variable that may hold its path.
	Variable string
	// Linux, Darwin and Windows are what it is called on each system.
	Linux, Darwin, Windows string
}

// Open loads the library at path, else the one that the variable names, else the system's.
func Open(path string, names Names) (Library, error) {
	system := map[string]string{"darwin": names.Darwin, "windows": names.Windows}[runtime.GOOS]
	name := cmp.Or(path, os.Getenv(names.Variable), system, names.Linux)
	handle, err := open(name)
	if err != nil {
		return Library{}, fmt.Errorf("cannot load %s (%w); install it, or set %s to its path", name, err, names.Variable)
	}
	return Library{name, handle}, nil
}

// Bind returns a T whose functions call the library.
func Bind[T any](l Library) (*T, error) {
	api, err := BindFrom[T](func(name string) uintptr { return symbol(l.handle, name) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.name, err)
	}
	return api, nil
}

// BindFrom returns a T whose functions are at the addresses that lookup gives.
// A field tagged `optional:"true"` stays nil when its address is 0.
func BindFrom[T any](lookup func(name string) uintptr) (*T, error) {
	api := new(T)
	for field, value := range reflect.ValueOf(api).Elem().Fields() {
		name := symbolName(field)
		switch address := lookup(name); {
		case address != 0:
			purego.RegisterFunc(value.Addr().Interface(), address)
		case field.Tag.Get("optional") == "":
			return nil, fmt.Errorf("there is no function %s; a newer version has it", name)
		}
	}
	return api, nil
}

// Address returns where one field of a binding leads, for a caller that cannot afford the field's reflection.
func Address[T, F any](l Library, api *T, function *F) uintptr {
	for field, value := range reflect.ValueOf(api).Elem().Fields() {
		if value.Addr().UnsafePointer() == unsafe.Pointer(function) {
			return symbol(l.handle, symbolName(field))
		}
	}
	return 0
}

func symbolName(field reflect.StructField) string { return CName(field.Name) + field.Tag.Get("suffix") }

// CName returns the C name of an exported field.
func CName(field string) string { return strings.ToLower(field[:1]) + field[1:] }

// CString returns s with a NUL after it.
func CString(s string) *byte { return &append([]byte(s), 0)[0] }

// GoString returns the text before the first NUL, without white space around it.
func GoString(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(bytes.TrimSpace(text))
}

// GoStringAt returns the text that a C function has pointed to.
func GoStringAt(p *byte) string {
	n := 0
	for p != nil && *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}

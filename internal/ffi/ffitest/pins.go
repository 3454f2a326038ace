package ffitest

import (
	"reflect"
	"testing"
	"unsafe"
)

// checkPointer is what cgo calls on each argument. It panics on a pointer to a Go pointer that is not pinned.
//
//go:linkname checkPointer runtime.cgoCheckPointer
func checkPointer(pointer, within any)

// IsPinned reports whether Go's runtime holds an object still. It serves for addresses that travel as numbers, which CheckPins cannot see.
func IsPinned(object *byte) (pinned bool) {
	defer func() { pinned = recover() == nil }()
	// Given a pointer, the runtime would also judge the object's other fields, which the callee never sees.
	view := unsafe.String(object, 1)
	checkPointer(&view, true)
	return pinned
}

// Watch calls before with the name and the arguments of each call that a binding makes from now on.
func Watch[API any](api *API, before func(name string, args []reflect.Value)) {
	for field, function := range reflect.ValueOf(api).Elem().Fields() {
		if function.Kind() != reflect.Func || function.IsNil() {
			continue
		}
		inner := reflect.ValueOf(function.Interface())
		function.Set(reflect.MakeFunc(field.Type, func(args []reflect.Value) []reflect.Value {
			before(field.Name, args)
			return inner.Call(args)
		}))
	}
}

// CheckPins has Go's runtime judge every call of a binding by cgo's rules for pointers, which purego does not.
func CheckPins[API any](t testing.TB, api *API) {
	Watch(api, func(name string, args []reflect.Value) {
		defer func() {
			if fault := recover(); fault != nil {
				t.Errorf("%s: %v", name, fault)
			}
		}()
		for _, arg := range args {
			switch arg.Kind() {
			case reflect.Pointer:
				checkPointer(arg.Interface(), true)
			case reflect.Slice, reflect.UnsafePointer:
				checkPointer(arg.Interface(), nil)
			}
		}
	})
}

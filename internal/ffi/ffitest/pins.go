package ffitest

import (
	"reflect"
	"testing"
	_ "unsafe" // for go:linkname
)

// checkPointer is what cgo calls on each argument. It panics on a pointer to a Go pointer that is not pinned.
//
//go:linkname checkPointer runtime.cgoCheckPointer
func checkPointer(pointer, within any)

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

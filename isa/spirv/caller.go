package spirv

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
)

// A helperCall is the top of the stack at a call of Helper. It has room for the Helper methods of builders that stand on the stream.
type helperCall [4]uintptr

// deepestCall is how far up the stack an error looks for the user's line.
const deepestCall = 100

// Helper marks the calling function, with the function literals in it, as part of a library, as testing's
// Helper does: errors of this module then name the line that called it. A builder that stands on the
// stream passes the call on from a method of its own, which must be named Helper too.
func (s *Stream) Helper() {
	var call helperCall
	runtime.Callers(2, call[:])
	root := s.root()
	if root.helpers == nil {
		root.helpers = map[helperCall]struct{}{}
	}
	root.helpers[call] = struct{}{}
}

// HelperPackage is [Stream.Helper] for every function of the calling package.
func (s *Stream) HelperPackage() { s.Helper() }

// Caller returns "file:line" of the nearest caller outside this package, generated code, Library and helpers.
func (s *Stream) Caller() string {
	var callers [deepestCall]uintptr
	return s.CallerAmong(callers[:runtime.Callers(2, callers[:])])
}

// Callers returns the stack for an error that may be found later, to be given to CallerAmong then.
// depth counts the frames from the caller of Callers up to the user's, if no helper lies between.
func (s *Stream) Callers(depth int) []uintptr {
	if s.root().helpers != nil {
		depth = deepestCall
	}
	var callers [deepestCall]uintptr
	return slices.Clone(callers[:runtime.Callers(2, callers[:min(max(depth, 1), deepestCall)])])
}

// CallerAmong is Caller for a stack from Callers. Keeping a stack is far cheaper than finding its lines, so that waits for an error.
func (s *Stream) CallerAmong(callers []uintptr) string {
	var self [1]uintptr
	runtime.Callers(1, self[:])
	frames := runtime.CallersFrames(append(self[:], callers...))
	frame, more := frames.Next()
	own, library := strings.TrimSuffix(frame.Function, "(*Stream).CallerAmong"), s.root().Library+"."
	helpers := s.helperNames()
	for more {
		frame, more = frames.Next()
		inHelper := slices.ContainsFunc(helpers, func(helper string) bool { return isWithin(frame.Function, helper) })
		if !inHelper && !isGeneratedEmit(frame) && !strings.HasPrefix(frame.Function, own) && !strings.HasPrefix(frame.Function, library) {
			break
		}
	}
	return fmt.Sprintf("%s:%d", frame.File, frame.Line)
}

func (s *Stream) helperNames() (names []string) {
	for call := range s.root().helpers {
		frames := runtime.CallersFrames(slices.Clone(call[:]))
		frame, more := frames.Next()
		for more && strings.HasSuffix(frame.Function, ".Helper") {
			frame, more = frames.Next()
		}
		name := frame.Function
		if more && strings.HasSuffix(name, ".(*Stream).HelperPackage") {
			frame, _ = frames.Next()
			folder, rest := path.Split(frame.Function)
			name, _, _ = strings.Cut(rest, ".")
			name = folder + name
		}
		names = append(names, name)
	}
	return names
}

// isWithin reports whether a function is another, or a literal or the body of a range loop in it.
func isWithin(function, outer string) bool {
	rest, ok := strings.CutPrefix(function, outer)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '-')
}

// isGeneratedEmit finds the methods of extended sets and overlays, whose packages may be anywhere.
func isGeneratedEmit(frame runtime.Frame) bool {
	generated, _ := path.Match("z_*_gen.go", path.Base(frame.File))
	return generated && strings.HasSuffix(frame.Function, ".Emit")
}

package ptxgen

import (
	"regexp"
	"sync"
)

// pattern compiles an expression on first use: gpuisa links this package, and must start at once.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

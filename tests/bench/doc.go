// Package bench measures every path that users call, beside the fastest other
// tool for the same job. "make bench" runs it; docs/performance.md has the method.
package bench

package testtool

import "runtime"

// BytesAllocated returns how many bytes the whole process allocates during run.
func BytesAllocated(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

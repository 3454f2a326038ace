package sim

// The simulator's own limits, which bound the memory that a kernel can make it take.
const (
	maxAllocation    = 1 << 33
	maxVariableBytes = 1 << 30 // of a module's global variables together
	maxRegisterBytes = 1 << 30 // of a cluster, at 8 bytes a register
	// maxRecursionBytes is for all the threads of a cluster, each of which has only nvidia.StackBytes.
	maxRecursionBytes = 1 << 27
	maxOutputBytes    = 1 << 24 // that a launch prints

	// residentWarps bounds the warps that run side by side, at about what a large GPU holds.
	residentWarps = 8192

	// queueDepth is the most asynchronous work that a queue holds. Beyond it the oldest completes
	// unasked, which no thread learns of, so a missing wait is still reported.
	queueDepth = 1024
)

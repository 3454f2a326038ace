// Package tune times any recipe, ours or yours, on a device, picks the fastest of several, and keeps the winners in a file.
//
// A [Method] times some [Side]s against one another, and a [Rotation] keeps their weights out of the cache. [Pick] holds
// a contest that only a right candidate can win. [Keep] and [Read] store the winners. A [Workload] is the operands of a GEMM.
//
// To tune our GEMMs, call Tune on what recipe.NewGEMM returns, or run gpuisa tune.
package tune

// Package kernel writes a GPU kernel once, as PTX, as a Vulkan shader or as an OpenCL kernel.
// It is a thin vocabulary over ptxbuild and spvbuild: each call emits its instructions at once.
//
//	k := kernel.New(gpu.Info(), "scale")
//	y, x, a := k.Buffer("y", dtype.BF16), k.Buffer("x", dtype.BF16), k.Param("a", dtype.F32)
//	k.Each(func(i kernel.Value) { y.Store(i, x.Load(i).To(dtype.F32).Mul(a)) })
//	scale, err := k.Build()
//	err = scale.Run(ctx, gpu, count, out, in, device.F32(2))
//
// # Values
//
// A [Value] is one or more numbers of a dtype, and a [Cond] one or more truths. Operators work lane by lane, and a scalar goes with a vector
// of any length. As in Go, two types do not mix: see [Value.To]. [Kernel.Int] and [Kernel.Float] make constants that take the type of the other operand.
// A value ends with the body of the [Kernel.If] or loop that made it; a [Var] carries it out.
//
// Types of fewer than 32 bits need nothing of a device. They lie packed in words, and each operator on them widens, computes and rounds back,
// so convert to F32 once for a longer computation.
//
// # Arguments
//
// [Kernel.Buffer], [Kernel.Param] and [Kernel.Tensor] each add one argument, in the order of the calls, at any point of the kernel.
// A buffer is indexed by element, and may start at any element of an allocation. A tensor takes a tensor.View, through [View],
// and knows its extents and strides. [Built.Launch] checks the arguments, and turns them into those of the target.
//
// # Launching
//
// A launch has one size. It counts items if the kernel calls [Kernel.Each], and otherwise blocks, numbered by [Kernel.Block].
// A block has [Kernel.Threads] threads, numbered by [Kernel.Thread].
//
// # The builder underneath
//
// [Kernel.PTX] and [Kernel.SPIRV] return the builder, [Value.PTX] and [Value.SPIRV] a value's registers or ids,
// and [Kernel.FromPTX] and [Kernel.FromSPIRV] go the other way. [OnPTX] and [OnSPIRV] lend the vocabulary to a kernel that is written on a builder.
//
// No method returns an error. The first one sticks, with the caller's line, and [Kernel.Build] returns it.
package kernel

package opencl_test

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/internal/cl"
	"github.com/gpuisa/gpuisa/device/opencl"
	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/internal/testtool/judge"
)

func storeArgs(to device.Buffer) []device.Arg {
	return []device.Arg{to, device.Null, device.U32(4), device.U32(4)}
}

func bindStore(t *testing.T, d device.Device, to device.Buffer) device.Call {
	t.Helper()
	program, err := d.Load(store("1.2").assemble(t))
	testfiles.Must(t, err)
	call, err := program.Bind(device.Launch{Grid: device.Dim3{X: 1}, Args: storeArgs(to)})
	testfiles.Must(t, err)
	return call
}

func TestEnqueueAllocatesNothing(t *testing.T) {
	judge.EnqueueAllocatesNothing(t, drivers.Pocl(t, opencl.Options{}), store("1.2").assemble(t), storeArgs)
}

func TestRandomWork(t *testing.T) {
	judge.RandomWork(t, altered(t, opencl.Options{}), judge.Assemble(t, `OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %main "step"
%void = OpTypeVoid
%u32 = OpTypeInt 32 0
%global = OpTypePointer CrossWorkgroup %u32
%signature = OpTypeFunction %void %global %u32
%three = OpConstant %u32 3
%main = OpFunction %void None %signature
%v = OpFunctionParameter %global
%n = OpFunctionParameter %u32
%entry = OpLabel
%old = OpLoad %u32 %v
%thrice = OpIMul %u32 %old %three
%new = OpIAdd %u32 %thrice %n
OpStore %v %new
OpReturn
OpFunctionEnd`))
}

func TestEachStreamHasAQueueAndNothingLeaks(t *testing.T) {
	var mu sync.Mutex
	live, queues := map[string]int{}, map[uint64]bool{}
	d := altered(t, opencl.Options{}, func(api *cl.API) {
		ffitest.Watch(api, func(name string, args []reflect.Value) {
			mu.Lock()
			defer mu.Unlock()
			if name == "ClEnqueueNDRangeKernel" {
				queues[args[0].Uint()] = true
			}
			kinds := map[string]string{"Buffer": "MemObject", "SubBuffer": "MemObject", "ProgramWithIL": "Program", "CommandQueueWithProperties": "CommandQueue"}
			if kind, ok := strings.CutPrefix(name, "ClCreate"); ok && kinds[kind] != "" {
				live[kinds[kind]]++
			} else if ok {
				live[kind]++
			} else if kind, ok := strings.CutPrefix(name, "ClRelease"); ok {
				live[kind]--
			} else if strings.HasPrefix(name, "ClEnqueue") && args[len(args)-1].Type() == reflect.TypeFor[*uintptr]() {
				live["Event"]++
			}
		})
	})
	count := func(kind string) int {
		mu.Lock()
		defer mu.Unlock()
		return live[kind]
	}
	whole := devicetest.Upload(t, d, make([]float32, 128))
	call, first, second := bindStore(t, d, whole.Slice(256, 4)), d.NewStream(), d.NewStream()
	for range 300 {
		first.Enqueue(call)
	}
	second.Wait(first.Record())
	second.Enqueue(call)
	second.Fill(whole.Slice(1, 7), 0)
	testfiles.Must(t, second.Sync(t.Context()))
	if got := devicetest.Download[float32](t, whole); slices.Index(got, 1) != 64 || len(queues) != 2 || count("Event") != 0 {
		t.Errorf("got %v on %d queues, with %d events left", got, len(queues), count("Event"))
	}
	// The call's sub-buffer would keep the memory.
	before := count("MemObject")
	if testfiles.Must(t, whole.Free()); count("MemObject") != before-3 {
		t.Errorf("freeing leaves %d of %d objects", count("MemObject"), before)
	}
	testfiles.Must(t, d.Close())
	for kind, count := range live {
		if count != 0 {
			t.Errorf("%d of %s outlive the device", count, kind)
		}
	}
}

// pocl crashes now and then when a command names a buffer that has sub-buffers, so this looks for the cause.
func TestNoCommandNamesABufferWithSubBuffers(t *testing.T) {
	var mu sync.Mutex
	parents, named := map[uint64]bool{}, map[uint64]string{}
	d := altered(t, opencl.Options{}, func(api *cl.API) {
		ffitest.Watch(api, func(name string, args []reflect.Value) {
			mu.Lock()
			defer mu.Unlock()
			switch {
			case name == "ClCreateSubBuffer":
				parents[args[0].Uint()] = true
			case name == "ClSetKernelArg" && args[1].Uint() == 0:
				named[uint64(*(*uintptr)(args[3].UnsafePointer()))] = name
			case strings.HasPrefix(name, "ClEnqueue"):
				for _, arg := range args {
					if arg.Kind() == reflect.Uintptr {
						named[arg.Uint()] = name
					}
				}
			}
		})
	})
	whole, s := devicetest.Upload(t, d, make([]float32, 128)), d.NewStream()
	s.Enqueue(bindStore(t, d, whole.Slice(256, 4)))
	s.Enqueue(bindStore(t, d, whole))
	s.Copy(whole.Slice(4, 4), whole.Slice(256, 4))
	s.Fill(whole.Slice(256, 4), 0)
	testfiles.Must(t, s.Sync(t.Context()))
	if got := devicetest.Download[float32](t, whole); got[0] != 1 || got[1] != 1 || got[64] != 0 || len(parents) != 1 {
		t.Errorf("got %v, and sub-buffers of %d buffers", got, len(parents))
	}
	for parent := range parents {
		if name, ok := named[parent]; ok {
			t.Errorf("%s was given the buffer itself", name)
		}
	}
}

// A driver need not pass a command's failure on to the commands after it.
func TestAKernelThatFailsIsNamed(t *testing.T) {
	var failed sync.Map
	failNext := false
	d := altered(t, opencl.Options{}, func(api *cl.API) {
		launch, ask, release := api.ClEnqueueNDRangeKernel, api.ClGetEventInfo, api.ClReleaseEvent
		api.ClEnqueueNDRangeKernel = func(queue, kernel uintptr, dimensions uint32, offset uintptr, global, local []uintptr, waits uint32, list uintptr, event *uintptr) cl.Result {
			result := launch(queue, kernel, dimensions, offset, global, local, waits, list, event)
			if failNext {
				api.ClFinish(queue)
				failed.Store(*event, true)
				failNext = false
			}
			return result
		}
		api.ClGetEventInfo = func(event uintptr, query uint32, room uintptr, status *cl.Result, size uintptr) cl.Result {
			result := ask(event, query, room, status, size)
			if _, ok := failed.Load(event); ok {
				*status = cl.CL_OUT_OF_RESOURCES
			}
			return result
		}
		api.ClReleaseEvent = func(event uintptr) cl.Result {
			failed.Delete(event)
			return release(event)
		}
	})
	call := bindStore(t, d, devicetest.Output[float32](t, d, 1))
	for _, count := range []int{2, 300} {
		s := d.NewStream()
		failNext = true
		for range count {
			s.Enqueue(call)
		}
		judge.WantError(t, s.Sync(t.Context()), "kernel k: running it: the kernel faulted")
	}
}

func TestWhatTheCompilerMadeOfAKernel(t *testing.T) {
	d := altered(t, opencl.Options{}, answers{cl.CL_DEVICE_SUB_GROUP_SIZES_INTEL: device.Bytes([]uint64{8, 16})}.give, func(api *cl.API) {
		api.ClGetKernelWorkGroupInfo = func(_, _ uintptr, query uint32, _ uintptr, value []byte, size *uintptr) cl.Result {
			answer := map[uint32]uint64{cl.CL_KERNEL_WORK_GROUP_SIZE: 64, cl.CL_KERNEL_SPILL_MEM_SIZE_INTEL: 256, cl.CL_KERNEL_REGISTER_COUNT_INTEL: 128}[query]
			if copy(value, device.Bytes([]uint64{answer})); size != nil {
				*size = 8
			}
			return 0
		}
	})
	k := store("1.2").assemble(t)
	program, err := d.Load(k)
	if testfiles.Must(t, err); program.Info().SpillBytes != 32 || program.Info().Registers != 128 {
		t.Errorf("got %+v", program.Info())
	}
	k.Block = device.Dim3{X: 128}
	judge.WantRefusal(t, d, k, "has registers for 64 threads of k")
}

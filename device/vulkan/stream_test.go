package vulkan_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/device/vulkan"
	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/internal/testtool/judge"
)

// tally counts the calls of each function.
type tally struct {
	sync.Mutex
	calls map[string]int
}

func (c *tally) watch(api *vk.API) {
	c.calls = map[string]int{}
	ffitest.Watch(api, func(name string, _ []reflect.Value) {
		c.Lock()
		defer c.Unlock()
		c.calls[name]++
	})
}

// take returns the counts since the last take.
func (c *tally) take() (calls map[string]int) {
	c.Lock()
	defer c.Unlock()
	calls, c.calls = c.calls, map[string]int{}
	return calls
}

// stepKernel makes v 3v + n, so that the result tells the order of its launches.
func stepKernel(t *testing.T) device.Kernel {
	return judge.GLSL(t, "vulkan1.3", "layout(binding = 0) buffer B { uint v; }; layout(push_constant) uniform P { uint n; }; void main() { v = 3 * v + n; }")
}

// steps returns calls that add 0, 1, 2 and so on to a number that starts at 0.
func steps(t *testing.T, d device.Device, count int) (v device.Buffer, calls []device.Call) {
	t.Helper()
	program, err := d.Load(stepKernel(t))
	testfiles.Must(t, err)
	v = devicetest.Upload(t, d, []uint32{0})
	for n := range uint32(count) {
		call, err := program.Bind(device.Launch{Grid: device.Dim3{X: 1}, Args: []device.Arg{v, device.U32(n)}})
		testfiles.Must(t, err)
		calls = append(calls, call)
	}
	return v, calls
}

func stepped(v uint32, from, to uint32) uint32 {
	for n := from; n < to; n++ {
		v = 3*v + n
	}
	return v
}

func enqueue(calls []device.Call) func(device.Stream) {
	return func(s device.Stream) {
		for _, call := range calls {
			s.Enqueue(call)
		}
	}
}

func TestDispatchesShareCommandBuffers(t *testing.T) {
	var count tally
	d := altered(t, count.watch)
	v, calls := steps(t, d, 300)
	s, want := d.NewStream(), uint32(0)
	for round := range 3 {
		count.take()
		enqueue(calls)(s)
		testfiles.Must(t, s.Sync(t.Context()))
		made := count.take()
		if made["VkQueueSubmit2"] > 3 || made["VkCmdBindPipeline"] > 3 || made["VkCmdPipelineBarrier"] != 300 || round == 2 && made["VkAllocateCommandBuffers"] > 2 {
			t.Errorf("300 dispatches take %v", made)
		}
		if want = stepped(want, 0, 300); devicetest.Download[uint32](t, v)[0] != want {
			t.Errorf("the dispatches ran out of order")
		}
	}
}

func TestAGraphIsRecordedOnlyWhenItChanges(t *testing.T) {
	var count tally
	d := altered(t, count.watch)
	v, calls := steps(t, d, 200)
	graph, err := d.Capture(enqueue(calls))
	testfiles.Must(t, err)
	s := d.NewStream()
	count.take()
	s.Replay(graph)
	s.Replay(graph)
	if made := count.take(); made["VkQueueSubmit2"] != 2 || made["VkBeginCommandBuffer"] != 0 {
		t.Errorf("two replays take %v", made)
	}
	testfiles.Must(t, calls[0].SetArg(1, device.U32(7)))
	s.Replay(graph)
	s.Replay(graph)
	testfiles.Must(t, errors.Join(graph.Close(), s.Sync(t.Context())))
	if made := count.take(); made["VkCmdDispatch"] != 200 {
		t.Errorf("two replays after a change take %v", made)
	}
	want := stepped(stepped(0, 0, 200), 0, 200)
	if want = stepped(3*stepped(3*want+7, 1, 200)+7, 1, 200); devicetest.Download[uint32](t, v)[0] != want {
		t.Error("a replay had the wrong arguments")
	}
}

func TestEnqueueAllocatesNothing(t *testing.T) {
	judge.EnqueueAllocatesNothing(t, drivers.Lavapipe(t), stepKernel(t), func(b device.Buffer) []device.Arg { return []device.Arg{b, device.U32(1)} })
}

func TestRandomWork(t *testing.T) { judge.RandomWork(t, altered(t), stepKernel(t)) }

func TestTimeIsTakenWithinOneCommandBuffer(t *testing.T) {
	var count tally
	d := altered(t, count.watch)
	program, err := d.Load(stepKernel(t))
	testfiles.Must(t, err)
	launch := device.Launch{Grid: device.Dim3{X: 1}, Args: []device.Arg{devicetest.Output[uint32](t, d, 1), device.U32(0)}}
	count.take()
	elapsed, err := program.Time(t.Context(), launch, 200)
	if made := count.take(); err != nil || elapsed <= 0 || made["VkQueueSubmit2"] != 1 || made["VkCmdWriteTimestamp"] != 2 {
		t.Errorf("%v, %v, by %v", elapsed, err, made)
	}
}

func TestAFailedSubmissionSticks(t *testing.T) {
	fail := false
	d := altered(t, func(api *vk.API) {
		submit := api.VkQueueSubmit2
		api.VkQueueSubmit2 = func(queue uintptr, count uint32, info *vk.VkSubmitInfo2, fence uintptr) vk.Result {
			if fail {
				return vk.VK_ERROR_DEVICE_LOST
			}
			return submit(queue, count, info, fence)
		}
	})
	_, calls := steps(t, d, 1)
	for _, count := range []int{1, 300} {
		s := d.NewStream()
		s.Enqueue(calls[0])
		s.Record()
		fail = true
		enqueue(slices.Repeat(calls, count))(s)
		s.Record()
		judge.WantError(t, s.Sync(t.Context()), "kernel main: submitting commands: the device was lost")
		fail = false
		judge.WantError(t, s.Sync(t.Context()), "the device was lost")
	}
	testfiles.Must(t, d.Close())
}

func TestAPooledBufferEndsWhereItsUserThinks(t *testing.T) {
	d := altered(t)
	program, err := d.Load(reacher(t, 32, false))
	testfiles.Must(t, err)
	s, out := d.NewStream(), devicetest.Output[uint32](t, d, 2)
	b, err := s.Alloc(5)
	testfiles.Must(t, err)
	s.Fill(b, 2)
	s.Launch(program, device.Launch{Grid: device.Dim3{X: 1}, Args: []device.Arg{b, out}})
	testfiles.Must(t, s.Sync(t.Context()))
	if sum := devicetest.Download[uint32](t, out)[1]; sum != 4 {
		t.Errorf("the sum is %d", sum)
	}
}

// Without robustBufferAccess2, a stray access may go anywhere in the buffer that is bound.
func TestASliceIsItsOwnBufferOnALesserDevice(t *testing.T) {
	var sizes []uint64
	d := altered(t, without("robustBufferAccess2"), func(api *vk.API) {
		create := api.VkCreateBuffer
		api.VkCreateBuffer = func(device uintptr, info *vk.VkBufferCreateInfo, allocator uintptr, buffer *uintptr) vk.Result {
			sizes = append(sizes, info.Size)
			return create(device, info, allocator, buffer)
		}
	})
	whole, out := devicetest.Upload(t, d, make([]uint32, 128)), devicetest.Output[uint32](t, d, 2)
	sizes = nil
	devicetest.Run(t, d, reacher(t, 32, true), device.Dim3{X: 1}, whole.Slice(256, 12), out)
	if got := devicetest.Download[uint32](t, whole)[63:68]; !slices.Equal(got, []uint32{0, 7, 7, 7, 0}) || !slices.Equal(sizes, []uint64{12}) {
		t.Errorf("got %v, through buffers of %v bytes", got, sizes)
	}
}

func TestPipelineCacheFile(t *testing.T) {
	drivers.UseLavapipe(t)
	path, kernel := filepath.Join(t.TempDir(), "new", "cache"), stepKernel(t)
	// run returns what the driver was given of the file.
	run := func(changes ...func(*vk.API)) (given []byte, err error) {
		d := openAltered(t, vulkan.Options{PipelineCache: path}, append(changes, func(api *vk.API) {
			create, compile := api.VkCreatePipelineCache, api.VkCreateComputePipelines
			api.VkCreatePipelineCache = func(device uintptr, info *vk.VkPipelineCacheCreateInfo, allocator uintptr, cache *uintptr) vk.Result {
				given = bytes.Clone(unsafe.Slice((*byte)(info.PInitialData), info.InitialDataSize))
				return create(device, info, allocator, cache)
			}
			api.VkCreateComputePipelines = func(device, cache uintptr, count uint32, info *vk.VkComputePipelineCreateInfo, allocator uintptr, pipeline *uintptr) vk.Result {
				if cache == 0 {
					t.Error("a pipeline is compiled without the cache")
				}
				return compile(device, cache, count, info, allocator, pipeline)
			}
		})...)
		_, err = d.Load(kernel)
		return given, errors.Join(err, d.Close())
	}
	if given, err := run(); err != nil || len(given) != 0 {
		t.Fatalf("with no file: %q, %v", given, err)
	}
	good := []byte(judge.ReadFile(t, path))
	if given, err := run(); err != nil || len(given) == 0 || !bytes.HasSuffix(good, given) {
		t.Errorf("the driver is given %q of %q: %v", given, good, err)
	}
	flipped := bytes.Clone(good)
	flipped[len(flipped)-1] ^= 1
	for _, damaged := range [][]byte{{}, good[:10], good[:len(good)-1], flipped, bytes.Replace(good, []byte("cache 1"), []byte("cache 2"), 1)} {
		testfiles.Must(t, os.WriteFile(path, damaged, 0o600))
		if given, err := run(); err != nil || len(given) != 0 || judge.ReadFile(t, path) != string(good) {
			t.Errorf("the driver is given %q of %q: %v", given, damaged, err)
		}
	}
	newer := withProperties(vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, func(p *vk.VkPhysicalDeviceProperties2) { p.Properties.DriverVersion++ })
	if given, err := run(newer); err != nil || len(given) != 0 {
		t.Errorf("another driver is given %q: %v", given, err)
	}
	path = filepath.Dir(path)
	_, err := run()
	judge.WantError(t, err, "storing the pipeline cache")
}

// withStatistics plays a driver that has statistics. Lavapipe and the layers must not learn of them.
func withStatistics(lanes uint32, statistics map[string]uint64) func(*vk.API) {
	const extension, features = "VK_KHR_pipeline_executable_properties", 1000269000
	return func(api *vk.API) {
		withExtension(extension, new([]string))(api)
		query, create, compile := api.VkGetPhysicalDeviceFeatures2, api.VkCreateDevice, api.VkCreateComputePipelines
		hide := func(chain unsafe.Pointer) (restore func()) {
			before := (*vk.Features)(chain)
			for (*vk.Features)(before.PNext).SType != features {
				before = (*vk.Features)(before.PNext)
			}
			hidden := (*vk.Features)(before.PNext)
			before.PNext, hidden.Has[0] = hidden.PNext, 1
			return func() { before.PNext = unsafe.Pointer(hidden) }
		}
		api.VkGetPhysicalDeviceFeatures2 = func(physical uintptr, chain unsafe.Pointer) {
			defer hide(chain)()
			query(physical, chain)
		}
		api.VkCreateDevice = func(physical uintptr, info *vk.VkDeviceCreateInfo, allocator uintptr, device *uintptr) vk.Result {
			defer hide(info.PNext)()
			return create(physical, info, allocator, device)
		}
		captured := false
		api.VkCreateComputePipelines = func(device, cache uintptr, count uint32, info *vk.VkComputePipelineCreateInfo, allocator uintptr, pipeline *uintptr) vk.Result {
			captured, info.Flags = info.Flags == vk.VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR, 0
			return compile(device, cache, count, info, allocator, pipeline)
		}
		api.VkGetPipelineExecutablePropertiesKHR = func(_ uintptr, _ *vk.VkPipelineInfoKHR, count *uint32, list []vk.VkPipelineExecutablePropertiesKHR) vk.Result {
			if *count = 1; list != nil {
				list[0].SubgroupSize = lanes
			}
			return 0
		}
		api.VkGetPipelineExecutableStatisticsKHR = func(_ uintptr, _ *vk.VkPipelineExecutableInfoKHR, count *uint32, list []vk.VkPipelineExecutableStatisticKHR) vk.Result {
			*count = 0
			for name, value := range statistics {
				if list != nil && captured {
					copy(list[*count].Name[:], name)
					list[*count].Value = value
				}
				*count++
			}
			return 0
		}
	}
}

func TestRegistersAndSpills(t *testing.T) {
	kernel := judge.GLSL(t, "vulkan1.3", "layout(local_size_y = 4) in; shared float s[10]; void main() { s[1] = 1; }")
	for want, change := range map[[2]int]func(*vk.API){
		{0, 0}:    func(*vk.API) {},
		{168, 48}: withStatistics(32, map[string]uint64{"Register Count": 168, "Local Memory Size": 1<<36 + 32, "Stack Size": 16, "Binary Size": 9000}),
		{96, 160}: withStatistics(64, map[string]uint64{"VGPRs": 96, "SGPRs": 108, "Spilled VGPRs": 40, "Scratch size": 10240}),
	} {
		program, err := altered(t, change).Load(kernel)
		testfiles.Must(t, err)
		one := device.Dim3{}.Filled()
		if got := program.Info(); got != (device.ProgramInfo{Name: "main", Block: device.Dim3{X: 1, Y: 4, Z: 1}, Cluster: one, Registers: want[0], SpillBytes: want[1], SharedBytes: 40}) {
			t.Errorf("got %+v, want %v", got, want)
		}
	}
}

package cl

import "github.com/gpuisa/gpuisa/internal/ffi"

// Bind returns the functions of a loader. Those that queuing a launch needs allocate nothing.
func Bind(library ffi.Library) (*API, error) {
	api, err := ffi.Bind[API](library)
	if err != nil {
		return nil, err
	}
	launch, flush := ffi.Address(library, api, &api.ClEnqueueNDRangeKernel), ffi.Address(library, api, &api.ClFlush)
	ask, release := ffi.Address(library, api, &api.ClGetEventInfo), ffi.Address(library, api, &api.ClReleaseEvent)

	api.ClEnqueueNDRangeKernel = func(queue, kernel uintptr, dimensions uint32, offset uintptr, global, local []uintptr, waits uint32, list uintptr, event *uintptr) Result {
		f := ffi.NewFrame()
		return Result(f.Call(launch, queue, kernel, uintptr(dimensions), offset, ffi.Slice(f, global), ffi.Slice(f, local), uintptr(waits), list, ffi.Pointer(f, event)))
	}
	api.ClFlush = func(queue uintptr) Result { return Result(ffi.NewFrame().Call(flush, queue)) }
	api.ClGetEventInfo = func(event uintptr, query uint32, room uintptr, status *Result, size uintptr) Result {
		f := ffi.NewFrame()
		return Result(f.Call(ask, event, uintptr(query), room, ffi.Pointer(f, status), size))
	}
	api.ClReleaseEvent = func(event uintptr) Result { return Result(ffi.NewFrame().Call(release, event)) }
	return api, nil
}

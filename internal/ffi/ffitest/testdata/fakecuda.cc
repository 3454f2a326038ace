// A stand-in for the CUDA driver, compiled against its real header, that is strict about the rules of its reference.
//
// Device memory is host memory. Queued work runs only when an event after it is asked about for the second time, so what
// nothing orders is seen not to be done. Its clock gives a kernel 2 ms and a copy 3 ms. It refuses:
//   - a call from a thread on which the context is not current, and a handle that is not live;
//   - a copy that leaves its allocation, or whose host side is not pinned;
//   - the freeing of memory, or the unloading of a module, that queued work uses, and a replay that uses either;
//   - in a capture, what CUDA forbids there, and the end of one on another thread;
//   - the last release of the context, if anything is left in it or it is still current on a thread.
//
// A module's kernels are the names after ".entry". "step" is the contract test's; the rest take (pointer, u32, tensor map).
// "describe" writes what it was launched with to the pointer, as text; "fault" breaks the context; "slow" runs for as many
// milliseconds as the u32 says; "empty" takes (pointer, u32) and three tensor maps, and is checked but never queued.
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

struct CUctx_st { int retained, pushes; CUresult fault; double clock; } primary;
struct CUfunc_st { std::string name; CUmodule module; std::vector<size_t> sizes; int maxShared = 48 << 10, largeClusters = 0, cluster = 0; bool isEmpty = false; };
struct CUmod_st { std::deque<CUfunc_st> functions; };
struct Point { CUstream stream; bool asked, reached; double time; };
struct Work {
  std::function<void()> run;
  double milliseconds;
  std::vector<const void *> uses;  // addresses in memory, and modules
  unsigned lasts;                  // milliseconds of real time
  std::shared_ptr<Point> waitsFor, reaches;
};
struct CUgraphNode_st { Work work; CUfunction function; CUlaunchAttributeValue cluster; std::string flags; size_t index; };
struct CUgraph_st { std::deque<CUgraphNode_st> nodes; };
struct CUgraphExec_st { CUgraph from; std::vector<Work> works; };
struct CUstream_st { std::deque<Work> queue; double busyUntil; CUgraph capture; CUgraphNode last; bool invalidated; } defaultStream;
struct CUevent_st { bool timed; std::shared_ptr<Point> point; };
struct Range { size_t size; bool host; };

static std::mutex driver;
static std::unordered_set<void *> objects;
static std::unordered_set<CUstream> streams = {&defaultStream};
static std::map<const char *, Range> ranges;
static size_t allocated;
static long calls;
static int version = 13010;
static thread_local int depth;
static thread_local CUstream capturing;

static bool inContext() { return depth > 0; }
template <class T> static T *make() { T *p = new T(); objects.insert(p); return p; }
template <class T> static CUresult unmake(T *p) { objects.erase(p); delete p; return CUDA_SUCCESS; }
static double now() { timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec * 1e3 + t.tv_nsec / 1e6; }
static CUresult invalidate() { capturing->invalidated = true; return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED; }

#define OK return CUDA_SUCCESS
#define REQUIRE(condition, error) if (!(condition)) return CUDA_ERROR_##error
#define IN_CONTEXT REQUIRE(inContext(), INVALID_CONTEXT); std::lock_guard guard(driver); calls++
#define HEALTHY IN_CONTEXT; if (primary.fault) return primary.fault
#define LIVE(handle) REQUIRE(objects.count(handle), INVALID_HANDLE)
#define NOT_CAPTURING if (capturing) return invalidate()
#define STREAM(s) if (!s) s = &defaultStream; REQUIRE(streams.count(s), INVALID_HANDLE)

// For tests: the calls so far that needed the context, the objects that are live, and the version to claim.
extern "C" long fakeCalls() { std::lock_guard guard(driver); return calls; }
extern "C" long fakeObjects() { std::lock_guard guard(driver); return objects.size() + ranges.size(); }
extern "C" void fakeSetVersion(int v) { version = v; }

#define ERRORS(X) X(INVALID_VALUE) X(INVALID_CONTEXT) X(INVALID_HANDLE) X(INVALID_PTX) X(OUT_OF_MEMORY) X(ILLEGAL_ADDRESS) X(NOT_FOUND) \
  X(ILLEGAL_STATE) X(NOT_READY) X(STREAM_CAPTURE_UNSUPPORTED) X(STREAM_CAPTURE_INVALIDATED) X(STREAM_CAPTURE_WRONG_THREAD) \
  X(STREAM_CAPTURE_ISOLATION) X(COOPERATIVE_LAUNCH_TOO_LARGE) X(INVALID_CLUSTER_SIZE)
#define NAME(e) case CUDA_ERROR_##e: *name = "CUDA_ERROR_" #e; OK;
CUresult cuGetErrorName(CUresult e, const char **name) { switch (e) { ERRORS(NAME) default: return CUDA_ERROR_INVALID_VALUE; } }
CUresult cuGetErrorString(CUresult e, const char **text) { *text = e == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "the fake driver objects"; OK; }

// The device and its context.

const int multiprocessors = 132, blocksEach = 2;
CUresult cuInit(unsigned flags) { REQUIRE(!flags, INVALID_VALUE); OK; }
CUresult cuDriverGetVersion(int *v) { *v = version; OK; }
CUresult cuDeviceGetCount(int *count) { *count = 1; OK; }
CUresult cuDeviceGet(CUdevice *device, int) { *device = 7; OK; }
CUresult cuDeviceGetName(char *name, int size, CUdevice device) { snprintf(name, size, "Fake GPU %d", device); OK; }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice) {
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 9; OK;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 0; OK;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = multiprocessors; OK;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = 232448; OK;
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = 1024; OK;
  case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH: case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH: *value = 1; OK;
  case CU_DEVICE_ATTRIBUTE_WARP_SIZE: *value = 32; OK;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
}
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice) { std::lock_guard guard(driver); primary.retained++; *context = &primary; OK; }
CUresult cuDevicePrimaryCtxRelease(CUdevice) {
  std::lock_guard guard(driver);
  if (--primary.retained) OK;
  bool clean = objects.empty() && ranges.empty() && !primary.pushes;
  primary = {}, objects.clear(), ranges.clear(), streams = {&defaultStream}, defaultStream = {}, allocated = 0;
  return clean ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
}
CUresult cuCtxPushCurrent(CUcontext context) {
  REQUIRE(context == &primary && primary.retained, INVALID_CONTEXT);
  depth++, __atomic_add_fetch(&primary.pushes, 1, __ATOMIC_RELAXED);
  OK;
}
CUresult cuCtxPopCurrent(CUcontext *context) {
  REQUIRE(inContext(), INVALID_CONTEXT);
  depth--, __atomic_sub_fetch(&primary.pushes, 1, __ATOMIC_RELAXED);
  if (context) *context = &primary;
  OK;
}

// Streams and events.

static CUresult submit(CUstream s, Work work) {
  STREAM(s);
  if (!s->capture) { s->queue.push_back(std::move(work)); OK; }
  REQUIRE(!s->invalidated, STREAM_CAPTURE_INVALIDATED);
  s->capture->nodes.push_back({std::move(work), nullptr, {}, "", s->capture->nodes.size()});
  s->last = &s->capture->nodes.back();
  OK;
}
// reach runs what a point is after, as far as real time lets it.
static bool reach(const std::shared_ptr<Point> &point) {
  for (CUstream s = point->stream; !point->reached; s->queue.pop_front()) {
    Work &work = s->queue.front();
    if (work.waitsFor && !reach(work.waitsFor)) return false;
    if (work.lasts) s->busyUntil = now() + work.lasts, work.lasts = 0;
    if (s->busyUntil && now() < s->busyUntil) return false;
    s->busyUntil = 0, primary.clock += work.milliseconds;
    if (work.run && !primary.fault) work.run();
    if (work.reaches) work.reaches->reached = true, work.reaches->time = primary.clock;
  }
  return true;
}
static bool inUse(const void *start, size_t size) {
  for (CUstream s : streams)
    for (Work &work : s->queue)
      for (const void *p : work.uses)
        if (p >= start && p < (const char *)start + size) return !primary.fault;
  return false;
}
CUresult cuStreamCreate(CUstream *s, unsigned flags) {
  HEALTHY;
  REQUIRE(flags == CU_STREAM_NON_BLOCKING, INVALID_VALUE);
  streams.insert(*s = make<CUstream_st>());
  OK;
}
// CUDA allows this of a stream with work, but the device has promised not to.
CUresult cuStreamDestroy(CUstream s) {
  IN_CONTEXT; LIVE(s);
  REQUIRE((s->queue.empty() || primary.fault) && !s->capture, ILLEGAL_STATE);
  streams.erase(s);
  return unmake(s);
}
CUresult cuStreamWaitEvent(CUstream s, CUevent e, unsigned flags) {
  HEALTHY; STREAM(s); LIVE(e);
  REQUIRE(!flags && e->point, INVALID_VALUE);
  REQUIRE(!s->capture, STREAM_CAPTURE_ISOLATION);
  return submit(s, {nullptr, 0, {}, 0, e->point});
}
CUresult cuEventCreate(CUevent *e, unsigned flags) { HEALTHY; (*e = make<CUevent_st>())->timed = !(flags & CU_EVENT_DISABLE_TIMING); OK; }
CUresult cuEventDestroy(CUevent e) { IN_CONTEXT; LIVE(e); return unmake(e); }
CUresult cuEventRecord(CUevent e, CUstream s) {
  HEALTHY; STREAM(s); LIVE(e);
  REQUIRE(!s->capture, STREAM_CAPTURE_UNSUPPORTED);
  e->point = std::make_shared<Point>(Point{s});
  return submit(s, {nullptr, 0, {}, 0, nullptr, e->point});
}
CUresult cuEventQuery(CUevent e) {
  HEALTHY; NOT_CAPTURING; LIVE(e);
  REQUIRE(e->point, INVALID_HANDLE);
  bool done = e->point->asked ? reach(e->point) : e->point->reached;
  e->point->asked = true;
  return primary.fault ? primary.fault : done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end) {
  IN_CONTEXT; LIVE(start); LIVE(end);
  REQUIRE(start->timed && end->timed && start->point && end->point, INVALID_HANDLE);
  REQUIRE(start->point->reached && end->point->reached, NOT_READY);
  *ms = end->point->time - start->point->time;
  OK;
}

// Memory.

static const Range *rangeOf(const void *start, size_t size) {
  auto after = ranges.upper_bound((const char *)start);
  if (after == ranges.begin()) return nullptr;
  auto &[base, range] = *--after;
  return (const char *)start + size <= base + range.size ? &range : nullptr;
}
static bool holds(const void *start, size_t size, bool host) { auto r = rangeOf(start, size); return r && r->host == host; }
static CUresult allocate(void **start, size_t size, bool host) {
  HEALTHY; NOT_CAPTURING;
  REQUIRE(size, INVALID_VALUE);
  REQUIRE(size <= (1 << 30) - allocated && !posix_memalign(start, 256, size), OUT_OF_MEMORY);
  ranges[(char *)*start] = {size, host}, allocated += size;
  OK;
}
static CUresult release(void *start, bool host) {
  IN_CONTEXT; NOT_CAPTURING;
  auto found = ranges.find((char *)start);
  REQUIRE(found != ranges.end() && found->second.host == host, INVALID_VALUE);
  REQUIRE(!inUse(start, found->second.size), ILLEGAL_STATE);
  allocated -= found->second.size, ranges.erase(found), free(start);
  OK;
}
static CUresult copy(void *dst, bool toHost, const void *src, bool fromHost, size_t n, CUstream s) {
  HEALTHY;
  REQUIRE(holds(dst, n, toHost) && holds(src, n, fromHost), INVALID_VALUE);
  return submit(s, {[=] { memcpy(dst, src, n); }, 3, {dst, src}});
}
CUresult cuMemAlloc(CUdeviceptr *address, size_t size) { return allocate((void **)address, size, false); }
CUresult cuMemHostAlloc(void **start, size_t size, unsigned) { return allocate(start, size, true); }
CUresult cuMemFree(CUdeviceptr address) { return release((void *)address, false); }
CUresult cuMemFreeHost(void *start) { return release(start, true); }
CUresult cuMemcpyHtoDAsync(CUdeviceptr dst, const void *src, size_t n, CUstream s) { return copy((void *)dst, false, src, true, n, s); }
CUresult cuMemcpyDtoHAsync(void *dst, CUdeviceptr src, size_t n, CUstream s) { return copy(dst, true, (void *)src, false, n, s); }
CUresult cuMemcpyDtoDAsync(CUdeviceptr dst, CUdeviceptr src, size_t n, CUstream s) { return copy((void *)dst, false, (void *)src, false, n, s); }
CUresult cuMemsetD32Async(CUdeviceptr dst, unsigned word, size_t count, CUstream s) {
  HEALTHY;
  REQUIRE(dst % 4 == 0 && holds((void *)dst, 4 * count, false), INVALID_VALUE);
  return submit(s, {[=] { std::fill_n((unsigned *)dst, count, word); }, 3, {(void *)dst}});
}

// Modules. A cubin has one kernel, "describe".

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options, void **values) {
  HEALTHY; NOT_CAPTURING;
  const char *text = strncmp((const char *)image, "\177ELF", 4) ? (const char *)image : ".version .entry describe";
  if (!strstr(text, ".version")) {
    char *log = nullptr;
    size_t size = 0;
    for (unsigned i = 0; i < count; i++) {
      if (options[i] == CU_JIT_ERROR_LOG_BUFFER) log = (char *)values[i];
      if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) size = (unsigned)(size_t)values[i];
    }
    snprintf(log, size, "line 1; fatal: Missing .version directive\n");
    return CUDA_ERROR_INVALID_PTX;
  }
  CUmodule m = *module = make<CUmod_st>();
  for (char name[32]; (text = strstr(text, ".entry ")) && sscanf(text += 7, "%31[a-z]", name);) {
    CUfunc_st f = {name, m, {8, 4, 128}};
    if (f.name == "step") f.sizes = {8, 8, 4, 4, 4};
    if (f.name == "empty") f.sizes = {8, 4, 128, 128, 128}, f.isEmpty = true;
    if (const char *fixed = strstr(text, ".reqnctapercluster")) f.cluster = atoi(fixed + 18);
    m->functions.push_back(f);
  }
  OK;
}
CUresult cuModuleUnload(CUmodule m) { IN_CONTEXT; NOT_CAPTURING; LIVE(m); REQUIRE(!inUse(m, 1), ILLEGAL_STATE); return unmake(m); }
CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule m) { IN_CONTEXT; LIVE(m); *count = m->functions.size(); OK; }
CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned count, CUmodule m) {
  IN_CONTEXT; LIVE(m);
  while (count--) functions[count] = &m->functions[count];
  OK;
}
CUresult cuModuleGetFunction(CUfunction *function, CUmodule m, const char *name) {
  IN_CONTEXT; LIVE(m);
  for (auto &f : m->functions) if (f.name == name) { *function = &f; OK; }
  return CUDA_ERROR_NOT_FOUND;
}
CUresult cuFuncGetName(const char **name, CUfunction f) { IN_CONTEXT; *name = f->name.c_str(); OK; }
CUresult cuFuncGetParamInfo(CUfunction f, size_t i, size_t *offset, size_t *size) {
  IN_CONTEXT;
  REQUIRE(i < f->sizes.size(), INVALID_VALUE);
  *offset = *size = 0;
  for (size_t j = 0; j <= i; j++) *offset = (*offset + *size + f->sizes[j] - 1) / f->sizes[j] * f->sizes[j], *size = f->sizes[j];
  OK;
}
CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction f) {
  IN_CONTEXT;
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = 384; OK;
  case CU_FUNC_ATTRIBUTE_NUM_REGS: *value = 168; OK;
  case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: *value = 24; OK;
  case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *value = 64; OK;
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH: *value = f->cluster; OK;
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT: case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH: *value = !!f->cluster; OK;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
}
CUresult cuFuncSetAttribute(CUfunction f, CUfunction_attribute attribute, int value) {
  IN_CONTEXT;
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) f->maxShared = value;
  if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) f->largeClusters = value;
  OK;
}

// A map has the tensor's address and, as from a driver up to 13.1, claims a large tensor whatever the size.
// One with NaN fill goes on with a text: what the tensor's first bytes spell, and then the arguments.
CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address, const cuuint64_t *dims,
                                const cuuint64_t *strides, const cuuint32_t *box, const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  IN_CONTEXT;
  REQUIRE((size_t)map % alignof(CUtensorMap) == 0 && (size_t)address % 16 == 0 && strides && holds(address, 1, false), INVALID_VALUE);
  *map = {{(cuuint64_t)address, 1 << 21}};
  if (fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) OK;
  char *out = (char *)map + 16;
  out += sprintf(out, "%.4s type %d modes %d,%d,%d,%d", (char *)address, type, interleave, swizzle, promotion, fill);
  for (unsigned i = 0; i < rank; i++) out += sprintf(out, " [%lu %lu %u %u]", dims[i], i ? strides[i - 1] : 0, box[i], steps[i]);
  OK;
}
CUresult cuTensorMapEncodeIm2col(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address, const cuuint64_t *dims,
                                 const cuuint64_t *strides, const int *lower, const int *upper, cuuint32_t channels, cuuint32_t pixels,
                                 const cuuint32_t *steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                 CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  cuuint32_t box[5] = {channels, pixels};
  CUresult result = cuTensorMapEncodeTiled(map, type, rank, address, dims, strides, box, steps, interleave, swizzle, promotion, fill);
  char *text = (char *)map + 16;
  sprintf(text + strlen(text), " %d to %d", lower[rank - 3], upper[rank - 3]);
  return result;
}
CUresult cuTensorMapEncodeIm2colWide(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address, const cuuint64_t *dims,
                                     const cuuint64_t *strides, int lower, int upper, cuuint32_t channels, cuuint32_t pixels,
                                     const cuuint32_t *steps, CUtensorMapInterleave interleave, CUtensorMapIm2ColWideMode mode,
                                     CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  int lowers[] = {lower, lower, lower}, uppers[] = {upper, upper, upper};
  CUresult result = cuTensorMapEncodeIm2col(map, type, rank, address, dims, strides, lowers, uppers, channels, pixels, steps, interleave, swizzle, promotion, fill);
  strcat((char *)map + 16, mode == CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128 ? " w128" : " w");
  return result;
}

// Launches.

static CUresult readAttributes(const CUlaunchConfig *c, CUfunction f, CUlaunchAttributeValue *shape, std::string *flags) {
  auto &cluster = shape->clusterDim;
  for (const CUlaunchAttribute *a = c->attrs; a < c->attrs + c->numAttrs; a++)
    if (a->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) *shape = a->value;
    else if (a->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION && a->value.programmaticStreamSerializationAllowed) *flags += " dependent";
    else if (a->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && a->value.cooperative) {
      REQUIRE(c->gridDimX * c->gridDimY * c->gridDimZ <= multiprocessors * blocksEach, COOPERATIVE_LAUNCH_TOO_LARGE);
      *flags += " cooperative";
    } else return CUDA_ERROR_INVALID_VALUE;
  if (f->cluster && !cluster.x) cluster = {(unsigned)f->cluster, 1, 1};
  REQUIRE(c->gridDimX && c->gridDimY && c->gridDimZ && c->blockDimX && c->blockDimY && c->blockDimZ && (int)c->sharedMemBytes <= f->maxShared, INVALID_VALUE);
  if (!cluster.x) OK;
  REQUIRE(c->gridDimX % cluster.x == 0 && c->gridDimY % cluster.y == 0 && c->gridDimZ % cluster.z == 0, INVALID_CLUSTER_SIZE);
  REQUIRE(cluster.x * cluster.y * cluster.z <= 8 || f->largeClusters, INVALID_CLUSTER_SIZE);
  OK;
}
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction, int threads, size_t) { IN_CONTEXT; REQUIRE(threads > 0, INVALID_VALUE); *blocks = blocksEach; OK; }
CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction f, const CUlaunchConfig *c) {
  IN_CONTEXT;
  CUlaunchAttributeValue shape = {};
  std::string flags;
  if (CUresult refused = readAttributes(c, f, &shape, &flags)) return refused;
  REQUIRE(shape.clusterDim.x, INVALID_VALUE);
  *clusters = multiprocessors * blocksEach / (shape.clusterDim.x * shape.clusterDim.y * shape.clusterDim.z);
  OK;
}
// kernel copies the arguments, as the driver does.
static Work kernel(CUfunction f, CUlaunchConfig c, CUlaunchAttributeValue shape, std::string flags, void **params) {
  if (f->isEmpty) return {};
  char *out = *(char **)params[0];
  if (f->name == "step") {
    unsigned *in = *(unsigned **)params[1], add = *(unsigned *)params[2] + (unsigned)*(float *)params[3], turns = *(unsigned *)params[4];
    auto step = [=] {
      for (unsigned i = 0; i < c.gridDimX * c.blockDimX; i++) {
        unsigned x = in[i];
        for (unsigned turn = 0; turn < turns; turn++) x = x * 3 + add;
        ((unsigned *)out)[i] = x;
      }
    };
    return {step, 2, {f->module, out, in}, turns / 1000};
  }
  unsigned value = *(unsigned *)params[1];
  CUtensorMap map;
  memcpy(&map, params[2], sizeof map);
  bool faults = f->name == "fault";
  auto describe = [=, cluster = shape.clusterDim, large = map.opaque[1] >> 21 & 1, text = std::string((char *)&map + 16)] {
    if (faults) primary.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    if (out)
      sprintf(out, "grid %u,%u,%u block %u,%u,%u cluster %u,%u,%u shared %u%s value %u%s map %s", c.gridDimX, c.gridDimY, c.gridDimZ, c.blockDimX,
              c.blockDimY, c.blockDimZ, cluster.x, cluster.y, cluster.z, c.sharedMemBytes, flags.c_str(), value, large ? " large" : "", text.c_str());
  };
  return {describe, 2, {f->module, out, (void *)map.opaque[0]}, f->name == "slow" ? value : 0};
}
static bool allLive(const Work &work) {
  for (const void *p : work.uses) if (p && !objects.count((void *)p) && !rangeOf(p, 0)) return false;
  return true;
}
CUresult cuLaunchKernelEx(const CUlaunchConfig *c, CUfunction f, void **params, void **extra) {
  HEALTHY;
  CUstream s = c->hStream;
  STREAM(s); LIVE(f->module);
  REQUIRE(params && !extra, INVALID_VALUE);
  CUlaunchAttributeValue shape = {};
  std::string flags;
  if (CUresult refused = readAttributes(c, f, &shape, &flags)) return refused;
  if (f->isEmpty && !s->capture) OK;
  Work work = kernel(f, *c, shape, flags, params);
  REQUIRE(allLive(work), INVALID_VALUE);
  if (CUresult refused = submit(s, std::move(work))) return refused;
  if (s->capture) s->last->function = f, s->last->cluster = shape, s->last->flags = flags;
  OK;
}

// Graphs.

CUresult cuStreamBeginCapture(CUstream s, CUstreamCaptureMode mode) {
  HEALTHY; LIVE(s);
  // The global mode would forbid other threads to allocate.
  REQUIRE(!s->capture && !capturing && mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, ILLEGAL_STATE);
  s->capture = make<CUgraph_st>(), s->last = nullptr, s->invalidated = false, capturing = s;
  OK;
}
CUresult cuStreamGetCaptureInfo(CUstream s, CUstreamCaptureStatus *status, cuuint64_t *, CUgraph *, const CUgraphNode **nodes,
                                const CUgraphEdgeData **edges, size_t *count) {
  IN_CONTEXT; LIVE(s);
  static const CUgraphEdgeData plain = {};
  REQUIRE(status && s->capture && nodes && edges, INVALID_VALUE);
  *status = CU_STREAM_CAPTURE_STATUS_ACTIVE, *nodes = &s->last, *edges = &plain, *count = !!s->last;
  OK;
}
CUresult cuStreamEndCapture(CUstream s, CUgraph *graph) {
  IN_CONTEXT; LIVE(s);
  REQUIRE(s->capture, ILLEGAL_STATE);
  REQUIRE(capturing == s, STREAM_CAPTURE_WRONG_THREAD);
  *graph = s->capture, s->capture = nullptr, capturing = nullptr;
  if (!s->invalidated) OK;
  unmake(*graph), *graph = nullptr;
  return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}
CUresult cuGraphInstantiate(CUgraphExec *exec, CUgraph graph, unsigned long long flags) {
  HEALTHY; LIVE(graph);
  REQUIRE(!flags, INVALID_VALUE);
  (*exec = make<CUgraphExec_st>())->from = graph;
  for (auto &node : graph->nodes) (*exec)->works.push_back(node.work);
  OK;
}
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *p) {
  HEALTHY; LIVE(exec); LIVE(exec->from);
  REQUIRE(node->index < exec->works.size() && &exec->from->nodes[node->index] == node, INVALID_VALUE);
  REQUIRE(node->function == p->func && p->kernelParams && !p->extra && p->gridDimX && p->gridDimY && p->gridDimZ, INVALID_VALUE);
  CUlaunchConfig c = {p->gridDimX, p->gridDimY, p->gridDimZ, p->blockDimX, p->blockDimY, p->blockDimZ, p->sharedMemBytes};
  exec->works[node->index] = kernel(p->func, c, node->cluster, node->flags, p->kernelParams);
  OK;
}
CUresult cuGraphLaunch(CUgraphExec exec, CUstream s) {
  HEALTHY; STREAM(s); LIVE(exec);
  REQUIRE(!s->capture, STREAM_CAPTURE_UNSUPPORTED);
  for (Work &work : exec->works) REQUIRE(allLive(work), INVALID_VALUE);
  for (Work &work : exec->works) if (work.run) submit(s, work);
  OK;
}
CUresult cuGraphExecDestroy(CUgraphExec exec) { IN_CONTEXT; LIVE(exec); return unmake(exec); }
CUresult cuGraphDestroy(CUgraph graph) { IN_CONTEXT; LIVE(graph); return unmake(graph); }

#include "fakecublas.h"

// A stand-in for the CUDA driver, cuBLAS and cuBLASLt, compiled against their real headers.
// Device memory is host memory. As in the real driver, a context is current on one thread only.
//
// A module's kernels are the names after ".entry"; all take (pointer, u32, tensor map).
// "describe" writes what it was launched with to the pointer, as text; "fault" breaks
// the context; "slow" runs for as many milliseconds as the u32 says.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct CUctx_st { int retained, live; CUresult fault; float clock; } primary;
struct CUfunc_st { char name[32]; int maxShared, largeClusters; };
struct CUmod_st { unsigned count; CUfunc_st functions[4]; };
struct CUevent_st { float time; };
static thread_local CUcontext current;

#define NEED_CONTEXT if (current != &primary) return CUDA_ERROR_INVALID_CONTEXT
#define OK return CUDA_SUCCESS
template <class T> static T *create() { primary.live++; return (T *)calloc(1, sizeof(T)); }
static void destroy(void *p) { primary.live--; free(p); }

#define ERRORS(X) X(INVALID_VALUE) X(INVALID_CONTEXT) X(INVALID_PTX) X(OUT_OF_MEMORY) X(ILLEGAL_ADDRESS) X(NOT_FOUND) X(ILLEGAL_STATE)
#define NAME(e) case CUDA_ERROR_##e: *name = "CUDA_ERROR_" #e; OK;
CUresult cuGetErrorName(CUresult e, const char **name) { switch (e) { ERRORS(NAME) default: return CUDA_ERROR_INVALID_VALUE; } }
CUresult cuGetErrorString(CUresult, const char **text) { *text = "the fake driver objects"; OK; }

CUresult cuInit(unsigned) { OK; }
CUresult cuDeviceGetCount(int *count) { *count = 1; OK; }
CUresult cuDeviceGet(CUdevice *device, int) { *device = 7; OK; }
CUresult cuDeviceGetName(char *name, int size, CUdevice device) { snprintf(name, size, "Fake GPU %d", device); OK; }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice) {
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 9; OK;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 0; OK;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 132; OK;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = 232448; OK;
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = 1024; OK;
  case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH: *value = 1; OK;
  case CU_DEVICE_ATTRIBUTE_WARP_SIZE: *value = 32; OK;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
}
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice) { primary.retained++; *context = &primary; OK; }
// The last release reports leaks.
CUresult cuDevicePrimaryCtxRelease(CUdevice) {
  if (--primary.retained) OK;
  int leaked = primary.live;
  primary = {};
  return leaked ? CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext context) { current = context; OK; }
CUresult cuCtxSynchronize() { NEED_CONTEXT; return primary.fault; }

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
  NEED_CONTEXT;
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  if (size > 1 << 30 || posix_memalign((void **)address, 256, size)) return CUDA_ERROR_OUT_OF_MEMORY;
  primary.live++;
  OK;
}
CUresult cuMemFree(CUdeviceptr address) { NEED_CONTEXT; destroy((void *)address); OK; }
CUresult cuMemcpyHtoD(CUdeviceptr dst, const void *src, size_t n) { NEED_CONTEXT; memcpy((void *)dst, src, n); OK; }
CUresult cuMemcpyDtoH(void *dst, CUdeviceptr src, size_t n) { NEED_CONTEXT; memcpy(dst, (void *)src, n); OK; }
CUresult cuMemcpyDtoDAsync(CUdeviceptr dst, CUdeviceptr src, size_t n, CUstream) {
  primary.clock += 3;
  return cuMemcpyHtoD(dst, (void *)src, n);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options, void **values) {
  NEED_CONTEXT;
  const char *text = (const char *)image;
  if (strncmp(text, ".version", 8)) {
    char *log = nullptr;
    size_t size = 0;
    for (unsigned i = 0; i < count; i++) {
      if (options[i] == CU_JIT_ERROR_LOG_BUFFER) log = (char *)values[i];
      if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) size = (unsigned)(size_t)values[i];
    }
    snprintf(log, size, "line 1; fatal: Missing .version directive\n");
    return CUDA_ERROR_INVALID_PTX;
  }
  CUmodule m = *module = create<CUmod_st>();
  while ((text = strstr(text, ".entry "))) sscanf(text += 7, "%31[a-z]", m->functions[m->count++].name);
  OK;
}
CUresult cuModuleUnload(CUmodule m) { NEED_CONTEXT; destroy(m); OK; }
CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule m) { *count = m->count; OK; }
CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned count, CUmodule m) {
  while (count--) functions[count] = &m->functions[count];
  OK;
}
CUresult cuModuleGetFunction(CUfunction *function, CUmodule m, const char *name) {
  for (auto &f : m->functions) if (!strcmp(f.name, name)) { *function = &f; f.maxShared = 48 << 10; OK; }
  return CUDA_ERROR_NOT_FOUND;
}
CUresult cuFuncGetName(const char **name, CUfunction f) { *name = f->name; OK; }
CUresult cuFuncGetParamInfo(CUfunction, size_t i, size_t *offset, size_t *size) {
  if (i > 2) return CUDA_ERROR_INVALID_VALUE;
  const size_t offsets[] = {0, 8, 128}, sizes[] = {8, 4, sizeof(CUtensorMap)};
  *offset = offsets[i], *size = sizes[i];
  OK;
}
CUresult cuFuncSetAttribute(CUfunction f, CUfunction_attribute attribute, int value) {
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) f->maxShared = value;
  if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) f->largeClusters = value;
  OK;
}
// The map is a text: what the tensor's first bytes spell, and then the arguments.
CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address, const cuuint64_t *dims,
                                const cuuint64_t *strides, const cuuint32_t *box, const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  NEED_CONTEXT;
  if ((size_t)map % alignof(CUtensorMap) || !strides) return CUDA_ERROR_INVALID_VALUE;
  char *out = (char *)map;
  out += sprintf(out, "%.4s type %d modes %d,%d,%d,%d", (char *)address, type, interleave, swizzle, promotion, fill);
  for (unsigned i = 0; i < rank; i++) out += sprintf(out, " [%lu %lu %u %u]", dims[i], i ? strides[i - 1] : 0, box[i], steps[i]);
  OK;
}
CUresult cuLaunchKernelEx(const CUlaunchConfig *c, CUfunction f, void **params, void **extra) {
  NEED_CONTEXT;
  CUlaunchAttributeValue v = {};
  if (c->numAttrs == 1 && c->attrs[0].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) v = c->attrs[0].value;
  auto cluster = v.clusterDim;
  if (extra || c->hStream || (int)c->sharedMemBytes > f->maxShared || (cluster.x * cluster.y * cluster.z > 8 && !f->largeClusters))
    return CUDA_ERROR_INVALID_VALUE;
  primary.clock += 2;
  unsigned value = *(unsigned *)params[1];
  if (!strcmp(f->name, "fault")) primary.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
  if (!strcmp(f->name, "slow")) usleep(1000 * value);
  if (char *out = *(char **)params[0])
    sprintf(out, "grid %u,%u,%u block %u,%u,%u cluster %u,%u,%u shared %u value %u map %s", c->gridDimX, c->gridDimY, c->gridDimZ,
            c->blockDimX, c->blockDimY, c->blockDimZ, cluster.x, cluster.y, cluster.z, c->sharedMemBytes, value, (char *)params[2]);
  OK;
}

CUresult cuEventCreate(CUevent *event, unsigned) { NEED_CONTEXT; *event = create<CUevent_st>(); OK; }
CUresult cuEventDestroy(CUevent event) { NEED_CONTEXT; destroy(event); OK; }
CUresult cuEventRecord(CUevent event, CUstream) { NEED_CONTEXT; event->time = primary.clock; OK; }
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end) { NEED_CONTEXT; *ms = end->time - start->time; OK; }

// cuBLAS: a plain column-major product of bf16 or e4m3 into f32.

struct Matrix { cudaDataType type; uint64_t rows, columns; int64_t ld; };
struct Product { cublasOperation_t opA; };
#define DONE return CUBLAS_STATUS_SUCCESS

static float at(const void *p, cudaDataType type, cublasOperation_t op, int ld, int row, int column) {
  int i = op == CUBLAS_OP_T ? column + row * ld : row + column * ld;
  return type == CUDA_R_16BF ? float(((__nv_bfloat16 *)p)[i]) : float(((__nv_fp8_e4m3 *)p)[i]);
}
const char *cublasGetStatusString(cublasStatus_t) { return "the fake cuBLAS objects"; }
cublasStatus_t cublasCreate(cublasHandle_t *h) { *h = (cublasHandle_t)create<int>(); DONE; }
cublasStatus_t cublasDestroy(cublasHandle_t h) { destroy(h); DONE; }
cublasStatus_t cublasGemmEx(cublasHandle_t, cublasOperation_t opA, cublasOperation_t opB, int m, int n, int k, const void *alpha,
                            const void *a, cudaDataType aType, int lda, const void *b, cudaDataType bType, int ldb, const void *beta,
                            void *c, cudaDataType cType, int ldc, cublasComputeType_t compute, cublasGemmAlgo_t algo) {
  if (current != &primary || cType != CUDA_R_32F || compute != CUBLAS_COMPUTE_32F || algo != CUBLAS_GEMM_DEFAULT || *(float *)beta)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int l = 0; l < k; l++) sum += at(a, aType, opA, lda, i, l) * at(b, bType, opB, ldb, l, j);
      ((float *)c)[i + j * ldc] = *(float *)alpha * sum;
    }
  primary.clock += 5;
  DONE;
}
cublasStatus_t cublasLtCreate(cublasLtHandle_t *h) { *h = (cublasLtHandle_t)create<int>(); DONE; }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t h) { destroy(h); DONE; }
cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *d, cublasComputeType_t, cudaDataType_t) { *d = (cublasLtMatmulDesc_t)create<Product>(); DONE; }
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t d) { destroy(d); DONE; }
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t d, cublasLtMatmulDescAttributes_t attribute, const void *value, size_t size) {
  if (attribute != CUBLASLT_MATMUL_DESC_TRANSA || size != sizeof(int32_t)) return CUBLAS_STATUS_INVALID_VALUE;
  ((Product *)d)->opA = *(cublasOperation_t *)value;
  DONE;
}
cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *l, cudaDataType type, uint64_t rows, uint64_t columns, int64_t ld) {
  *l = (cublasLtMatrixLayout_t)&(*create<Matrix>() = {type, rows, columns, ld});
  DONE;
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t l) { destroy(l); DONE; }
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *p) { *p = (cublasLtMatmulPreference_t)create<int>(); DONE; }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t p) { destroy(p); DONE; }
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t, cublasLtMatmulPreferenceAttributes_t, const void *, size_t size) {
  return size == sizeof(uint64_t) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatmulPreference_t, int,
                                              cublasLtMatmulHeuristicResult_t results[], int *found) {
  results[0].algo.data[7] = 42;
  *found = ((Matrix *)a)->type == CUDA_R_8F_E4M3;
  DONE;
}
cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t product, const void *alpha, const void *a, cublasLtMatrixLayout_t aLayout,
                              const void *b, cublasLtMatrixLayout_t bLayout, const void *beta, const void *, cublasLtMatrixLayout_t, void *d,
                              cublasLtMatrixLayout_t dLayout, const cublasLtMatmulAlgo_t *algo, void *workspace, size_t, cudaStream_t) {
  Matrix *A = (Matrix *)aLayout, *B = (Matrix *)bLayout, *D = (Matrix *)dLayout;
  // FP8 takes only a transposed A and a plain B.
  if (((Product *)product)->opA != CUBLAS_OP_T || A->columns != D->rows || B->columns != D->columns || A->rows != B->rows ||
      algo->data[7] != 42 || !workspace)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  return cublasGemmEx(nullptr, CUBLAS_OP_T, CUBLAS_OP_N, D->rows, D->columns, A->rows, alpha, a, A->type, A->ld, b, B->type, B->ld, beta,
                      d, D->type, D->ld, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

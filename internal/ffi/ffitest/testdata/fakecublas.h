// The stand-in for cuBLASLt: a plain column-major product of bf16 or e4m3 into f32 or bf16, which takes 5 ms.
#include <cublasLt.h>
#include <cuda_bf16.h>
#include <cuda_fp8.h>

struct Matrix { cudaDataType type; uint64_t rows, columns; int64_t ld; };
struct Product { cublasOperation_t opA; bool loaded; };
struct Preference { uint64_t workspace; };
#define DONE return CUBLAS_STATUS_SUCCESS

static float at(const void *p, const Matrix &m, uint64_t row, uint64_t column) {
  uint64_t i = row + column * m.ld;
  return m.type == CUDA_R_16BF ? float(((__nv_bfloat16 *)p)[i]) : float(((__nv_fp8_e4m3 *)p)[i]);
}
template <class T> static T *create() { std::lock_guard guard(driver); return (T *)*objects.insert(calloc(1, sizeof(T))).first; }
static void destroy(void *p) { std::lock_guard guard(driver); objects.erase(p); free(p); }
const char *cublasLtGetStatusString(cublasStatus_t) { return "the fake cuBLASLt objects"; }
size_t cublasLtGetVersion() { return 130201; }
cublasStatus_t cublasLtCreate(cublasLtHandle_t *h) { *h = (cublasLtHandle_t)create<int>(); DONE; }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t h) { destroy(h); DONE; }
cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *d, cublasComputeType_t compute, cudaDataType_t scale) {
  if (compute != CUBLAS_COMPUTE_32F || scale != CUDA_R_32F) return CUBLAS_STATUS_NOT_SUPPORTED;
  *d = (cublasLtMatmulDesc_t)create<Product>();
  DONE;
}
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
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *p) { *p = (cublasLtMatmulPreference_t)create<Preference>(); DONE; }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t p) { destroy(p); DONE; }
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t p, cublasLtMatmulPreferenceAttributes_t attribute, const void *value,
                                                    size_t size) {
  if (attribute != CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES || size != sizeof(uint64_t)) return CUBLAS_STATUS_INVALID_VALUE;
  ((Preference *)p)->workspace = *(uint64_t *)value;
  DONE;
}
// Each way to have no kernel is told for one type: e5m2 finds none, and f16 one whose state is an error.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatmulPreference_t preference, int,
                                              cublasLtMatmulHeuristicResult_t results[], int *found) {
  if (!inContext()) return CUBLAS_STATUS_NOT_INITIALIZED;
  cudaDataType type = ((Matrix *)a)->type;
  results[0].algo.data[7] = 42, results[0].workspaceSize = results[0].algo.data[6] = ((Preference *)preference)->workspace;
  results[0].state = type == CUDA_R_16F ? CUBLAS_STATUS_NOT_SUPPORTED : CUBLAS_STATUS_SUCCESS;
  *found = type != CUDA_R_8F_E5M2;
  DONE;
}
cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t desc, const void *alpha, const void *a, cublasLtMatrixLayout_t aLayout,
                              const void *b, cublasLtMatrixLayout_t bLayout, const void *beta, const void *, cublasLtMatrixLayout_t, void *d,
                              cublasLtMatrixLayout_t dLayout, const cublasLtMatmulAlgo_t *algo, void *workspace, size_t size, cudaStream_t stream) {
  std::lock_guard guard(driver);
  Matrix A = *(Matrix *)aLayout, B = *(Matrix *)bLayout, D = *(Matrix *)dLayout;
  Product *product = (Product *)desc;
  // FP8 takes only a transposed A and a plain B.
  if (!inContext() || product->opA != CUBLAS_OP_T || A.columns != D.rows || B.columns != D.columns || A.rows != B.rows || *(float *)beta ||
      algo->data[7] != 42 || size < algo->data[6] || !holds(workspace, size, false))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  // The heuristic takes every operand to be aligned so, unless it is told otherwise.
  if (((size_t)a | (size_t)b | (size_t)d | (size_t)workspace) % 256) return CUBLAS_STATUS_INVALID_VALUE;
  // The first product loads a module.
  if (!product->loaded && capturing) return invalidate(), CUBLAS_STATUS_EXECUTION_FAILED;
  product->loaded = true;
  float scale = *(float *)alpha;
  auto multiply = [=] {
    for (uint64_t i = 0; i < D.rows; i++)
      for (uint64_t j = 0; j < D.columns; j++) {
        float sum = 0;
        for (uint64_t l = 0; l < A.rows; l++) sum += at(a, A, l, i) * at(b, B, l, j);
        if (D.type == CUDA_R_32F) ((float *)d)[i + j * D.ld] = scale * sum;
        else ((__nv_bfloat16 *)d)[i + j * D.ld] = scale * sum;
      }
  };
  return submit(stream, {multiply, 5, {a, b, d, workspace}}) ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}

// The stand-in for cuBLAS and cuBLASLt: a plain column-major product of bf16 or e4m3 into f32, which takes 5 ms.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp8.h>

struct Matrix { cudaDataType type; uint64_t rows, columns; int64_t ld; };
struct Product { cublasOperation_t opA; };
struct cublasContext { CUstream stream; void *workspace; };
#define DONE return CUBLAS_STATUS_SUCCESS

static float at(const void *p, cudaDataType type, cublasOperation_t op, int ld, int row, int column) {
  int i = op == CUBLAS_OP_T ? column + row * ld : row + column * ld;
  return type == CUDA_R_16BF ? float(((__nv_bfloat16 *)p)[i]) : float(((__nv_fp8_e4m3 *)p)[i]);
}
template <class T> static T *create() { std::lock_guard guard(driver); return (T *)*objects.insert(calloc(1, sizeof(T))).first; }
static void destroy(void *p) { std::lock_guard guard(driver); objects.erase(p); free(p); }
const char *cublasGetStatusString(cublasStatus_t) { return "the fake cuBLAS objects"; }
cublasStatus_t cublasCreate(cublasHandle_t *h) { *h = create<cublasContext>(); DONE; }
cublasStatus_t cublasDestroy(cublasHandle_t h) { destroy(h); DONE; }
cublasStatus_t cublasSetStream(cublasHandle_t h, cudaStream_t stream) { *h = {stream, nullptr}; DONE; }
cublasStatus_t cublasSetWorkspace(cublasHandle_t h, void *workspace, size_t) { h->workspace = workspace; DONE; }
cublasStatus_t cublasGemmEx(cublasHandle_t h, cublasOperation_t opA, cublasOperation_t opB, int m, int n, int k, const void *alpha,
                            const void *a, cudaDataType aType, int lda, const void *b, cudaDataType bType, int ldb, const void *beta,
                            void *c, cudaDataType cType, int ldc, cublasComputeType_t compute, cublasGemmAlgo_t algo) {
  std::lock_guard guard(driver);
  if (!inContext() || !h->workspace || cType != CUDA_R_32F || compute != CUBLAS_COMPUTE_32F || algo != CUBLAS_GEMM_DEFAULT || *(float *)beta)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  float scale = *(float *)alpha;
  auto multiply = [=] {
    for (int i = 0; i < m; i++)
      for (int j = 0; j < n; j++) {
        float sum = 0;
        for (int l = 0; l < k; l++) sum += at(a, aType, opA, lda, i, l) * at(b, bType, opB, ldb, l, j);
        ((float *)c)[i + j * ldc] = scale * sum;
      }
  };
  return submit(h->stream, {multiply, 5, {a, b, c}}) ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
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
                              cublasLtMatrixLayout_t dLayout, const cublasLtMatmulAlgo_t *algo, void *workspace, size_t, cudaStream_t stream) {
  Matrix *A = (Matrix *)aLayout, *B = (Matrix *)bLayout, *D = (Matrix *)dLayout;
  // FP8 takes only a transposed A and a plain B.
  if (((Product *)product)->opA != CUBLAS_OP_T || A->columns != D->rows || B->columns != D->columns || A->rows != B->rows ||
      algo->data[7] != 42 || !workspace)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  cublasContext context = {stream, workspace};
  return cublasGemmEx(&context, CUBLAS_OP_T, CUBLAS_OP_N, D->rows, D->columns, A->rows, alpha, a, A->type, A->ld, b, B->type, B->ld, beta,
                      d, D->type, D->ld, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

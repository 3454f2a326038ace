"""The Triton kernels that the simulator is tested on. make_triton.py chooses their shapes."""
import triton
import triton.language as tl


@triton.jit
def matmul(A, B, C, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
           A_MN: tl.constexpr, B_MN: tl.constexpr, ACC: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    acc = tl.zeros((BM, BN), ACC)
    for k0 in range(0, K, BK):
        ka, kb = k0 + tl.arange(0, BK)[None, :], k0 + tl.arange(0, BK)[:, None]
        a = tl.load(A + (ka * M + m if A_MN else m * K + ka), (m < M) & (ka < K), 0.0)
        b = tl.load(B + (kb * N + n if B_MN else n * K + kb), (n < N) & (kb < K), 0.0)
        acc = tl.dot(a, b, acc, out_dtype=ACC)
    tl.store(C + m * N + n, acc.to(C.dtype.element_ty), (m < M) & (n < N))


@triton.jit
def matmul_split_k(A, B, C, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    k = tl.program_id(2) * BK + tl.arange(0, BK)
    tl.atomic_add(C + m * N + n, tl.dot(tl.load(A + m * K + k[None, :]), tl.load(B + n * K + k[:, None])))


@triton.jit
def matmul_tma(A, B, C, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
               A_MN: tl.constexpr, B_MN: tl.constexpr, SPECIALISE: tl.constexpr):
    m, n = tl.program_id(0) * BM, tl.program_id(1) * BN
    acc = tl.zeros((BM, BN), tl.float32)
    for i in tl.range(tl.cdiv(K, BK), warp_specialize=SPECIALISE):
        k = i * BK
        a = A.load([k, m]).T if A_MN else A.load([m, k])
        b = B.load([k, n]) if B_MN else B.load([n, k]).T
        acc = tl.dot(a, b, acc)
    C.store([m, n], acc.to(C.dtype))


@triton.jit
def matmul_persistent(A, B, C, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
                      SPECIALISE: tl.constexpr):
    """Makes its own tensor maps, and walks over the tiles."""
    a_map = tl.make_tensor_descriptor(A, [M, K], [K, 1], [BM, BK])
    b_map = tl.make_tensor_descriptor(B, [N, K], [K, 1], [BN, BK])
    c_map = tl.make_tensor_descriptor(C, [M, N], [N, 1], [BM, BN])
    across = tl.cdiv(N, BN)
    for tile in tl.range(tl.program_id(0), tl.cdiv(M, BM) * across, tl.num_programs(0),
                         flatten=True, warp_specialize=SPECIALISE):
        m, n = tile // across * BM, tile % across * BN
        acc = tl.zeros((BM, BN), tl.float32)
        for k in range(tl.cdiv(K, BK)):
            acc = tl.dot(a_map.load([m, k * BK]), b_map.load([n, k * BK]).T, acc)
        c_map.store([m, n], acc.to(C.dtype.element_ty))


@triton.jit
def scale_tile(S, row, k, K, ROWS: tl.constexpr, BK: tl.constexpr, VEC: tl.constexpr):
    """Loads scale factors that are stored in tiles of 128 rows by 4 blocks."""
    R: tl.constexpr = ROWS // 128
    T: tl.constexpr = BK // VEC // 4
    tiles = (row // 128 + tl.arange(0, R))[:, None] * (K // VEC // 4) + k // VEC // 4 + tl.arange(0, T)[None, :]
    within = tl.arange(0, 32)[:, None, None] * 16 + tl.arange(0, 4)[None, :, None] * 4 + tl.arange(0, 4)[None, None, :]
    s = tl.load(S + tiles[:, :, None, None, None] * 512 + within[None, None, :, :, :])
    return s.trans(0, 3, 2, 1, 4).reshape(ROWS, BK // VEC)


@triton.jit
def matmul_scaled(A, B, C, SFA, SFB, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
                  A_TYPE: tl.constexpr, B_TYPE: tl.constexpr, VEC: tl.constexpr):
    PA: tl.constexpr = 2 if A_TYPE == "e2m1" else 1
    PB: tl.constexpr = 2 if B_TYPE == "e2m1" else 1
    m, n = tl.program_id(0) * BM, tl.program_id(1) * BN
    acc = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        a, b = A.load([m, k // PA]), B.load([n, k // PB])
        sa, sb = scale_tile(SFA, m, k, K, BM, BK, VEC), scale_tile(SFB, n, k, K, BN, BK, VEC)
        acc = tl.dot_scaled(a, sa, A_TYPE, b.T, sb, B_TYPE, acc)
    C.store([m, n], acc)


@triton.jit
def softmax(X, Y, N, BN: tl.constexpr):
    n = tl.arange(0, BN)
    x = tl.load(X + tl.program_id(0) * N + n, n < N, -float("inf")).to(tl.float32)
    e = tl.exp(x - tl.max(x))
    tl.store(Y + tl.program_id(0) * N + n, e / tl.sum(e), n < N)


@triton.jit
def layernorm(X, Y, N, BN: tl.constexpr):
    n = tl.arange(0, BN)
    x = tl.load(X + tl.program_id(0) * N + n, n < N, 0).to(tl.float32)
    d = tl.where(n < N, x - tl.sum(x) / N, 0)
    tl.store(Y + tl.program_id(0) * N + n, d / tl.sqrt(tl.sum(d * d) / N + 1e-5), n < N)


@triton.jit
def cumsum(X, Y, N, BN: tl.constexpr):
    n = tl.arange(0, BN)
    x = tl.load(X + tl.program_id(0) * N + n, n < N, 0).to(tl.float32)
    tl.store(Y + tl.program_id(0) * N + n, tl.cumsum(x), n < N)


@triton.jit
def sort(X, Y, N, BN: tl.constexpr):
    n = tl.arange(0, BN)
    x = tl.load(X + tl.program_id(0) * N + n, n < N, float("inf"))
    tl.store(Y + tl.program_id(0) * N + n, tl.sort(x), n < N)


@triton.jit
def colsum(X, Y, LOCK, N, BN: tl.constexpr):
    """Adds each row to Y under a spin lock."""
    n = tl.arange(0, BN)
    x = tl.load(X + tl.program_id(0) * N + n, n < N, 0).to(tl.float32)
    while tl.atomic_cas(LOCK, 0, 1) == 1:
        pass
    tl.store(Y + n, tl.load(Y + n, n < N) + x, n < N)
    tl.debug_barrier()
    tl.atomic_xchg(LOCK, 0)


@triton.jit
def transpose(X, Y, M, N, BM: tl.constexpr, BN: tl.constexpr):
    m, n = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    tl.store(Y + n[:, None] * M + m[None, :], tl.load(X + m[:, None] * N + n[None, :]).T)


@triton.jit
def attention(Q, K, V, O, N, BM: tl.constexpr, BN: tl.constexpr, D: tl.constexpr,
              TMA: tl.constexpr, SPECIALISE: tl.constexpr):
    m, d = tl.program_id(0) * BM, tl.arange(0, D)[None, :]
    rows = (m + tl.arange(0, BM))[:, None] * D + d
    q = Q.load([m, 0]) if TMA else tl.load(Q + rows)
    top, total = tl.full((BM,), -float("inf"), tl.float32), tl.zeros((BM,), tl.float32)
    acc = tl.zeros((BM, D), tl.float32)
    for n in tl.range(0, N, BN, warp_specialize=SPECIALISE):
        keys = (n + tl.arange(0, BN))[:, None] * D + d
        k = K.load([n, 0]) if TMA else tl.load(K + keys)
        s = tl.dot(q, k.T) * (1.44269504 / D)
        new_top = tl.maximum(top, tl.max(s, 1))
        p, shrink = tl.exp2(s - new_top[:, None]), tl.exp2(top - new_top)
        v = V.load([n, 0]) if TMA else tl.load(V + keys)
        acc = tl.dot(p.to(v.dtype), v, acc * shrink[:, None])
        top, total = new_top, total * shrink + tl.sum(p, 1)
    tl.store(O + rows, acc / total[:, None])

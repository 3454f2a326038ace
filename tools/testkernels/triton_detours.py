"""Triton kernels that compute ordinary things in roundabout ways, to reach the compiler's rarer paths."""
import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def gemm(A, B, C, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, WAY: tl.constexpr):
    m, n = tl.program_id(0) * BM + tl.arange(0, BM)[:, None], tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    acc = tl.zeros((BM, BN), tl.float32)
    for k0 in range(0, K, BK):
        k = k0 + tl.arange(0, BK)
        a, b = tl.load(A + m * K + k[None, :]), tl.load(B + n * K + k[:, None])
        if WAY == "ieee" or WAY == "tf32x3":
            acc = tl.dot(a.to(tl.float32), b.to(tl.float32), acc, input_precision=WAY)
        elif WAY == "f64":
            acc += tl.dot(a.to(tl.float64), b.to(tl.float64), out_dtype=tl.float64).to(tl.float32)
        elif WAY == "batched":
            acc += tl.sum(tl.dot(a.reshape(BM, 2, BK // 2).permute(1, 0, 2), b.reshape(2, BK // 2, BN)), 0)
        elif WAY == "chained":
            identity = (k[:, None] == k[None, :]).to(a.dtype)
            acc = tl.dot(tl.dot(a, identity).to(a.dtype), b, acc)
        elif WAY == "transposed":
            acc += tl.dot(b.T, (a * 2).T).T / 2
        elif WAY == "split":
            a0, a1 = a.reshape(BM, BK // 2, 2).split()
            b0, b1 = b.T.reshape(BN, BK // 2, 2).split()
            acc = tl.dot(a1, b1.T, tl.dot(a0, b0.T, acc))
        elif WAY == "skipping":
            if tl.max(tl.abs(a)) > 0:
                acc = tl.dot(a.to(tl.int8).to(tl.bfloat16), b.to(tl.bfloat16), acc)
    tl.store(C + m * N + n, acc)


@triton.jit
def gemm_tma(A, B, C, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, WAY: tl.constexpr):
    """Adds each step to C with TMA."""
    m, n = tl.program_id(0) * BM, tl.program_id(1) * BN
    a_map = tl.make_tensor_descriptor(A, [M, K], [K, 1], [1 if WAY == "gather" else BM, BK])
    b_map = tl.make_tensor_descriptor(B, [N // 16, 16, K], [16 * K, K, 1], [BN // 16, 16, BK])
    c_map = tl.make_tensor_descriptor(C, [M, N], [N, 1], [BM, BN])
    for k in range(0, K, BK):
        a = a_map.gather(m + tl.arange(0, BM), k) if WAY == "gather" else a_map.load([m, k])
        c_map.atomic_add([m, n], tl.dot(a, b_map.load([n // 16, 0, k]).reshape(BN, BK).T))


@triton.jit
def sort(X, Y, N, BN: tl.constexpr):
    """Counts the values, which are -3 to 3."""
    n = tl.arange(0, BN)
    x = tl.load(X + tl.program_id(0) * N + n, n < N, 4).to(tl.int32)
    ends = tl.cumsum(tl.histogram(x + 3, 8))
    tl.store(Y + tl.program_id(0) * N + n, tl.sum((ends[None, :] <= n[:, None]).to(tl.float32), 1) - 3, n < N)


@triton.jit
def cumsum(X, Y, N, BN: tl.constexpr):
    n = tl.arange(0, BN)
    x = tl.load(X + tl.program_id(0) * N + n, n < N, 0).to(tl.float32)
    backwards = tl.cumsum(tl.gather(x, BN - 1 - n, 0), reverse=True)
    tl.store(Y + tl.program_id(0) * N + n, tl.flip(backwards, 0), n < N)


@triton.jit(noinline=True)
def position(row, N):
    return row * N


@triton.jit
def softmax(X, Y, N, BN: tl.constexpr):
    n, start = tl.arange(0, BN), position(tl.program_id(0), N)
    x = tl.load(X + start + n, n < N, -float("inf")).to(tl.float32)
    top = tl.load(X + start + tl.argmax(x, 0)).to(tl.float32)
    tl.device_assert(tl.abs(tl.randn(7, n)) < 9)
    e = libdevice.exp((x - top).to(tl.float64))
    tl.store(Y + start + n, e / tl.sum(e), n < N)

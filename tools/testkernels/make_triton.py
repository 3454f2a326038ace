"""Usage: make_triton.py FOLDER core|wide|SEED [PATTERN]. Compiles Triton kernels; needs no GPU."""
import math
import os
import random
import re
import shutil
import struct
import sys

os.environ["TRITON_DISABLE_LINE_INFO"] = "1"  # keeps paths out of the PTX
os.environ["TRITON_PTXAS_BLACKWELL_PATH"] = shutil.which("ptxas")

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

import launch
import triton_detours as detours
import triton_kernels as kernels

# Our name for a type: Triton's name, and its width in bits.
TYPES = {"f16": ("fp16", 16), "bf16": ("bf16", 16), "f32": ("fp32", 32), "e4m3": ("fp8e4nv", 8), "e5m2": ("fp8e5", 8),
         "s8": ("i8", 8), "s32": ("i32", 32), "e2m1": ("u8", 4), "ue8m0": ("u8", 8), "ue4m3": ("fp8e4nv", 8)}
# Triton numbers tensor-map types as tensormap.replace does; the launch file, as the driver does.
DRIVER_TYPE = {8: 10, 9: 8, 10: 9}


def tensor(name, type, rows, cols, order="row", role="in", box=None):
    """A matrix argument. With a box, given in Triton's elements, it is passed as a tensor map."""
    return dict(name=name, type=type, rows=rows, cols=cols, order=order, role=role, box=box)


def scalar(format, value):
    data = struct.pack("<" + format, value)
    return {"size": len(data), "fields": [{"bytes": data.hex()}]}


def descriptor_params(t, meta):
    shape = [t["rows"], t["cols"]] if t["order"] == "row" else [t["cols"], t["rows"]]
    row_bytes = shape[1] * TYPES[t["type"]][1] // 8
    shape[1] = row_bytes // meta["elem_size"]
    inner = shape[1] * (2 if meta["fp4_padded"] else 1)
    tensor_map = {"type": DRIVER_TYPE.get(meta["elem_type"], meta["elem_type"]), "dims": [inner, shape[0]],
                  "strides": [row_bytes], "box": list(meta["block_size"])[::-1], "swizzle": meta["swizzle"]}
    return [{"size": 128, "fields": [{"tensor": t["name"], "map": tensor_map}]},
            scalar("i", shape[0]), scalar("i", inner), scalar("q", shape[1]), scalar("q", 1)]


def build(fn, arch, computes, grid, args, constants, **options):
    signature, attrs = {}, {}
    for i, (name, arg) in enumerate(zip(fn.arg_names, args)):
        if isinstance(arg, dict) and arg["box"]:
            signature[name] = f"tensordesc<{TYPES[arg['type']][0]}{arg['box']}>"
            continue
        signature[name] = "i32" if isinstance(arg, int) else "*" + TYPES[arg["type"]][0]
        if not isinstance(arg, int) or arg % 16 == 0:
            attrs[(i,)] = [["tt.divisibility", 16]]
    signature.update({name: "constexpr" for name in constants})
    source = triton.compiler.ASTSource(fn, signature, constants, attrs)
    compiled = triton.compile(source, target=GPUTarget("cuda", arch, 32), options=options)
    meta = compiled.metadata
    maps, params = iter(meta.tensordesc_meta or []), []
    tensors = [{k: v for k, v in arg.items() if k != "box"} for arg in args if isinstance(arg, dict)]
    for arg in args:
        if isinstance(arg, int):
            params.append(scalar("i", arg))
        elif arg["box"]:
            params += descriptor_params(arg, next(maps))
        else:
            params.append({"size": 8, "fields": [{"tensor": arg["name"]}]})
    grid = [grid[0] * meta.num_ctas, *grid[1:]]
    scratch = {"size": 8}
    if meta.global_scratch_size:
        words = meta.global_scratch_size * math.prod(grid) // 4
        tensors.append(dict(name="scratch", type="s32", rows=1, cols=words, order="row", role="zero"))
        scratch["fields"] = [{"tensor": "scratch"}]
    return compiled.asm["ptx"], {
        "computes": computes, "grid": grid, "block": [32 * meta.num_warps], "cluster": [meta.num_ctas],
        "shared": meta.shared, "tensors": tensors, "params": params + [scratch, {"size": 8}]}


def gemm(arch, type, size, tile, major="kk", out="f32", how="pointers", specialise=False, acc=tl.float32, **options):
    (m, n, k), (bm, bn, bk), (a_mn, b_mn) = size, tile, (c != "k" for c in major)
    boxes = [[bk, bm] if a_mn else [bm, bk], [bk, bn] if b_mn else [bn, bk], [bm, bn]] if how == "tma" else [None] * 3
    args = [tensor("A", type, m, k, "col" if a_mn else "row", box=boxes[0]),
            tensor("B", type, n, k, "col" if b_mn else "row", box=boxes[1]),
            tensor("C", out, m, n, role="zero" if how == "split" else "out", box=boxes[2]), m, n, k]
    grid = [triton.cdiv(m, bm), triton.cdiv(n, bn)]
    fn, grid, more = {
        "pointers": (kernels.matmul, grid, dict(A_MN=a_mn, B_MN=b_mn, ACC=acc)),
        "split": (kernels.matmul_split_k, grid + [k // bk], {}),
        "tma": (kernels.matmul_tma, grid, dict(A_MN=a_mn, B_MN=b_mn, SPECIALISE=specialise)),
        "persistent": (kernels.matmul_persistent, [2], dict(SPECIALISE=specialise)),
    }[how]
    return lambda: build(fn, arch, "gemm", grid, args, dict(BM=bm, BN=bn, BK=bk, **more), **options)


def scaled(a, b, scale, vec, size, tile, arch=100, **options):
    (m, n, k), (bm, bn, bk) = size, tile
    args = [tensor("A", a, m, k, box=[bm, bk * TYPES[a][1] // 8]), tensor("B", b, n, k, box=[bn, bk * TYPES[b][1] // 8]),
            tensor("C", "f32", m, n, role="out", box=[bm, bn]),
            tensor("SFA", scale, m, k // vec, "scale"), tensor("SFB", scale, n, k // vec, "scale"), m, n, k]
    constants = dict(BM=bm, BN=bn, BK=bk, A_TYPE=a, B_TYPE=b, VEC=vec)
    return lambda: build(kernels.matmul_scaled, arch, "gemm", [m // bm, n // bn], args, constants, **options)


def rowwise(fn, arch, type, rows, cols, **options):
    args = [tensor("X", type, rows, cols), tensor("Y", "f32", rows, cols, role="out"), cols]
    if fn is kernels.colsum:
        args[1:2] = [tensor("Y", "f32", 1, cols, role="zero"), tensor("lock", "s32", 1, 1, role="zero")]
    return lambda: build(fn, arch, fn.__name__, [rows], args, dict(BN=triton.next_power_of_2(cols)), **options)


def detour(arch, way, **options):
    tma = way in ("reduce", "gather")
    args = [tensor("A", "f16", 256, 320), tensor("B", "f16", 128, 320), tensor("C", "f32", 256, 128, role="zero" if tma else "out"), 256, 128, 320]
    bm, bk = (32, 16) if way in ("ieee", "f64") else (128, 64)
    constants = dict(BM=bm, BN=64, BK=bk, WAY=way)
    return lambda: build(detours.gemm_tma if tma else detours.gemm, arch, "gemm", [256 // bm, 2], args, constants, **options)


def transpose(arch, type):
    args = [tensor("X", type, 128, 192), tensor("Y", type, 192, 128, role="out"), 128, 192]
    return lambda: build(kernels.transpose, arch, "transpose", [2, 3], args, dict(BM=64, BN=64))


def attention(arch, type, bm, bn, d, tma=False, specialise=False, **options):
    n = 5 * bn
    args = [tensor(name, type, rows, d, box=[box, d] if tma else None)
            for name, rows, box in (("Q", 2 * bm, bm), ("K", n, bn), ("V", n, bn))]
    args += [tensor("Y", "f32", 2 * bm, d, role="out"), n]
    constants = dict(BM=bm, BN=bn, D=d, TMA=tma, SPECIALISE=specialise)
    return lambda: build(kernels.attention, arch, "attention", [2], args, constants, **options)


MOST_SHARED = 227 << 10  # Triton compiles larger kernels, which no GPU launches
RAGGED, EVEN = (144, 80, 336), (256, 256, 1024)

# The kernels whose PTX is committed.
CORE = {
    "sm80_mma_f16": gemm(80, "f16", RAGGED, (64, 64, 32), "kn"),
    "sm80_softmax": rowwise(kernels.softmax, 80, "f32", 6, 500),
    "sm90_wgmma_bf16": gemm(90, "bf16", RAGGED, (64, 64, 64)),
    "sm90_wgmma_bf16_mn": gemm(90, "bf16", RAGGED, (64, 128, 32), "mn"),
    "sm90_wgmma_e4m3": gemm(90, "e4m3", RAGGED, (64, 64, 64)),
    "sm90_wgmma_bf16_tma": gemm(90, "bf16", RAGGED, (128, 64, 64), how="tma", num_warps=8),
    "sm90_wgmma_bf16_mn_tma": gemm(90, "bf16", RAGGED, (64, 128, 32), "mn", how="tma"),
    "sm90_wgmma_f16_512": gemm(90, "f16", (512, 512, 512), (128, 128, 64), how="tma", num_warps=8),
    "sm90_wgmma_e5m2_tma": gemm(90, "e5m2", RAGGED, (64, 64, 32), how="tma"),
    "sm100_tcgen05_f16": gemm(100, "f16", RAGGED, (64, 64, 64), "kn"),
    "sm100_tcgen05_e4m3_tma": gemm(100, "e4m3", RAGGED, (128, 64, 64), how="tma"),
    "sm100_tcgen05_mxfp4": scaled("e2m1", "e2m1", "ue8m0", 32, (256, 128, 1024), (128, 128, 256)),
    "sm100_tcgen05_mxfp8_mxfp4": scaled("e4m3", "e2m1", "ue8m0", 32, (128, 128, 384), (128, 128, 128), num_stages=2),
    "sm100_tcgen05_nvfp4": scaled("e2m1", "e2m1", "ue4m3", 16, (128, 256, 512), (128, 128, 128)),
}

# Many more, too large to commit.
WIDE = {}
for arch in 80, 90, 100, 120:
    for fn, type, cols, warps in ((kernels.softmax, "f16", 4000, 8), (kernels.layernorm, "bf16", 1000, 4),
                                  (kernels.cumsum, "f32", 2000, 8), (kernels.sort, "f32", 200, 4), (kernels.colsum, "f16", 300, 4)):
        WIDE[f"sm{arch}_{fn.__name__}"] = rowwise(fn, arch, type, 5, cols, num_warps=warps)
    fp8 = "e5m2" if arch == 80 else "e4m3"
    WIDE |= {f"sm{arch}_{name}": make for name, make in {
        "transpose_f16": transpose(arch, "f16"),
        "transpose_s8": transpose(arch, "s8"),
        "attention": attention(arch, "f16", 64, 32, 64),
        "attention_large": attention(arch, "bf16", 128, 64, 64, num_warps=8, num_stages=2),
        "gemm_s8": gemm(arch, "s8", RAGGED, (64, 64, 64), out="s32", acc=tl.int32),
        "gemm_tf32": gemm(arch, "f32", RAGGED, (64, 32, 16)),
        "gemm_tf32_mn": gemm(arch, "f32", RAGGED, (64, 64, 32), "mn"),
        "gemm_fp8_mn": gemm(arch, fp8, RAGGED, (128, 64, 64), "mn"),
        "gemm_f16_acc": gemm(arch, "f16", (144, 80, 64), (128, 32, 16), "mk", out="f16", acc=tl.float16),
        "gemm_small": gemm(arch, "bf16", (33, 47, 70), (16, 16, 16), num_warps=1, num_stages=1),
        "gemm_one_stage": gemm(arch, "bf16", RAGGED, (128, 128, 32), "kn", out="bf16", num_stages=1),
        "gemm_large": gemm(arch, "f16", EVEN, (128, 256, 32), "kn", out="f16", num_warps=8, num_stages=4),
        "gemm_split_k": gemm(arch, "f16", (128, 128, 256), (64, 64, 64), how="split"),
    }.items()}
for arch in 90, 100, 120:
    WIDE |= {f"sm{arch}_{name}": make for name, make in {
        "attention_tma": attention(arch, "f16", 128, 64, 64, tma=True, num_stages=2),
        "attention_specialised": attention(arch, "f16", 128, 64, 64, tma=True, specialise=True, num_stages=2),
        "gemm_tma_deep": gemm(arch, "f16", EVEN, (256, 128, 16), "mk", out="f16", how="tma", num_warps=8, num_stages=5),
        "gemm_tma_tf32": gemm(arch, "f32", RAGGED, (64, 64, 32), how="tma"),
        "gemm_tma_specialised": gemm(arch, "f16", EVEN, (128, 128, 64), out="f16", how="tma", specialise=True),
        "gemm_persistent": gemm(arch, "bf16", (400, 272, 336), (128, 64, 64), out="bf16", how="persistent"),
        "gemm_persistent_specialised": gemm(arch, "f16", (400, 272, 336), (128, 128, 64), out="f16", how="persistent", specialise=True),
        "gemm_two_ctas": gemm(arch, "f16", EVEN, (256, 128, 64), "kn", out="f16", num_ctas=2),
        "gemm_tma_two_ctas": gemm(arch, "f16", EVEN, (256, 128, 64), "kn", out="f16", how="tma", num_ctas=2),
        "mxfp8": scaled("e4m3", "e5m2", "ue8m0", 32, EVEN, (128, 128, 128), arch, num_stages=2),
        "mxfp8_mxfp4": scaled("e4m3", "e2m1", "ue8m0", 32, EVEN, (128, 128, 128), arch, num_stages=2),
        "mxfp4": scaled("e2m1", "e2m1", "ue8m0", 32, EVEN, (128, 128, 128), arch, num_stages=2),
    }.items()}
for arch in 80, 90, 100:
    for way in "ieee tf32x3 batched chained transposed split skipping".split() + ["reduce"] * (arch >= 90) + ["gather", "f64"] * (arch == 100):
        WIDE[f"sm{arch}_detour_{way}"] = detour(arch, way)
    for fn in detours.sort, detours.cumsum, detours.softmax:
        WIDE[f"sm{arch}_detour_{fn.__name__}"] = rowwise(fn, arch, "f16", 3, 1000, debug=True)
# Triton 3.6 splits these tiles between warpgroups, but not the tensor maps that the host makes for them.
del WIDE["sm90_gemm_tma_specialised"], WIDE["sm90_attention_specialised"]
WIDE["sm100_nvfp4_large"] = scaled("e2m1", "e2m1", "ue4m3", 16, EVEN, (128, 256, 256), num_stages=2)
WIDE["sm120_nvfp4"] = scaled("e2m1", "e2m1", "ue4m3", 16, EVEN, (128, 128, 128), 120, num_stages=2)


def drawn(seed, count=60):
    """Kernels whose types, tiles and options are chosen by lot, so that nobody has tuned the simulator on them."""
    pick, made = random.Random(seed).choice, {}
    for i in range(count):
        arch, family = pick([80, 89, 90, 90, 90, 100, 100, 100, 120]), pick(["gemm"] * 4 + ["attention"] * 2 + ["scaled", "rows"])
        options = dict(num_warps=pick([4, 4, 8]), num_stages=pick([1, 2, 3, 4]))
        tma = arch >= 90 and pick([False, True])
        specialise = tma and arch == 100 and options["num_warps"] == 4 and options["num_stages"] > 1 and pick([False, True])
        if family == "gemm":
            type = pick(["f16", "bf16", "f32", "e5m2"] + ["e4m3"] * (arch > 80))
            tile = pick([64, 128]), pick([16, 32, 64, 128, 256]), pick([32, 64] + [128] * (type != "f32"))
            how = pick(["tma", "tma", "persistent"]) if tma else "pointers"
            major = "kk" if how == "persistent" else pick(["kk", "kn", "mk", "mn"])
            make = gemm(arch, type, (272, 144, 400), tile, major, pick(["f32", "f16", "bf16"]), how, specialise, **options)
        elif family == "attention":
            make = attention(arch, pick(["f16", "bf16"]), pick([64, 128]), pick([32, 64, 128]), pick([16, 32, 64, 128]), tma, specialise, **options)
        elif family == "scaled":
            arch, formats = pick([90, 100, 100, 120]), [("e4m3", "e4m3"), ("e2m1", "e2m1"), ("e5m2", "e2m1"), ("e2m1", "e4m3")]
            make = scaled(*pick(formats), "ue8m0", 32, (128, 256, 768), (128, pick([128, 256]), pick([128, 256])), arch, **options)
        else:
            fn = pick([kernels.softmax, kernels.layernorm, kernels.cumsum, kernels.colsum])
            make = rowwise(fn, arch, pick(["f16", "bf16", "f32"]), 3, pick([17, 100, 768, 3001]), num_warps=pick([1, 2, 4, 16, 32]))
        made[f"sm{arch}_{family}_{seed}_{i}"] = make
    return made


if __name__ == "__main__":
    folder, which, pattern = (sys.argv[1:] + [""])[:3]
    for name, make in ({"core": CORE, "wide": WIDE}.get(which) or drawn(int(which))).items():
        if re.search(pattern, name):
            print("triton", name, flush=True)
            ptx, described = make()
            if described["shared"] <= MOST_SHARED:
                launch.write(folder, "triton_" + name, ptx, described)

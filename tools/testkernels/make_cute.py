"""Usage: make_cute.py FOLDER core|wide [PATTERN]. Compiles CuTe, CUTLASS and plain CUDA kernels; needs no GPU."""
import json
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile

import launch


def wgmma(type, major, swizzle):
    return "cute_wgmma.cu", "90a", dict(TYPE=type, MAJOR=major, ATOM=f"Layout_{major}_{swizzle}_Atom")


def tcgen05(ctas, rows, major, swizzle, load):
    return "cute_tcgen05.cu", "100a", dict(
        CTAS=ctas, ROWS=rows, MAJOR=major, ATOM=f"Layout_{major}_{swizzle}_Atom", LOAD="SM100_TMEM_LOAD_" + load)


def cutlass(arch, type, out, tile, cluster, schedule, epilogue, depth=4, **more):
    return "cutlass_gemm.cu", f"{arch}a", dict(
        ARCH=f"Sm{arch}", TYPE=type, OUT=out, TILE_M=tile[0], TILE_N=tile[1], TILE_K=tile[2], DEPTH=depth * tile[2],
        CLUSTER_M=cluster[0], CLUSTER_N=cluster[1], SCHEDULE=schedule, EPILOGUE=epilogue, **more)


def sparse(arch, type, out, tile, cluster, schedule, epilogue, **more):
    return cutlass(arch, type, out, tile, cluster, schedule, epilogue, depth=2, SPARSE=1, **more)


def sparse_mma(type, sum, depth):
    return "cutlass_sparse_mma.cu", "80", dict(TYPE=type, SUM=sum, DEPTH=depth)


def conv(arch, schedule, image, filter, pad, stride, dilation):
    lists = dict(IMAGE=image, FILTER=filter, PAD=pad, STRIDE=stride, DILATION=dilation)
    return "cutlass_conv.cu", f"{arch}a", dict(
        ARCH=f"Sm{arch}", SCHEDULE=schedule, RANK=len(image), **{k: ", ".join(map(str, v)) for k, v in lists.items()})


def stationary(rows, sparse):
    return "cute_tcgen05_ws.cu", "100a", dict(ROWS=rows, SPARSE=sparse)


def plain(arch, kernel, *flags, cluster=1):
    computes = kernel.split("_")[1].replace("scan", "cumsum")
    return "cuda_rows.cu", arch, dict(KERNEL=kernel, COMPUTES=f'"{computes}"', CLUSTER=cluster), *flags


# The kernels whose PTX is committed.
CORE = {
    "cute_sm90_wgmma_bf16_mn_plain": wgmma("bfloat16_t", "MN", "INTER"),
    "cute_sm90_wgmma_e4m3_plain": wgmma("float_e4m3_t", "K", "INTER"),
    "cute_sm100_tcgen05_f16_mn": tcgen05(1, 64, "MN", "SW32", "16dp64b4x"),
    "cute_sm100_tcgen05_f16_pair": tcgen05(2, 256, "K", "SW128", "16dp128b8x"),
    "cute_sm100_tcgen05_f16_pair_m128": tcgen05(2, 128, "K", "SW64", "32dp32b16x"),
    "cutlass_sm90_bf16_multicast": cutlass(90, "bfloat16_t", "bfloat16_t", (128, 64, 64), (2, 1),
                                           "KernelTmaWarpSpecializedCooperative", "TmaWarpSpecializedCooperative"),
    "cutlass_sm100_nvfp4_pair": cutlass(100, "nv_float4_t<float_e2m1_t>", "float", (256, 128, 256), (2, 1),
                                        "KernelTmaWarpSpecialized2SmNvf4Sm100", "TmaWarpSpecialized2Sm", SCALED=1),
    "cutlass_sm80_sparse_f16": sparse_mma("half_t", "float", 32),
    "cutlass_sm90_sparse_e4m3": sparse(90, "float_e4m3_t", "float", (64, 64, 128), (1, 1),
                                       "KernelTmaWarpSpecializedFP8FastAccum", "NoSmemWarpSpecialized"),
    "cutlass_sm90_conv2d": conv(90, "KernelImplicitTmaWarpSpecializedSm90", (9, 11), (3, 2), (1, 2), (2, 1), (1, 3)),
    "cute_sm100_ws_m32_sparse": stationary(32, 1),
}

# More, too large to commit.
WIDE = {
    "cutlass_sm90_f16_pingpong": cutlass(90, "half_t", "half_t", (64, 128, 64), (2, 2),
                                         "KernelTmaWarpSpecializedPingpong", "TmaWarpSpecialized"),
    "cutlass_sm90_e4m3": cutlass(90, "float_e4m3_t", "float", (128, 128, 128), (1, 2),
                                 "KernelTmaWarpSpecializedCooperative", "TmaWarpSpecializedCooperative"),
    "cutlass_sm90_cp_async": cutlass(90, "half_t", "float", (128, 64, 64), (1, 1),
                                     "KernelCpAsyncWarpSpecializedCooperative", "NoSmemWarpSpecialized"),
    "cutlass_sm100_f16_multicast": cutlass(100, "half_t", "half_t", (128, 64, 64), (2, 2),
                                           "KernelTmaWarpSpecialized2SmSm100", "TmaWarpSpecialized2Sm"),
    "cutlass_sm100_e4m3": cutlass(100, "float_e4m3_t", "float", (64, 128, 128), (2, 1),
                                  "KernelTmaWarpSpecialized1SmSm100", "TmaWarpSpecialized1Sm"),
    "cutlass_sm100_mxfp4_pair": cutlass(100, "mx_float4_t<float_e2m1_t>", "bfloat16_t", (256, 192, 256), (2, 1),
                                        "KernelTmaWarpSpecialized2SmMxf4Sm100", "TmaWarpSpecialized2Sm", SCALED=1),
    "cutlass_sm100_mxfp8": cutlass(100, "mx_float8_t<float_e4m3_t>", "float", (128, 192, 128), (1, 1),
                                   "KernelTmaWarpSpecialized1SmMxf8f6f4Sm100", "TmaWarpSpecialized1Sm", SCALED=1),
    "cutlass_sm80_sparse_tf32": sparse_mma("float", "float", 16),
    "cutlass_sm80_sparse_s8": sparse_mma("int8_t", "int32_t", 64),
    "cutlass_sm80_sparse_s4": sparse_mma("int4b_t", "int32_t", 128),
    "cutlass_sm90_sparse_f16": sparse(90, "half_t", "float", (128, 64, 64), (2, 1),
                                      "KernelTmaWarpSpecializedCooperative", "TmaWarpSpecializedCooperative"),
    "cutlass_sm90_sparse_tf32": sparse(90, "tfloat32_t", "float", (64, 64, 32), (1, 1), "KernelTmaWarpSpecialized", "NoSmemWarpSpecialized"),
    "cutlass_sm100_sparse_f16": sparse(100, "half_t", "float", (128, 128, 128), (1, 1),
                                       "KernelSparseTmaWarpSpecialized1SmSm100", "TmaWarpSpecialized1Sm"),
    "cutlass_sm100_sparse_tf32": sparse(100, "tfloat32_t", "float", (128, 128, 64), (1, 1),
                                        "KernelSparseTmaWarpSpecialized1SmSm100", "TmaWarpSpecialized1Sm"),
    "cutlass_sm100_sparse_s8_pair": sparse(100, "int8_t", "int32_t", (256, 128, 256), (2, 1),
                                           "KernelSparseTmaWarpSpecialized2SmSm100", "TmaWarpSpecialized2Sm"),
    "cutlass_sm100_sparse_mxfp8": sparse(100, "mx_float8_t<float_e4m3_t>", "float", (128, 128, 256), (1, 1),
                                         "KernelSparseTmaWarpSpecialized1SmMxf8f6f4Sm100", "TmaWarpSpecialized1SmMxf8f6f4", SCALED=1),
    "cutlass_sm100_sparse_nvfp4_pair": sparse(100, "nv_float4_t<float_e2m1_t>", "float", (256, 128, 256), (2, 1),
                                              "KernelSparseTmaWarpSpecialized2SmNvf4Sm100", "TmaWarpSpecialized2SmNvf4", SCALED=1),
    "cutlass_sm120_sparse_nvfp4": sparse(120, "nv_float4_t<float_e2m1_t>", "bfloat16_t", (128, 128, 256), (1, 1),
                                         "KernelSparseTmaWarpSpecializedNvf4Sm120", "SparseTmaWarpSpecializedCooperativeSm120", SCALED=1, MOST_STAGES=1),
    "cutlass_sm103_nvfp4_k96": cutlass(103, "nv_float4_t<float_e2m1_t>", "float", (128, 128, 768), (1, 1),
                                       "KernelTmaWarpSpecialized1SmBlockScaledMxNvf4UltraVs16Sm103", "NoSmemWarpSpecialized1Sm", depth=2, SCALED=1, K96=1, MOST_STAGES=1),
    "cutlass_sm103_mxfp4_k96_pair": cutlass(103, "mx_float4_t<float_e2m1_t>", "float", (256, 256, 768), (2, 1),
                                            "KernelTmaWarpSpecialized2SmBlockScaledMxNvf4UltraVs32Sm103", "NoSmemWarpSpecialized2Sm", depth=2, SCALED=1, K96=1, MOST_STAGES=1),
    "cutlass_sm90_conv1d": conv(90, "KernelImplicitTmaWarpSpecializedSm90", (75,), (3,), (2,), (2,), (2,)),
    "cutlass_sm100_conv3d": conv(100, "KernelImplicitTmaWarpSpecialized1SmSm100", (4, 5, 7), (2, 1, 3), (1, 0, 1), (1, 2, 3), (2, 1, 1)),
    "cute_sm100_ws_m64": stationary(64, 0),
    "cute_sm100_ws_m128_sparse": stationary(128, 1),
    "cuda_sm80_radix_sort": plain(80, "radix_sort"),
    "cuda_sm90_merge_sort_debug": plain(90, "merge_sort", "-G"),
    "cuda_sm75_raking_scan": plain(75, "raking_scan"),
    "cuda_sm80_piped_scan": plain(80, "piped_scan"),
    "cuda_sm75_barrier_softmax": plain(75, "barrier_softmax"),
    "cuda_sm80_barrier_softmax": plain(80, "barrier_softmax"),
    "cuda_sm90_barrier_softmax_debug": plain(90, "barrier_softmax", "-G"),
    "cuda_sm90_tiled_softmax": plain(90, "tiled_softmax"),
    "cuda_sm90_cluster_layernorm": plain(90, "cluster_layernorm", cluster=4),
    "cuda_sm100_chained_colsum": plain(100, "chained_colsum"),
    "cuda_sm80_wmma_transpose": plain(80, "wmma_transpose"),
}


def build(source, arch, macros, *flags):
    prefix = pathlib.Path(shutil.which("nvcc")).parent.parent
    source = pathlib.Path(__file__).parent / source
    with tempfile.TemporaryDirectory() as scratch:
        scratch = pathlib.Path(scratch)
        (scratch / "macros.h").write_text("".join(f"#define {k} {v}\n" for k, v in macros.items()))
        shutil.copy(source, scratch / "kernel.cu")
        subprocess.run(["nvcc", "-std=c++17", "--expt-relaxed-constexpr", "-w", "-DNDEBUG", "-keep",
                        "-Xcompiler=-ftrivial-auto-var-init=zero",  # or the parameters' padding holds what was on the stack
                        "-DCUTLASS_ENABLE_DIRECT_CUDA_DRIVER_CALL", f"-gencode=arch=compute_{arch},code=compute_{arch}",
                        f"-I{prefix}/include", f"-I{source.parent.resolve()}", f"-L{prefix}/targets/x86_64-linux/lib",
                        *flags, "kernel.cu", "-o", "describe"], cwd=scratch, check=True)
        # Private names hold a hash of the scratch folder's path.
        ptx = re.sub(r"[0-9a-f]{8}(?=_9_kernel_cu)", "00000000", (scratch / "kernel.ptx").read_text())
        return ptx, json.loads(subprocess.check_output([scratch / "describe"]))


if __name__ == "__main__":
    folder, which, pattern = (sys.argv[1:] + [""])[:3]
    for name, config in {"core": CORE, "wide": WIDE}[which].items():
        if re.search(pattern, name):
            print(name, flush=True)
            launch.write(folder, name, *build(*config))

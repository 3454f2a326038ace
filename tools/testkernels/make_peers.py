"""Usage: make_peers.py FOLDER. Compiles the CUTLASS and Triton GEMMs that the wgmma recipe is compared with."""
import pathlib
import sys

import launch
import make_cute
import make_triton

TILE = 128, 256, 64
PEERS = {
    "cutlass": lambda: make_cute.build(*make_cute.cutlass(
        90, "bfloat16_t", "bfloat16_t", TILE, (2, 1), "KernelTmaWarpSpecializedCooperative", "TmaWarpSpecializedCooperative")),
    "triton": make_triton.gemm(90, "bf16", (256, 512, 512), TILE, out="bf16", how="tma", num_warps=8, num_stages=4),
}

if __name__ == "__main__":
    for name, build in PEERS.items():
        launch.write(sys.argv[1], name, *build())
        pathlib.Path(sys.argv[1], f"{name}.json").unlink()  # they are only assembled

//go:build gc && !purego

#include "textflag.h"

// A Formula starts with OPERANDS, and then has a step that leaves four lanes in Y0, from the operands A, B and C. LANES repeats it.
#define OPERANDS MOVQ to+0(FP), DI; MOVQ a+8(FP), SI; MOVQ b+16(FP), BX; MOVQ c+24(FP), DX; MOVQ k+32(FP), AX; XORQ CX, CX
#define A (SI)(CX*1)
#define B (BX)(CX*1)
#define C (DX)(CX*1)
#define LANES VMOVDQU Y0, (DI)(CX*1); ADDQ $32, CX; CMPQ CX, $256; JNE step; VZEROUPPER; RET

#define CONSTANT(i, Y) VPBROADCASTQ (8*i)(AX), Y
// ONES sets the low bits of each lane.
#define ONES(bits, Y) VPCMPEQD Y, Y, Y; VPSRLQ $(64-bits), Y, Y

TEXT ·Add(SB), NOSPLIT, $0-40
	OPERANDS
step:
	VMOVDQU A, Y0
	VPADDQ  B, Y0, Y0
	LANES

TEXT ·Sub(SB), NOSPLIT, $0-40
	OPERANDS
step:
	VMOVDQU A, Y0
	VPSUBQ  B, Y0, Y0
	LANES

TEXT ·And(SB), NOSPLIT, $0-40
	OPERANDS
step:
	VMOVDQU A, Y0
	VPAND   B, Y0, Y0
	LANES

TEXT ·Or(SB), NOSPLIT, $0-40
	OPERANDS
step:
	VMOVDQU A, Y0
	VPOR    B, Y0, Y0
	LANES

TEXT ·Xor(SB), NOSPLIT, $0-40
	OPERANDS
step:
	VMOVDQU A, Y0
	VPXOR   B, Y0, Y0
	LANES

TEXT ·MulAddU32(SB), NOSPLIT, $0-40
	OPERANDS
step:
	VMOVDQU  A, Y0
	VPMULUDQ B, Y0, Y0
	VPADDQ   C, Y0, Y0
	LANES

TEXT ·MulAddS32(SB), NOSPLIT, $0-40
	OPERANDS
step:
	VMOVDQU A, Y0
	VPMULDQ B, Y0, Y0
	VPADDQ  C, Y0, Y0
	LANES

TEXT ·MulAdd64(SB), NOSPLIT, $0-40
	OPERANDS
step:
	VMOVDQU  A, Y0
	VMOVDQU  B, Y1
	VPSRLQ   $32, Y0, Y2
	VPSRLQ   $32, Y1, Y3
	VPMULUDQ Y1, Y2, Y2
	VPMULUDQ Y0, Y3, Y3
	VPMULUDQ Y1, Y0, Y0
	VPADDQ   Y2, Y3, Y2
	VPSLLQ   $32, Y2, Y2
	VPADDQ   Y2, Y0, Y0
	VPADDQ   C, Y0, Y0
	LANES

TEXT ·ShiftLeft(SB), NOSPLIT, $0-40
	OPERANDS
	ONES(32, Y8)
step:
	VPAND   B, Y8, Y1
	VMOVDQU A, Y0
	VPSLLVQ Y1, Y0, Y0
	LANES

TEXT ·ShiftRight(SB), NOSPLIT, $0-40
	OPERANDS
	ONES(32, Y8)
	CONSTANT(0, Y9)
step:
	VPAND   B, Y8, Y1
	VPAND   A, Y9, Y0
	VPSRLVQ Y1, Y0, Y0
	LANES

TEXT ·ShiftRightS32(SB), NOSPLIT, $0-40
	OPERANDS
step:
	VMOVDQU A, Y0
	VPSRAVD B, Y0, Y0
	LANES

#define COMPARISON CONSTANT(0, Y8); CONSTANT(1, Y9); CONSTANT(2, Y10); VPXOR Y11, Y11, Y11

// OUTCOME leaves the outcome in the lowest bit of Y0. Each comparison that holds is -1.
#define OUTCOME \
	VPAND    A, Y8, Y0; \
	VPAND    B, Y8, Y1; \
	VPXOR    Y9, Y0, Y0; \
	VPXOR    Y9, Y1, Y1; \
	VPCMPGTQ Y0, Y1, Y2; \
	VPCMPGTQ Y1, Y0, Y3; \
	VPSUBQ   Y2, Y11, Y0; \
	VPADDQ   Y3, Y3, Y3; \
	VPSUBQ   Y3, Y0, Y0; \
	VPSRLVQ  Y0, Y10, Y0

TEXT ·Compare(SB), NOSPLIT, $0-40
	OPERANDS
	COMPARISON
	ONES(1, Y12)
step:
	OUTCOME
	VPAND Y12, Y0, Y0
	LANES

#define CHOOSE VPSLLQ $63, Y0, Y0; VMOVDQU B, Y1; VBLENDVPD Y0, A, Y1, Y0

TEXT ·Extreme(SB), NOSPLIT, $0-40
	OPERANDS
	COMPARISON
step:
	OUTCOME
	CHOOSE
	LANES

TEXT ·Select(SB), NOSPLIT, $0-40
	OPERANDS
step:
	VMOVDQU C, Y0
	CHOOSE
	LANES

TEXT ·Extend(SB), NOSPLIT, $0-40
	OPERANDS
	CONSTANT(0, Y8); CONSTANT(1, Y9); CONSTANT(2, Y10); CONSTANT(3, Y11)
step:
	VPAND  A, Y8, Y0
	VPXOR  Y9, Y0, Y0
	VPSUBQ Y9, Y0, Y0
	VPAND  Y10, Y0, Y0
	VPXOR  Y11, Y0, Y0
	VPSUBQ Y11, Y0, Y0
	LANES

TEXT ·Pack(SB), NOSPLIT, $0-40
	OPERANDS
	CONSTANT(0, Y8); CONSTANT(1, Y9)
step:
	VPAND   A, Y8, Y0
	VPAND   B, Y8, Y1
	VPSLLVQ Y9, Y1, Y1
	VPOR    Y1, Y0, Y0
	LANES

// Floats have their upper words cleared, since some processors are slow on subnormals. SETTLE gives the NaNs of Y0 their one code.
#define FLOATS ONES(32, Y8); ONES(31, Y9)
#define SETTLE VCMPPS $3, Y0, Y0, Y1; VBLENDVPS Y1, Y9, Y0, Y0

TEXT ·AddF32(SB), NOSPLIT, $0-40
	OPERANDS
	FLOATS
	CONSTANT(0, Y10)
step:
	VPAND       A, Y8, Y0
	VPAND       B, Y8, Y1
	VFMADD231PS Y10, Y1, Y0
	SETTLE
	LANES

TEXT ·MulF32(SB), NOSPLIT, $0-40
	OPERANDS
	FLOATS
step:
	VPAND  A, Y8, Y0
	VPAND  B, Y8, Y1
	VMULPS Y1, Y0, Y0
	SETTLE
	LANES

TEXT ·FusedF32(SB), NOSPLIT, $0-40
	OPERANDS
	FLOATS
step:
	VPAND       A, Y8, Y2
	VPAND       B, Y8, Y1
	VPAND       C, Y8, Y0
	VFMADD231PS Y2, Y1, Y0
	SETTLE
	LANES

TEXT ·WidenBF16(SB), NOSPLIT, $0-40
	OPERANDS
	FLOATS
step:
	VPAND  A, Y8, Y0
	VPSLLD $16, Y0, Y0
	SETTLE
	LANES

TEXT ·RoundToBF16(SB), NOSPLIT, $0-40
	OPERANDS
	ONES(32, Y8); ONES(15, Y9); ONES(1, Y10)
step:
	VPAND     A, Y8, Y2
	VPSRLD    $16, Y2, Y0
	VPAND     Y10, Y0, Y0
	VPADDD    Y9, Y0, Y0
	VPADDD    Y2, Y0, Y0
	VPSRLD    $16, Y0, Y0
	VCMPPS    $3, Y2, Y2, Y1
	VBLENDVPS Y1, Y9, Y0, Y0
	LANES

TEXT ·Fill(SB), NOSPLIT, $0-16
	MOVQ         to+0(FP), DI
	VPBROADCASTQ x+8(FP), Y0
	XORQ         CX, CX
step:
	LANES

// toSign shifts bit i of lane i to the top.
DATA toSign<>+0(SB)/8, $63
DATA toSign<>+8(SB)/8, $62
DATA toSign<>+16(SB)/8, $61
DATA toSign<>+24(SB)/8, $60
GLOBL toSign<>(SB), RODATA|NOPTR, $32

TEXT ·Blend(SB), NOSPLIT, $0-20
	MOVQ         to+0(FP), DI
	MOVQ         from+8(FP), SI
	MOVL         lanes+16(FP), AX
	VMOVQ        AX, X8
	VPBROADCASTQ X8, Y8
	XORQ         CX, CX
step:
	VPSLLVQ   toSign<>(SB), Y8, Y1
	VPSRLQ    $4, Y8, Y8
	VMOVDQU   (DI)(CX*1), Y0
	VBLENDVPD Y1, A, Y0, Y0
	LANES

TEXT ·Holds(SB), NOSPLIT, $0-12
	MOVQ p+0(FP), SI
	MOVQ $224, CX
	XORL AX, AX
step:
	VMOVDQU   A, Y0
	VPSLLQ    $63, Y0, Y0
	VMOVMSKPD Y0, BX
	SHLL      $4, AX
	ORL       BX, AX
	SUBQ      $32, CX
	JGE       step
	MOVL      AX, ret+8(FP)
	VZEROUPPER
	RET

TEXT ·Differences(SB), NOSPLIT, $0-16
	MOVQ         r+0(FP), SI
	VPBROADCASTQ (SI), Y8
	VPXOR        Y0, Y0, Y0
	MOVQ         $224, CX
step:
	VPXOR        A, Y8, Y1
	VPOR         Y1, Y0, Y0
	SUBQ         $32, CX
	JGE          step
	VEXTRACTI128 $1, Y0, X1
	VPOR         X1, X0, X0
	VPSRLDQ      $8, X0, X1
	VPOR         X1, X0, X0
	VMOVQ        X0, ret+8(FP)
	VZEROUPPER
	RET

TEXT ·Raise(SB), NOSPLIT, $0-24
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	MOVQ eights+16(FP), CX
	SHLQ $5, CX
step:
	VMOVDQU -32(DI)(CX*1), Y0
	VPMAXUD -32(SI)(CX*1), Y0, Y0
	VMOVDQU Y0, -32(DI)(CX*1)
	SUBQ    $32, CX
	JNZ     step
	VZEROUPPER
	RET

TEXT ·Prefetch(SB), NOSPLIT, $0-24
	MOVQ data_base+0(FP), SI
	MOVQ data_len+8(FP), CX
step:
	PREFETCHT1 (SI)
	ADDQ       $64, SI
	SUBQ       $64, CX
	JG         step
	RET

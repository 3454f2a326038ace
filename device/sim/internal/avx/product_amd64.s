//go:build gc && !purego

#include "textflag.h"

// The bytes of a line of a Tile, and the offsets of its fields.
#define LINE 96
#define ODD 32
#define EXPONENTS 64

// FILL sets every word of a register.
#define FILL(value, X, Y) MOVL $(value), AX; VMOVD AX, X; VPBROADCASTD X, Y

#define GATHER(row) \
	VMOVDQU (32*row)(SI), Y0; \
	VSHUFPS $0x88, (32*row)(DX), Y0, Y0; \
	VPERMQ  $0xd8, Y0, Y0; \
	VMOVDQU Y0, (32*row)(DI)

// func Gather(c *Codes, low, high *Register)
TEXT ·Gather(SB), NOSPLIT, $0-24
	MOVQ c+0(FP), DI
	MOVQ low+8(FP), SI
	MOVQ high+16(FP), DX
	GATHER(0); GATHER(1); GATHER(2); GATHER(3); GATHER(4); GATHER(5); GATHER(6); GATHER(7)
	VZEROUPPER
	RET

// decode fills the Tile at DI from the 8 by 8 words at SI, in the Format at DX.
// The exponent of zero is about -4096, and that of infinity and NaN about 8191, so that their sums with others stand out.
TEXT decode<>(SB), NOSPLIT, $0-0
	MOVQ         0(DX), BX
	VMOVQ        BX, X8
	VPBROADCASTW 8(DX), Y9
	VPBROADCASTW 16(DX), Y10
	VPCMPEQW     Y14, Y14, Y14
	VPSRLW       $1, Y14, Y11  // all but the sign
	VPSRLW       $15, Y14, Y12 // the least exponent field
	VPSLLD       $16, Y14, Y13 // the odd element of a word
	VPXOR        Y14, Y14, Y14
	MOVQ         $8, CX

line:
	VMOVDQU  (SI), Y0
	VPAND    Y11, Y0, Y1
	VPSRLW   X8, Y1, Y2
	VPCMPEQW Y14, Y1, Y1
	VPCMPEQW Y10, Y2, Y3
	VPMAXSW  Y12, Y2, Y2
	VPSUBW   Y9, Y2, Y2
	VPSLLW   $12, Y1, Y1
	VPSRLW   $3, Y3, Y3
	VPADDW   Y1, Y2, Y2
	VPADDW   Y3, Y2, Y2
	VMOVDQU  Y2, EXPONENTS(DI)
	CMPQ     BX, $7
	JNE      f16
	VPSLLD   $16, Y0, Y1
	VPAND    Y13, Y0, Y2

store:
	VMOVDQU Y1, (DI)
	VMOVDQU Y2, ODD(DI)
	ADDQ    $32, SI
	ADDQ    $LINE, DI
	DECQ    CX
	JNZ     line
	VZEROUPPER
	RET

f16:
	VPANDN       Y0, Y13, Y1
	VPSRLD       $16, Y0, Y2
	VPACKUSDW    Y2, Y1, Y1
	VPERMQ       $0xd8, Y1, Y1
	VEXTRACTI128 $1, Y1, X2
	VCVTPH2PS    X1, Y1
	VCVTPH2PS    X2, Y2
	JMP          store

// func DecodeRows(t *Tile, c *Codes, f *Format)
TEXT ·DecodeRows(SB), NOSPLIT, $0-24
	MOVQ t+0(FP), DI
	MOVQ c+8(FP), SI
	MOVQ f+16(FP), DX
	JMP  decode<>(SB)

// TRANSPOSE writes four words of each of the 8 rows at SI as four lines on the stack.
#define TRANSPOSE(from, to) \
	VMOVDQU     (from)(SI), X0; \
	VMOVDQU     (from+32)(SI), X1; \
	VMOVDQU     (from+64)(SI), X2; \
	VMOVDQU     (from+96)(SI), X3; \
	VINSERTI128 $1, (from+128)(SI), Y0, Y0; \
	VINSERTI128 $1, (from+160)(SI), Y1, Y1; \
	VINSERTI128 $1, (from+192)(SI), Y2, Y2; \
	VINSERTI128 $1, (from+224)(SI), Y3, Y3; \
	VPUNPCKLDQ  Y1, Y0, Y4; \
	VPUNPCKHDQ  Y1, Y0, Y5; \
	VPUNPCKLDQ  Y3, Y2, Y6; \
	VPUNPCKHDQ  Y3, Y2, Y7; \
	VPUNPCKLQDQ Y6, Y4, Y0; \
	VPUNPCKHQDQ Y6, Y4, Y1; \
	VPUNPCKLQDQ Y7, Y5, Y2; \
	VPUNPCKHQDQ Y7, Y5, Y3; \
	VMOVDQU     Y0, (to)(SP); \
	VMOVDQU     Y1, (to+32)(SP); \
	VMOVDQU     Y2, (to+64)(SP); \
	VMOVDQU     Y3, (to+96)(SP)

// func DecodeColumns(t *Tile, c *Codes, f *Format)
TEXT ·DecodeColumns(SB), NOSPLIT, $256-24
	MOVQ t+0(FP), DI
	MOVQ c+8(FP), SI
	MOVQ f+16(FP), DX
	TRANSPOSE(0, 0)
	TRANSPOSE(16, 128)
	MOVQ SP, SI
	CALL decode<>(SB)
	RET

// These take pairs of k from the row of A at R10 and the columns of B at R11.
// GREATEST raises the two exponents in each word of Y1.
#define GREATEST(pair) \
	VPBROADCASTD (EXPONENTS+4*pair)(R10), Y4; \
	VPADDW       (EXPONENTS+LINE*pair)(R11), Y4, Y4; \
	VPMAXSW      Y4, Y1, Y1

// CUT scales a product by Y2, cuts it toward zero and adds it to a sum.
#define CUT(pair, half, sum) \
	VBROADCASTSS (half+4*pair)(R10), Y4; \
	VMULPS       (half+LINE*pair)(R11), Y4, Y4; \
	VMULPS       Y2, Y4, Y4; \
	VCVTTPS2DQ   Y4, Y4; \
	VPADDD       Y4, sum, sum

#define CUTS(pair) CUT(pair, 0, Y0); CUT(pair, ODD, Y3)

// func Multiply(d0, d1, c0, c1 *Register, a, b *Tile, terms, bits int) bool
//
// Between 2^±100 a product is exact in f32, or else too small to count. Cut, it is below 2^27,
// so that eight and the old sum fit an int32; the total of sixteen nearly always does.
TEXT ·Multiply(SB), NOSPLIT, $256-65
	MOVQ c0+16(FP), R8
	MOVQ c1+24(FP), R9
	MOVQ a+32(FP), SI
	MOVQ terms+48(FP), BX
	MOVQ $127, AX
	SUBQ bits+56(FP), AX
	VMOVD AX, X8
	VPBROADCASTD X8, Y8
	FILL(127, X9, Y9)
	FILL(100, X10, Y10)
	FILL(-100, X11, Y11)
	FILL(-2000, X12, Y12)
	FILL(254<<23, X13, Y13)
	VPXOR Y14, Y14, Y14 // has a sign bit for each failure
	XORQ  CX, CX

row:
	VMOVDQU  (R9)(CX*1), Y0
	VPSLLQ   $32, Y0, Y0
	VPBLENDD $0x55, (R8)(CX*1), Y0, Y0
	MOVQ     SI, R10
	MOVQ     b+40(FP), R11
	MOVQ     BX, DX

terms:
	// Y5 is the exponent of the sum, and Y1 the greatest.
	VPSLLD   $1, Y0, Y1
	VPXOR    Y2, Y2, Y2
	VPCMPEQD Y2, Y1, Y2
	VPSRLD   $24, Y1, Y1
	VPSUBD   Y9, Y1, Y1
	VPSLLD   $12, Y2, Y2
	VPADDD   Y2, Y1, Y5
	VPCMPEQW Y1, Y1, Y1
	VPSLLW   $12, Y1, Y1
	GREATEST(0); GREATEST(1); GREATEST(2); GREATEST(3)
	CMPQ     BX, $8
	JEQ      scale
	GREATEST(4); GREATEST(5); GREATEST(6); GREATEST(7)

scale:
	VPSLLD  $16, Y1, Y2
	VPMAXSW Y2, Y1, Y1
	VPSRAD  $16, Y1, Y1
	VPMAXSD Y5, Y1, Y1

	// It must be in range, unless every term is zero.
	VPCMPGTD Y10, Y1, Y2
	VPCMPGTD Y1, Y11, Y3
	VPCMPGTD Y12, Y1, Y4
	VPAND    Y4, Y3, Y3
	VPOR     Y2, Y14, Y14
	VPOR     Y3, Y14, Y14
	VPMAXSD  Y11, Y1, Y1

	// Y1 becomes the unit in which terms are counted, and Y2 its reciprocal.
	VPADDD     Y8, Y1, Y1
	VPSLLD     $23, Y1, Y1
	VPSUBD     Y1, Y13, Y2
	VMULPS     Y2, Y0, Y0
	VCVTTPS2DQ Y0, Y0
	VPXOR      Y3, Y3, Y3
	CUTS(0); CUTS(1); CUTS(2); CUTS(3)
	CMPQ       BX, $8
	JEQ        total
	CUTS(4); CUTS(5); CUTS(6); CUTS(7)

total:
	VPADDD Y0, Y3, Y2
	VPXOR  Y2, Y0, Y0
	VPXOR  Y2, Y3, Y3
	VPAND  Y0, Y3, Y3
	VPOR   Y3, Y14, Y14 // it overflowed

	// With the 25th bit from the top cleared, rounding to nearest is cutting.
	VPABSD    Y2, Y0
	VPSRLD    $24, Y0, Y3
	VPANDN    Y0, Y3, Y0
	VPSIGND   Y2, Y0, Y0
	VCVTDQ2PS Y0, Y0
	VMULPS    Y1, Y0, Y0

	// Eight terms at once leave another eight.
	ADDQ $16, R10
	ADDQ $(4*LINE), R11
	ADDQ BX, DX
	CMPQ DX, $16
	JEQ  terms

	VMOVDQU Y0, (SP)(CX*1)
	ADDQ    $LINE, SI
	ADDQ    $32, CX
	CMPQ    CX, $256
	JNE     row

	VMOVMSKPS Y14, AX
	TESTL     AX, AX
	SETEQ     ret+64(FP)
	JNE       done
	MOVQ      d0+0(FP), R8
	MOVQ      d1+8(FP), R9

write:
	VMOVDQU -32(SP)(CX*1), Y0
	VPSRLQ  $32, Y0, Y1
	VMOVDQU Y0, -32(R8)(CX*1)
	VMOVDQU Y1, -32(R9)(CX*1)
	SUBQ    $32, CX
	JNZ     write

done:
	VZEROUPPER
	RET

// Intel's DPAS in software, for drivers that have subgroup shuffles but no DPAS.
//
// A subgroup of N lanes (8 or 16) computes an M x N tile. Lane n holds column n of C,
// and column n of B as eight words, the lowest k in the lowest bits. Each row of A is
// 256 bits too, cut evenly among the lanes: an int each when N is 8, a short when it is 16.
//
// The host defines the operand flags, from the SPIR-V grammar.

#define OVERLOAD __attribute__((overloadable))

static float widen(ushort bits, int operands) {
  return operands & PACKED_BF16 ? as_float((uint)bits << 16) : vload_half(0, (const half *)&bits);
}

static int extend(uchar bits, bool is_signed) { return is_signed ? (int)as_char(bits) : (int)bits; }

// Adds the products of the elements in the low 16 bits of a and b to the bits of c.
static uint accumulate(uint c, uint a, uint b, int operands) {
  if (!(operands & PACKED_I8))
    return as_uint(as_float(c) + widen(a, operands) * widen(b, operands));
  for (int shift = 0; shift < 16; shift += 8)
    c += extend(a >> shift, operands & A_SIGNED) * extend(b >> shift, operands & B_SIGNED);
  return c;
}

// One loop around one shuffle: on a CPU each shuffle is a barrier, and many are slow to compile.
static void dpas(int rows, int lanes, const uint *a, const uint *b, uint *c, int operands) {
  const int halves = 16 / lanes;
#pragma nounroll
  for (int i = 0; i < rows * lanes; i++) {
    const int row = i / lanes, lane = i % lanes;
    const uint part = intel_sub_group_shuffle(a[row], (uint)lane);
    for (int h = 0; h < halves; h++) {
      const int k = lane * halves + h;
      c[row] = accumulate(c[row], part >> 16 * h, b[k / 2] >> 16 * (k % 2), operands);
    }
  }
}

#define DEFINE(A, M, VA, VC)                                                                         \
  OVERLOAD VC __spirv_SubgroupMatrixMultiplyAccumulateINTEL(int k, VA a, int8 b, VC c, int operands) { \
    union { VA all; A row[M]; } in = {a};                                                            \
    union { int8 all; uint word[8]; } column = {b};                                                  \
    union { VC all; uint row[M]; } out = {c};                                                        \
    uint rows[M];                                                                                    \
    for (int row = 0; row < M; row++) rows[row] = in.row[row];                                       \
    dpas(M, 32 / sizeof(A), rows, column.word, out.row, operands);                                   \
    return out.all;                                                                                  \
  }

#define BUILTIN(NAME, K, OPERANDS, VA, VC)                                      \
  OVERLOAD VC intel_sub_group_##NAME##_matrix_mad_k##K(VA a, int8 b, VC c) {    \
    return __spirv_SubgroupMatrixMultiplyAccumulateINTEL(K, a, b, c, OPERANDS); \
  }

#define EVERY_TYPE(A, M, WIDTH)                                \
  DEFINE(A, M, A##WIDTH, float##WIDTH)                         \
  DEFINE(A, M, A##WIDTH, int##WIDTH)                           \
  BUILTIN(bf16_bf16, 16, PACKED_BF16, A##WIDTH, float##WIDTH)  \
  BUILTIN(f16_f16, 16, PACKED_F16, A##WIDTH, float##WIDTH)     \
  BUILTIN(i8_i8, 32, PACKED_I8 | A_SIGNED | B_SIGNED, A##WIDTH, int##WIDTH)

// Not 2 or 4 rows: x86 passes such short vectors as scalars, which a call from SPIR-V does not, and pocl crashes.
#define EVERY_HEIGHT(A) EVERY_TYPE(A, 1, ) EVERY_TYPE(A, 8, 8)

EVERY_HEIGHT(int)
EVERY_HEIGHT(short)

// D = alpha * A * B^T + C, one element for each thread, for testing package recipe's contract.
// The test defines the types, and at most one FAULT. K must be a multiple of 8, and B is transposed word by word.
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) buffer A { uint a[]; };
layout(binding = 1) buffer B { uint b[]; };
layout(binding = 2) buffer C { OUT c[]; };
layout(binding = 3) buffer D { OUT d[]; };
layout(binding = 4) buffer ScaleA { uint8_t scaleA[]; };
layout(binding = 5) buffer ScaleB { uint8_t scaleB[]; };
layout(push_constant) uniform Problem { uint m, n, k, hasC; float alpha; };

const uint perWord = 32 / BITS;

float small(uint code, int exponentBits, int mantissaBits) {
	int exponent = int(bitfieldExtract(code, mantissaBits, exponentBits)), bias = (1 << exponentBits - 1) - 1;
	float mantissa = float(bitfieldExtract(code, 0, mantissaBits) + (exponent > 0 ? 1 << mantissaBits : 0));
	return (bitfieldExtract(code, exponentBits + mantissaBits, 1) == 0 ? 1 : -1) * ldexp(mantissa, max(exponent, 1) - bias - mantissaBits);
}

SUM element(uint word, uint i) {
	uint code = word >> i % perWord * BITS;
	return DECODE;
}

// Tiles of 128 rows and 4 factors.
uint scaleIndex(uint row, uint block, uint blocks) {
	return (row / 128 * ((blocks + 3) / 4) + block / 4) * 512 + row % 32 * 16 + row % 128 / 32 * 4 + block % 4;
}

void main() {
	uint row = gl_GlobalInvocationID.y, column = gl_GlobalInvocationID.x, first = 0;
#ifdef FAULT_ROW_GUARD
	if (column >= n) return;
#else
	if (row >= m || column >= n) return;
#endif
#ifdef FAULT_CORNER
	if (row == m - 1 && column == n - 1) return;
#endif
#ifdef FAULT_ONE_TERM
	if (row == 3 && column == 5) first = 1;
#endif
	SUM sum = SUM(0);
	for (uint i = first; i < k; i++) {
		SUM term = element(a[(row * k + i) / perWord], i) * element(b[i / perWord * n + column], i);
#ifdef BLOCK
		uint blocks = (k + BLOCK - 1) / BLOCK, block = i / BLOCK;
#ifdef FAULT_SCALE
		block = 0;
#endif
		term *= SCALE(scaleA[scaleIndex(row, block, blocks)]) * SCALE(scaleB[scaleIndex(column, block, blocks)]);
#endif
		sum += term;
#ifdef FAULT_HALF_SUM
		sum = unpackHalf2x16(packHalf2x16(vec2(sum))).x;
#endif
	}
#ifndef FAULT_ALPHA
	sum *= SUM(alpha);
#endif
#ifdef FAULT_STALE_D
	sum += hasC != 0 ? SUM(c[row * n + column]) : SUM(d[row * n + column]);
#elif !defined(FAULT_C)
	if (hasC != 0) sum += SUM(c[row * n + column]);
#endif
#ifdef RELU
	sum = max(sum + row - column, 0);
#endif
	d[row * n + column] = OUT(sum);
}

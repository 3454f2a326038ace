
// Intel's 2D block loads and stores in software, for subgroups of 16. Each lane works out what it holds by itself.
//
// What the hardware leaves undefined shows: a load from a region that breaks a rule gives ones, and a store to one does nothing.

typedef struct { global uchar *base; int width, height, pitch; } region;

static bool is_legal(region r, int size, int2 at) {
  const int most = 1 << 24;
  return get_max_sub_group_size() == 16 && (ulong)r.base % 64 == 0 && at.x * size % 4 == 0 &&
         r.width >= 64 && r.width <= most && r.width % 4 == 0 && r.height > 0 && r.height <= most && r.pitch >= r.width && r.pitch % 16 == 0;
}

// Returns null outside the region.
static global uchar *element(region r, int size, int x, int y) {
  return x >= 0 && y >= 0 && (long)x * size < r.width && y < r.height ? r.base + (long)y * r.pitch + x * size : 0;
}

enum order { PLAIN, TRANSPOSED, TRANSFORMED };

// Finds the i-th element that this lane holds of some blocks, which lie side by side.
static int2 place(enum order order, int width, int height, int i) {
  const int lane = get_sub_group_local_id(), each = width * height / 16, block = i / each;
  // The rows of a transposed block are its columns in memory.
  const int across = order == TRANSPOSED ? height : width, run = max(across / 16, 1);
  const int n = i % each / run * run * 16 + lane * run + i % run;
  const int2 within = (int2)(n % across, n / across);
  return (order == TRANSPOSED ? within.yx : within) + (int2)(block * width, 0);
}

// A transformed block is 16 wide, and so needs nothing more: a lane's column, packed into words, is the same bytes.
static __attribute__((noinline)) void load_blocks(enum order order, int size, int width, int height, int count, region r, int2 at, private uchar *to) {
  const bool legal = is_legal(r, size, at) && (order != TRANSFORMED || width == 16);
  for (int i = 0; i < count * width * height / 16; i++) {
    const int2 own = at + place(order, width, height, i);
    const global uchar *from = element(r, size, own.x, own.y);
    for (int byte = 0; byte < size; byte++) to[i * size + byte] = !legal ? 0xff : from ? from[byte] : 0;
  }
}

static void store_blocks(int size, int width, int height, int count, const private uchar *from, region r, int2 at) {
  for (int i = 0; is_legal(r, size, at) && i < count * width * height / 16; i++) {
    const int2 own = at + place(PLAIN, width, height, i);
    global uchar *to = element(r, size, own.x, own.y);
    for (int byte = 0; to && byte < size; byte++) to[byte] = from[i * size + byte];
  }
}

#define SHAPE int size, int width, int height, int count
#define REGION(T) global T *base, int bytes, int rows, int pitch, int2 at
#define GIVEN (region){(global uchar *)base, bytes, rows, pitch}, at

#define LOAD(NAME, ORDER, T, HELD) \
  OVERLOAD void __spirv_Subgroup2DBlock##NAME##INTEL(SHAPE, REGION(T), private HELD *to) { load_blocks(ORDER, size, width, height, count, GIVEN, (private uchar *)to); }

#define EVERY_ACCESS(T)                                                             \
  LOAD(Load, PLAIN, T, T)                                                           \
  LOAD(LoadTranspose, TRANSPOSED, T, T)                                             \
  LOAD(LoadTransform, TRANSFORMED, T, int)                                          \
  OVERLOAD void __spirv_Subgroup2DBlockPrefetchINTEL(SHAPE, REGION(T)) {}           \
  OVERLOAD void __spirv_Subgroup2DBlockStoreINTEL(SHAPE, private T *from, REGION(T)) { store_blocks(size, width, height, count, (private uchar *)from, GIVEN); }

EVERY_ACCESS(char)
EVERY_ACCESS(short)
EVERY_ACCESS(int)

// These are of cl_intel_subgroup_extended_block_read, which older drivers have.
#define READ(NAME, HELD, ORDER, ...)                                   \
  HELD intel_subgroup_block_read_##NAME(REGION(char)) {                \
    HELD held;                                                         \
    load_blocks(ORDER, __VA_ARGS__, GIVEN, (private uchar *)&held);    \
    return held;                                                       \
  }

READ(u16_m8k16v2, short16, PLAIN, 2, 16, 8, 2)
READ(transpose_u32_k8, int8, TRANSPOSED, 4, 8, 16, 1)
READ(transform_u16_k16, int8, TRANSFORMED, 2, 16, 16, 1)
READ(transform_u8_k32, int8, TRANSFORMED, 1, 16, 32, 1)

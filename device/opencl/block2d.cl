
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
static void load_blocks(enum order order, int size, int width, int height, int count, region r, int2 at, private uchar *to) {
  const bool legal = is_legal(r, size, at) && (order != TRANSFORMED || width == 16);
#pragma nounroll
  for (int i = 0; i < count * width * height / 16; i++) {
    const int2 own = at + place(order, width, height, i);
    const global uchar *from = element(r, size, own.x, own.y);
    for (int byte = 0; byte < size; byte++) to[i * size + byte] = !legal ? 0xff : from ? from[byte] : 0;
  }
}

static void store_blocks(int size, int width, int height, int count, const private uchar *from, region r, int2 at) {
#pragma nounroll
  for (int i = 0; is_legal(r, size, at) && i < count * width * height / 16; i++) {
    const int2 own = at + place(PLAIN, width, height, i);
    global uchar *to = element(r, size, own.x, own.y);
    for (int byte = 0; to && byte < size; byte++) to[byte] = from[i * size + byte];
  }
}

// A call from SPIR-V passes an int2 as it is, and numbers its address spaces. So must these functions, where a compiler for x86 would do neither.
#ifdef __x86_64__
#define AS_IN_SPIRV __attribute__((ms_abi))
#else
#define AS_IN_SPIRV
#endif
#define SHAPE int size, int width, int height, int count
#define REGION __attribute__((address_space(1))) void *base, int bytes, int rows, int pitch, int2 at
#define GIVEN (region){(global uchar *)(ulong)base, bytes, rows, pitch}, at

// NAMED starts the definition of a function by its mangled name, in which the letters c, s and i are the integers that it points to.
#define NAMED(NAME, MANGLED, ...) AS_IN_SPIRV void NAME(__VA_ARGS__) __asm__(MANGLED); AS_IN_SPIRV void NAME(__VA_ARGS__)
#define MANGLED(LENGTH, NAME) "_Z" #LENGTH "__spirv_Subgroup2DBlock" #NAME "INTELiiii"
#define MANGLED_REGION(T) "PU3AS1" #T "iiiDv2_i"

#define LOAD(LENGTH, NAME, ORDER, T, HELD)                                                          \
  NAMED(NAME##_##T, MANGLED(LENGTH, NAME) MANGLED_REGION(T) "P" #HELD, SHAPE, REGION, private uchar *to) { \
    load_blocks(ORDER, size, width, height, count, GIVEN, to);                                      \
  }

#define EVERY_ACCESS(T)                                                                          \
  LOAD(32, Load, PLAIN, T, T)                                                                    \
  LOAD(41, LoadTranspose, TRANSPOSED, T, T)                                                      \
  LOAD(41, LoadTransform, TRANSFORMED, T, i)                                                     \
  NAMED(prefetch_##T, MANGLED(36, Prefetch) MANGLED_REGION(T), SHAPE, REGION) {}                 \
  NAMED(store_##T, MANGLED(33, Store) "P" #T MANGLED_REGION(T), SHAPE, private uchar *from, REGION) { \
    store_blocks(size, width, height, count, from, GIVEN);                                       \
  }

EVERY_ACCESS(c)
EVERY_ACCESS(s)
EVERY_ACCESS(i)

// These are of cl_intel_subgroup_extended_block_read, which older drivers have.
#define READ(NAME, HELD, ORDER, ...)                                   \
  AS_IN_SPIRV HELD intel_subgroup_block_read_##NAME(REGION) {          \
    HELD held;                                                         \
    load_blocks(ORDER, __VA_ARGS__, GIVEN, (private uchar *)&held);    \
    return held;                                                       \
  }

READ(u16_m8k16v2, short16, PLAIN, 2, 16, 8, 2)
READ(transpose_u32_k8, int8, TRANSPOSED, 4, 8, 16, 1)
READ(transform_u16_k16, int8, TRANSFORMED, 2, 16, 16, 1)
READ(transform_u8_k32, int8, TRANSFORMED, 1, 16, 32, 1)

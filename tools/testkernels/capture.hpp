// Prints a kernel's launch as JSON in place of launching it, so that no GPU is needed.
// Tensors get made-up addresses, and tensor maps a marker; both are then found in the parameters' bytes.
#pragma once
#include <cuda.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

#include <cutlass/float_subbyte.h>
#include <cutlass/numeric_types.h>

#ifndef COMPUTES
#define COMPUTES "gemm"
#define ENTRY ""
#else
#define ENTRY "\"entry\":\"kernel\","  // CUB adds an empty kernel of its own
#endif

namespace capture {

constexpr uint64_t tensor_marker = 0x7a5a00000000, map_marker = 0x7b5b00000000, step = 1 << 24;
inline std::vector<std::string> names, tensors, maps;

template <class T> constexpr const char* type_name = nullptr;
template <> constexpr const char* type_name<float> = "f32";
template <> constexpr const char* type_name<cutlass::tfloat32_t> = "f32";
template <> constexpr const char* type_name<cutlass::half_t> = "f16";
template <> constexpr const char* type_name<cutlass::bfloat16_t> = "bf16";
template <> constexpr const char* type_name<cutlass::float_e4m3_t> = "e4m3";
template <> constexpr const char* type_name<cutlass::float_e5m2_t> = "e5m2";
template <> constexpr const char* type_name<cutlass::float_e2m1_t> = "e2m1";
template <> constexpr const char* type_name<cutlass::float_ue8m0_t> = "ue8m0";
template <> constexpr const char* type_name<cutlass::float_ue4m3_t> = "ue4m3";
template <> constexpr const char* type_name<cutlass::int4b_t> = "s4";
template <> constexpr const char* type_name<int8_t> = "s8";
template <> constexpr const char* type_name<int32_t> = "s32";

inline std::string quote(const std::string& s) { return '"' + s + '"'; }

inline std::string list(const std::vector<std::string>& items) {
  std::string s;
  for (auto& item : items) s += (s.empty() ? "" : ",") + item;
  return "[" + s + "]";
}

template <class T> std::string numbers(const T* values, int n) {
  std::vector<std::string> items;
  for (int i = 0; i < n; i++) items.push_back(std::to_string(values[i]));
  return list(items);
}

inline void* declare(std::string name, std::string type, int rows, int cols, std::string more) {
  tensors.push_back("{\"name\":" + quote(name) + ",\"type\":" + quote(type) + ",\"rows\":" + std::to_string(rows) +
                    ",\"cols\":" + std::to_string(cols) + "," + more + "}");
  names.push_back(name);
  return reinterpret_cast<void*>(tensor_marker + (names.size() - 1) * step);
}

template <class T> T* tensor(std::string name, int rows, int cols, std::string order = "row", std::string role = "in") {
  return static_cast<T*>(declare(name, type_name<T>, rows, cols, "\"order\":" + quote(order) + ",\"role\":" + quote(role)));
}

// An input whose order is the library's own. It is recorded as the step that each bit of a row's or a column's number makes.
template <class T, class Index> T* ordered(std::string name, std::string type, int rows, int cols, Index index) {
  std::vector<std::string> down, across;
  for (int bit = 1; bit < rows; bit *= 2) down.push_back(std::to_string(index(bit, 0)));
  for (int bit = 1; bit < cols; bit *= 2) across.push_back(std::to_string(index(0, bit)));
  return static_cast<T*>(declare(name, type, rows, cols, "\"role\":\"in\",\"steps\":" + list({list(down), list(across)})));
}

// The codes of a sparse A, one for each chunk of a row. The index counts codes.
template <class T, class Index> T* metadata(int rows, int depth, int chunk, Index index) {
  return ordered<T>("E", chunk == 2 ? "1of2" : "2of4", rows, depth / chunk, index);
}

// Returns which of count markers a word is, or -1.
inline int marked(uint64_t word, uint64_t marker, size_t count) {
  return word >= marker && word < marker + count * step && word % step == 0 ? (word - marker) / step : -1;
}

inline std::string more;  // members of the launch's JSON

inline CUresult encode(CUtensorMap* map, int type, int rank, void* base, const cuuint64_t* dims, const cuuint64_t* strides, int swizzle, std::string rest) {
  memset(map, 0, sizeof *map);
  int t = marked(reinterpret_cast<uint64_t>(base), tensor_marker, names.size());
  if (t < 0) return CUDA_SUCCESS;  // a map of a tensor that the kernel does not use
  uint64_t marker = map_marker + maps.size() * step;
  memcpy(map, &marker, 8);
  maps.push_back("\"tensor\":" + quote(names[t]) + ",\"map\":{\"type\":" + std::to_string(type) + ",\"dims\":" + numbers(dims, rank) +
                 ",\"strides\":" + numbers(strides, rank - 1) + "," + rest + ",\"swizzle\":" + std::to_string(swizzle) + "}");
  return CUDA_SUCCESS;
}

template <class T> std::string param(const T& value) {
  std::vector<unsigned char> bytes(sizeof value);
  memcpy(bytes.data(), &value, sizeof value);
  std::vector<std::string> fields;
  for (size_t at = 0; at + 8 <= bytes.size(); at += 8) {
    uint64_t word;
    memcpy(&word, &bytes[at], 8);
    int t = marked(word, tensor_marker, names.size()), m = marked(word, map_marker, maps.size());
    if (t < 0 && m < 0) continue;
    fields.push_back("{\"offset\":" + std::to_string(at) + "," + (t < 0 ? maps[m] : "\"tensor\":" + quote(names[t])) + "}");
    memset(&bytes[at], 0, 8);
  }
  std::vector<std::string> runs;  // of words that are not zero
  for (size_t at = 0; at < bytes.size(); at += 4) {
    size_t start = at;
    std::string hex;
    for (; at < bytes.size() && (at % 4 || memcmp(&bytes[at], "\0\0\0", std::min<size_t>(4, bytes.size() - at))); at++)
      hex += {"0123456789abcdef"[bytes[at] >> 4], "0123456789abcdef"[bytes[at] & 15]};
    if (!hex.empty()) runs.push_back("{\"offset\":" + std::to_string(start) + ",\"bytes\":" + quote(hex) + "}");
  }
  fields.insert(fields.begin(), runs.begin(), runs.end());
  return "{\"size\":" + std::to_string(sizeof value) + ",\"fields\":" + list(fields) + "}";
}

template <class... Params> void launch(dim3 grid, dim3 block, dim3 cluster, int shared, const Params&... params) {
  printf("{" ENTRY "%s\"computes\":\"" COMPUTES "\",\"grid\":%s,\"block\":%s,\"cluster\":%s,\"shared\":%d,\"tensors\":%s,\"params\":%s}\n",
         more.c_str(), numbers(&grid.x, 3).c_str(), numbers(&block.x, 3).c_str(), numbers(&cluster.x, 3).c_str(), shared,
         list(tensors).c_str(), list({param(params)...}).c_str());
}

}  // namespace capture

// These stand in for the driver's functions; CUTLASS_ENABLE_DIRECT_CUDA_DRIVER_CALL makes CuTe call them.
extern "C" CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* base,
                                           const cuuint64_t* dims, const cuuint64_t* strides, const cuuint32_t* box,
                                           const cuuint32_t*, CUtensorMapInterleave, CUtensorMapSwizzle swizzle,
                                           CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
  return capture::encode(map, type, rank, base, dims, strides, swizzle, "\"box\":" + capture::numbers(box, rank));
}

extern "C" CUresult cuTensorMapEncodeIm2col(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* base,
                                            const cuuint64_t* dims, const cuuint64_t* strides, const int* lower, const int* upper,
                                            cuuint32_t channels, cuuint32_t pixels, const cuuint32_t* steps, CUtensorMapInterleave,
                                            CUtensorMapSwizzle swizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
  using namespace capture;
  cuuint32_t box[] = {channels, pixels};
  return encode(map, type, rank, base, dims, strides, swizzle,
                "\"box\":" + numbers(box, 2) + ",\"elementStrides\":" + numbers(steps, rank) +
                    ",\"im2col\":{\"lower\":" + numbers(lower, rank - 2) + ",\"upper\":" + numbers(upper, rank - 2) + "}");
}

extern "C" CUresult cuGetErrorString(CUresult, const char**) { return CUDA_SUCCESS; }

extern "C" CUresult cuDriverGetVersion(int* version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

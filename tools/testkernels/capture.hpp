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

template <class T> T* tensor(std::string name, int rows, int cols, std::string order = "row", std::string role = "in") {
  tensors.push_back("{\"name\":" + quote(name) + ",\"type\":" + quote(type_name<T>) + ",\"rows\":" + std::to_string(rows) +
                    ",\"cols\":" + std::to_string(cols) + ",\"order\":" + quote(order) + ",\"role\":" + quote(role) + "}");
  names.push_back(name);
  return reinterpret_cast<T*>(tensor_marker + (names.size() - 1) * step);
}

// Returns which of count markers a word is, or -1.
inline int marked(uint64_t word, uint64_t marker, size_t count) {
  return word >= marker && word < marker + count * step && word % step == 0 ? (word - marker) / step : -1;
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
  printf("{" ENTRY "\"computes\":\"" COMPUTES "\",\"grid\":%s,\"block\":%s,\"cluster\":%s,\"shared\":%d,\"tensors\":%s,\"params\":%s}\n",
         numbers(&grid.x, 3).c_str(), numbers(&block.x, 3).c_str(), numbers(&cluster.x, 3).c_str(), shared,
         list(tensors).c_str(), list({param(params)...}).c_str());
}

}  // namespace capture

// Stands in for the driver's function; CUTLASS_ENABLE_DIRECT_CUDA_DRIVER_CALL makes CuTe call it.
extern "C" CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* base,
                                           const cuuint64_t* dims, const cuuint64_t* strides, const cuuint32_t* box,
                                           const cuuint32_t*, CUtensorMapInterleave, CUtensorMapSwizzle swizzle,
                                           CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
  using namespace capture;
  memset(map, 0, sizeof *map);
  int t = marked(reinterpret_cast<uint64_t>(base), tensor_marker, names.size());
  if (t < 0) return CUDA_SUCCESS;  // a map of a tensor that the kernel does not use
  uint64_t marker = map_marker + maps.size() * step;
  memcpy(map, &marker, 8);
  maps.push_back("\"tensor\":" + quote(names[t]) + ",\"map\":{\"type\":" + std::to_string(type) + ",\"dims\":" + numbers(dims, rank) +
                 ",\"strides\":" + numbers(strides, rank - 1) + ",\"box\":" + numbers(box, rank) +
                 ",\"swizzle\":" + std::to_string(swizzle) + "}");
  return CUDA_SUCCESS;
}

extern "C" CUresult cuGetErrorString(CUresult, const char**) { return CUDA_SUCCESS; }

extern "C" CUresult cuDriverGetVersion(int* version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

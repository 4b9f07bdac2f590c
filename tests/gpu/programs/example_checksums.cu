// Runs the example named by -DEXAMPLE on varied data. When it fetches its result, this prints its launch's error and a
// checksum of each buffer. -DTABLE names a __constant__ array to fill as well.

#include <cstdint>
#include <cstdio>
#include <random>
#include <utility>
#include <vector>

std::vector<std::pair<void*, size_t>> buffers;

std::vector<float> noise(size_t bytes) {
  static std::mt19937 random(1);
  std::vector<float> values(bytes / sizeof(float));
  for (float& value : values) value = static_cast<float>(random() % 2001) / 1000 - 1;
  return values;
}

template <typename Value>
void allocate_noise(Value** buffer, size_t bytes) {
  cudaMalloc(buffer, bytes);
  cudaMemcpy(*buffer, noise(bytes).data(), bytes, cudaMemcpyHostToDevice);
  buffers.emplace_back(*buffer, bytes);
}

void report_and_copy(void* to, const void* from, size_t count, cudaMemcpyKind kind) {
  std::printf("error %d\n", cudaGetLastError());
  for (const auto& [buffer, bytes] : buffers) {
    std::vector<uint32_t> words(bytes / sizeof(uint32_t));
    cudaMemcpy(words.data(), buffer, bytes, cudaMemcpyDeviceToHost);
    uint32_t sum = 0;
    for (const uint32_t word : words) sum = sum * 31 + word;
    std::printf("checksum %08x\n", sum);
  }
  cudaMemcpy(to, from, count, kind);
}

#define cudaMalloc allocate_noise
#define cudaMemcpy report_and_copy
#ifdef TABLE
#define cudaMemset(buffer, value, bytes) cudaMemcpyToSymbol(TABLE, noise(sizeof TABLE).data(), sizeof TABLE)
#else
#define cudaMemset(buffer, value, bytes)
#endif

#include EXAMPLE

// What a dry run gives back in place of results. It prints only what does not hold. The argument names a step.

#include <cstdlib>
#include <string>

#include "expect.cuh"

__device__ int total = 5;

__global__ void add(const int* in, int* out) { total += * out += *in; }
__global__ void through_table(int* const* table) { *table[0] = 1; }

static int* upload(const Ints& values) {
  int* device;
  OK(cudaMalloc(&device, values.size() * sizeof(int)));
  OK(cudaMemcpy(device, values.data(), values.size() * sizeof(int), cudaMemcpyHostToDevice));
  return device;
}

static void outputs() {
  int *in = upload(counting(4)), *out = upload(counting(4)), *untouched = upload(counting(4)), value = -1;
  HOLDS(fetch(out, 4) == counting(4));
  add<<<1, 1>>>(in, out + 2);
  HOLDS(fetch(in, 4) == counting(4));
  OK(cudaMemcpyFromSymbol(&value, total, sizeof value));  // the first result
  EQUAL(value, 0);
  HOLDS(fetch(out, 4) == Ints(4));
  HOLDS(fetch(untouched, 4) == counting(4));

  int** table;
  OK(cudaMalloc(&table, sizeof untouched));
  OK(cudaMemcpy(table, &untouched, sizeof untouched, cudaMemcpyHostToDevice));
  through_table<<<1, 1>>>(table);
  HOLDS(fetch(untouched, 4) == Ints(4));
}

static void budget() {
  const Ints values = counting(50 << 20);
  int *kept = upload(values), *dropped = upload(values);
  HOLDS(fetch(kept, values.size()) == values);
  HOLDS(fetch(dropped, 4) == Ints(4));  // past the budget
  HOLDS(fetch(upload(counting(4)), 4) == counting(4));
}

static void wait_for_result() {
  int* flag = upload({0});
  for (int done = 0; done == 0;) {
    add<<<1, 1>>>(flag, flag);
    cudaMemcpy(&done, flag, sizeof done, cudaMemcpyDeviceToHost);  // the wait
  }
}

static void move_gigabytes(bool copies) {
  const size_t bytes = 1 << 30;
  int *device, *host = static_cast<int*>(std::calloc(bytes, 1));
  OK(cudaMalloc(&device, bytes));
  for (int batch = 0; batch < 5000; ++batch) {
    OK(copies ? cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice) : cudaMemset(device, 1 + batch % 200, bytes));
    add<<<1, 256>>>(device, device);
  }
  add<<<1, 2048>>>(device, device);
}

/// Each GPU takes 10 GiB, which two T4s hold and one does not.
static void every_device() {
  int count = 0;
  OK(cudaGetDeviceCount(&count));
  for (int device = 0; device < count; ++device) {
    int* memory;
    cudaPointerAttributes attributes{};
    OK(cudaSetDevice(device));
    OK(cudaMalloc(&memory, size_t{10} << 30));
    OK(cudaPointerGetAttributes(&attributes, memory));
    EQUAL(attributes.device, device);
    add<<<1, 32>>>(memory, memory);
  }
  EQUAL(cudaSetDevice(count), cudaErrorInvalidDevice);
  std::printf("%d\n", count);
}

static void launch_into_foreign_stream() {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaSetDevice(1);
  add<<<1, 32, 0, stream>>>(nullptr, nullptr);
}

static void go_on_without_memory() {
  int* memory = nullptr;
  cudaMalloc(&memory, size_t{1} << 40);
  add<<<1, 32>>>(memory, memory);
}

int main(int, char** words) {
  const std::string step = words[1];
  if (step == "outputs") outputs();
  if (step == "budget") budget();
  if (step == "wait") wait_for_result();
  if (step == "copies" || step == "sets") move_gigabytes(step == "copies");
  if (step == "devices") every_device();
  if (step == "foreign-stream") launch_into_foreign_stream();
  if (step == "no-memory") go_on_without_memory();
  return failures > 0 ? 3 : 0;
}

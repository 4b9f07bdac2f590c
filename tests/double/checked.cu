// Launches that fail, each with its own way to fetch the error or to miss it. The tests find a line by its comment.
#include <cstdio>

__global__ void light(float* p) {
  if (p) p[threadIdx.x] = 1;
}

int main() {
  float* p = nullptr;
  light<<<1, 1025>>>(p);  // fetched at once
  printf("%d\n", cudaGetLastError());
  light<<<1, 1026>>>(p);  // peeked
  printf("%d\n", cudaPeekAtLastError());
  printf("%d\n", cudaGetLastError());
  light<<<1, 1027>>>(p);  // fetched late
  light<<<1, 32>>>(p);
  printf("%d\n", cudaGetLastError());
  void* arguments[] = {&p};
  printf("%d\n", cudaLaunchKernel(reinterpret_cast<void*>(light), 1, 1028, arguments));  // returned
  light<<<1, 1029>>>(p);                                                                 // synchronised
  printf("%d\n", cudaDeviceSynchronize());
}

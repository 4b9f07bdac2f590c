// A library with its own static runtime, for a program that loads it late.

__global__ void in_plugin() {}

extern "C" int launch(int threads) {
  in_plugin<<<1, threads>>>();
  return cudaGetLastError();
}

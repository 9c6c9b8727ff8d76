// CUB's device-wide algorithms behind one C signature. Each returns a cudaError_t.
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

extern "C" {

int sum(void *scratch, size_t scratch_bytes, float *input, float *output, size_t len, cudaStream_t stream) {
  return cub::DeviceReduce::Sum(scratch, scratch_bytes, input, output, len, stream);
}

int scan(void *scratch, size_t scratch_bytes, float *input, float *output, size_t len, cudaStream_t stream) {
  return cub::DeviceScan::InclusiveSum(scratch, scratch_bytes, input, output, len, stream);
}

int histogram(void *scratch, size_t scratch_bytes, unsigned char *input, int *counts, size_t len, cudaStream_t stream) {
  return cub::DeviceHistogram::HistogramEven(scratch, scratch_bytes, input, counts, 257, 0, 256, (int)len, stream);
}
}

// CUB's sorts, selection and segments behind one C signature. Each returns a cudaError_t, and with no scratch memory
// only says how much it needs.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>

struct Odd {
  __device__ bool operator()(unsigned x) const { return x & 1; }
};

// `in` and `out` are lists of arrays.
#define PEER(name, call, ...)                                                                                  \
  extern "C" int name(void *scratch, size_t *bytes, unsigned **in, unsigned **out, int len, cudaStream_t stream) { \
    return cub::call(scratch, *bytes, __VA_ARGS__, stream);                                                    \
  }

PEER(sort_u32, DeviceRadixSort::SortKeys, in[0], out[0], len, 0, 32)
PEER(sort_u64, DeviceRadixSort::SortKeys, (unsigned long long *)in[0], (unsigned long long *)out[0], len, 0, 64)
PEER(sort_pairs, DeviceRadixSort::SortPairs, in[0], out[0], in[1], out[1], len, 0, 32)
PEER(select_odd, DeviceSelect::If, in[0], out[0], (int *)out[1], len, Odd())
PEER(segments, DeviceSegmentedReduce::Sum, in[0], out[0], len, (int *)in[1], (int *)in[1] + 1)
PEER(reduce_by_key, DeviceReduce::ReduceByKey, in[0], out[0], in[1], out[1], (int *)out[2], cuda::std::plus<>(), len)

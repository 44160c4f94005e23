/* The one call that cuda/ makes to CUB. */
#ifndef SLABMD_TESTS_DEVICE_SCAN_CUH
#define SLABMD_TESTS_DEVICE_SCAN_CUH

#include <cuda_runtime.h>
#include <numeric>

namespace cub::DeviceScan {

inline cudaError_t ExclusiveSum(void *scratch, size_t &bytes, const int32_t *values, int32_t *sums, int count,
                                cudaStream_t /* stream */ = nullptr) {
    bytes = 1;
    return scratch ? emulator::queue([=] { std::exclusive_scan(values, values + count, sums, 0); })
                   : cudaSuccess;
}

} // namespace cub::DeviceScan

#endif

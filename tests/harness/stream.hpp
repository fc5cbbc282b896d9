#pragma once

#include "common/buffer.hpp"

namespace testing {

/// A stream that waits for no other.
struct OwnStream {
  OwnStream() { examples::check(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking)); }
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  ~OwnStream() { cudaStreamDestroy(handle); }

  cudaStream_t handle = nullptr;
};

}  // namespace testing

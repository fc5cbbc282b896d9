// Takes the place of the CUDA runtime in a library for replayed_host.cpp, which loads its kernels.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void* registered_wrapper = nullptr;
void* __cudaRegisterFatBinary(void* wrapper) { return registered_wrapper = wrapper; }
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterFunction() {}
void __cudaRegisterVar() {}
}
// NOLINTEND(bugprone-reserved-identifier)

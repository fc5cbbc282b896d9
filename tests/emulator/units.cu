// Static device variables stay apart between translation units; with -rdc, external ones are
// shared.
#include "units.hpp"

#ifdef __CUDACC_RDC__
__global__ void call_across(int* out) { *out = scaled(5) + 100 * scale; }
#endif

int main() {
  CHECK(advance_by(10) == 11 && advance_other_by(100) == 101 && advance_by(5) == 16 &&
        advance_other_by(1) == 102);
#ifdef __CUDACC_RDC__
  Dev<int> out(1);
  int seven = 7;
  OK(cudaMemcpyToSymbol(scale, &seven, sizeof seven));
  call_across<<<1, 1>>>(out.p);
  CHECK(out.get()[0] == 735);
#endif
}

#include "lattices.hpp"

#include "ring_mlkem.h"
#include "ring_newhope.h"

namespace lattices {

namespace {

// The caller's arrays may have any alignment, so the kernels get aligned copies.
template <std::size_t WorkBytes, typename Poly, typename Kernel> Poly product(Kernel kernel, const Poly &a, const Poly &b)
{
    alignas(RING_MLKEM_ALIGN) Poly left = a, right = b;
    alignas(RING_MLKEM_ALIGN) unsigned char work[WorkBytes];
    kernel(left.data(), left.data(), right.data(), work);
    return left;
}

} // namespace

MlKemPoly multiply(const MlKemPoly &a, const MlKemPoly &b)
{
    return product<RING_MLKEM_WORK_BYTES>(ring_mlkem_poly_mul, a, b);
}

NewHopePoly multiply(const NewHopePoly &a, const NewHopePoly &b)
{
    return product<RING_NEWHOPE_WORK_BYTES>(ring_newhope_poly_mul, a, b);
}

const char *target()
{
    return ring_mlkem_target();
}

} // namespace lattices

#include <cstdio>

#include "lattices.hpp"

// x * x^(n-1) = x^n = -1.
template <typename Poly> int wrapped_constant()
{
    Poly x{}, top{};
    x[1] = top.back() = 1;
    return lattices::multiply(x, top)[0];
}

int main()
{
    std::printf("%s: %d %d\n", lattices::target(), wrapped_constant<lattices::MlKemPoly>(),
                wrapped_constant<lattices::NewHopePoly>());
}

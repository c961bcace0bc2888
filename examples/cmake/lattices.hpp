#pragma once

#include <array>
#include <cstdint>

namespace lattices {

using MlKemPoly = std::array<std::int16_t, 256>;
using NewHopePoly = std::array<std::int16_t, 1024>;

// Coefficients go in within (-q, q) and come out in [0, q).
MlKemPoly multiply(const MlKemPoly &a, const MlKemPoly &b);
NewHopePoly multiply(const NewHopePoly &a, const NewHopePoly &b);

const char *target();

} // namespace lattices

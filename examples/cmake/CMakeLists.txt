# Two bundles in one hardened shared library. First: kernwright generate ring-mlkem ring-newhope --out bundles
cmake_minimum_required(VERSION 3.16)
project(lattices LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Werror -fstack-protector-strong)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  add_compile_options(-fcf-protection=full)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
  add_compile_options(-mbranch-protection=standard)
endif()

add_subdirectory(bundles/ring-mlkem)
add_subdirectory(bundles/ring-newhope)

add_library(lattices SHARED lattices.cpp)
target_link_libraries(lattices PRIVATE ring_mlkem::ring_mlkem ring_newhope::ring_newhope)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(lattices PRIVATE
    "LINKER:-z,relro,-z,now,-z,text,-z,defs,--fatal-warnings,--exclude-libs,ALL")
endif()

add_executable(demo demo.cpp)
target_link_libraries(demo PRIVATE lattices)

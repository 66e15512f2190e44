# C++ links mdhcc's objects, under the toolchain file and under mdhcc_enable(), in folders with awkward names.
. "$(dirname "${BASH_SOURCE[0]}")/lib.bash"
use_host gcc
need cmake ninja g++
quick_project
cat >main.cc <<'C'
#include <cstdio>
extern "C" long checksum();
int main() { std::printf("131 %ld\n", checksum()); }
C
cat >CMakeLists.txt <<'M'
cmake_minimum_required(VERSION 3.21)
project(demo C CXX)
add_library(kern STATIC kern.c)
if(mdhcc_DIR)
  find_package(mdhcc REQUIRED)
  mdhcc_enable(kern --mdh-strict)
endif()
add_executable(prog main.cc)
target_link_libraries(prog kern)
M
ok cmake -GNinja -B "by toolchain é" "-DCMAKE_TOOLCHAIN_FILE=$("$MDHCC" --mdh-cmake-toolchain)"
ok cmake -GNinja -B "by package é" "-Dmdhcc_DIR=$("$MDHCC" --mdh-cmake-dir)"
for build in by\ *; do
    ok ninja -C "$build"
    optimised "$build/prog"
done

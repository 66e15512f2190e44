# With mdhcc on the PATH:  cmake -B build && cmake --build build && MDH_TRACE=1 build/demo
cmake_minimum_required(VERSION 3.21)
project(demo C)

add_library(blur STATIC ../blur.c)
add_executable(demo ../main.c)
target_link_libraries(demo PRIVATE blur)

# Where mdhcc is missing, the project still builds, with plain loops.
find_package(mdhcc QUIET)
if(mdhcc_FOUND)
  mdhcc_enable(blur --mdh-strict)
endif()

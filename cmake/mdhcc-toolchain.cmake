# Builds a whole project with mdhcc, over the compilers that CMake would have chosen.

if(CMAKE_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "mdhcc's toolchain file needs CMake 3.21; with an older one, set CMAKE_C_COMPILER=mdhcc")
endif()

get_filename_component(mdhcc_executable "${CMAKE_CURRENT_LIST_DIR}/../../bin/mdhcc" ABSOLUTE)
foreach(step C_COMPILER C_LINKER CXX_LINKER)
  if(NOT DEFINED CMAKE_${step}_LAUNCHER)
    set(CMAKE_${step}_LAUNCHER $ENV{CMAKE_${step}_LAUNCHER})
  endif()
  list(REMOVE_ITEM CMAKE_${step}_LAUNCHER "${mdhcc_executable}")  # CMake reads this file more than once
  list(PREPEND CMAKE_${step}_LAUNCHER "${mdhcc_executable}")
endforeach()

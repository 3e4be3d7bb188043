cmake_minimum_required(VERSION 3.25)
project(corebusy VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "CPU frequency, utilisation and NMI overhead, measured with eBPF")

option(COREBUSY_TESTS "Build the unit tests and the test workloads" OFF)
option(COREBUSY_SANITIZE "Build with ASan and UBSan; the binary is then not static" OFF)
option(COREBUSY_FUZZ "Build the libFuzzer targets; needs clang and COREBUSY_SANITIZE" OFF)
option(COREBUSY_WERROR "Treat warnings as errors" OFF)
# A folder compiled as one unit parses the header-only libraries once, not once per file.
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/flags.cmake)
include(cmake/libraries.cmake)

add_subdirectory(bpf)
add_subdirectory(user)
add_subdirectory(packaging)
if(COREBUSY_TESTS OR COREBUSY_FUZZ)
  enable_testing()
  add_subdirectory(tests)
endif()

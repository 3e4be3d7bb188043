# Toolchain for Debian's arm64 cross compiler. scripts/cross-build makes ARM64_SYSROOT, which holds
# the compiled libraries. The C and C++ runtimes come with the compiler, and the header-only
# libraries from the host, whose /usr/include the compiler searches last.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ARM64_SYSROOT)
set(CMAKE_FIND_ROOT_PATH ${ARM64_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(language C CXX)
  set(CMAKE_${language}_STANDARD_INCLUDE_DIRECTORIES
    ${ARM64_SYSROOT}/usr/include ${ARM64_SYSROOT}/usr/include/aarch64-linux-gnu)
endforeach()

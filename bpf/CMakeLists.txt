# Compiles the BPF programs, for user/probes to embed.
find_program(BPF_CLANG clang REQUIRED NO_CMAKE_FIND_ROOT_PATH)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED NO_CMAKE_FIND_ROOT_PATH)
find_program(BPF_STRIP llvm-strip REQUIRED NO_CMAKE_FIND_ROOT_PATH)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(arch_flags -D__TARGET_ARCH_arm64 -I${PROJECT_SOURCE_DIR}/vmlinux/arm64)
else()
  set(arch_flags -D__TARGET_ARCH_x86 -I${PROJECT_SOURCE_DIR}/vmlinux/x86_64)
endif()
set(compile ${BPF_CLANG} -target bpf -mcpu=v3 -O2 -Wall $<$<BOOL:${COREBUSY_WERROR}>:-Werror>
            ${arch_flags} -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
file(GLOB headers CONFIGURE_DEPENDS *.h ${PROJECT_SOURCE_DIR}/vmlinux/*/*.h)

# The hooks are one unit, so file-local names must differ between them.
file(GLOB hooks CONFIGURE_DEPENDS *.bpf.c)
list(FILTER hooks EXCLUDE REGEX profiling_cost)
list(TRANSFORM hooks PREPEND --include= OUTPUT_VARIABLE included_hooks)
foreach(variant FULL PLAIN)
  set(embed ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(OUTPUT ${variant}.inc DEPENDS ${hooks} ${headers} ${embed}
    COMMAND ${compile} -DCB_${variant} ${included_hooks} -x c -c /dev/null -o ${variant}.o
    COMMAND ${CMAKE_COMMAND} -Dinput=${variant}.o -Doutput=${variant}.inc -P ${embed}
    COMMAND_EXPAND_LISTS)
endforeach()

# These attach to kernel functions, which takes libbpf's whole loader.
add_custom_command(OUTPUT cost_bpf.skel.h DEPENDS profiling_cost.bpf.c ${headers}
  COMMAND ${compile} -g -c ${CMAKE_CURRENT_SOURCE_DIR}/profiling_cost.bpf.c -o cost.o
  COMMAND ${BPF_STRIP} -g cost.o
  COMMAND ${BPFTOOL} gen skeleton cost.o name cost_bpf > cost_bpf.skel.h
  COMMAND_EXPAND_LISTS)

add_custom_target(bpf_objects DEPENDS FULL.inc PLAIN.inc cost_bpf.skel.h)
add_library(corebusy_skeletons INTERFACE)
add_dependencies(corebusy_skeletons bpf_objects)
target_include_directories(corebusy_skeletons SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})

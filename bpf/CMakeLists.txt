# Compiles the BPF programs and embeds them in skeleton headers.
find_program(BPF_CLANG clang REQUIRED NO_CMAKE_FIND_ROOT_PATH)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED NO_CMAKE_FIND_ROOT_PATH)
find_program(BPF_STRIP llvm-strip REQUIRED NO_CMAKE_FIND_ROOT_PATH)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(arch_flags -D__TARGET_ARCH_arm64 -I${PROJECT_SOURCE_DIR}/vmlinux/arm64)
else()
  set(arch_flags -D__TARGET_ARCH_x86 -I${PROJECT_SOURCE_DIR}/vmlinux/x86_64)
endif()
file(GLOB headers CONFIGURE_DEPENDS *.h ${PROJECT_SOURCE_DIR}/vmlinux/*/*.h)

function(skeleton name)
  foreach(hook IN LISTS ARGN)
    add_custom_command(OUTPUT ${hook}.o DEPENDS ${hook}.bpf.c ${headers}
      COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -O2 -g -Wall $<$<BOOL:${COREBUSY_WERROR}>:-Werror>
              ${arch_flags} -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
              -c ${CMAKE_CURRENT_SOURCE_DIR}/${hook}.bpf.c -o ${hook}.o
      COMMAND ${BPF_STRIP} -g ${hook}.o
      COMMAND_EXPAND_LISTS)
    list(APPEND objects ${hook}.o)
  endforeach()
  add_custom_command(OUTPUT ${name}.skel.h DEPENDS ${objects}
    COMMAND ${BPFTOOL} gen object ${name}.linked.o ${objects}
    COMMAND ${BPFTOOL} gen skeleton ${name}.linked.o name ${name} > ${name}.skel.h)
endfunction()

skeleton(corebusy_bpf loader idle clock_probe edge nmi threads charge cgroups sampler)
skeleton(cost_bpf profiling_cost)

add_custom_target(skeleton_headers DEPENDS corebusy_bpf.skel.h cost_bpf.skel.h)
add_library(corebusy_skeletons INTERFACE)
add_dependencies(corebusy_skeletons skeleton_headers)
target_include_directories(corebusy_skeletons SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})

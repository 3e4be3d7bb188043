# Programs with a known answer, which measure themselves. They share no code or flags with
# corebusy, and this folder also builds on its own.
cmake_minimum_required(VERSION 3.25)
project(workloads LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  set(output ${CMAKE_BINARY_DIR})
else()
  set(output ${CMAKE_BINARY_DIR}/workloads)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${output})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${output})
set(CMAKE_SHARED_MODULE_PREFIX "")

# Without optimisation every function keeps its name, its frame and its place in the stack.
add_compile_options(-O0 -g -fno-omit-frame-pointer -Wall -Wextra -Wno-missing-field-initializers -Werror)
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
include_directories(.)

add_executable(workload
  workload.c spin.c chain.c tasks.c kernel_work.c jit.c side_band.c bpf_cost.c floors.c rivals.c)
target_link_options(workload PRIVATE -static -pthread)

add_executable(measure measure.c)
target_link_options(measure PRIVATE -static)

add_executable(mappings mappings.c)

# Dynamically linked, for the symbol tests.
add_executable(spin_pie symbols/spin.c)
target_compile_options(spin_pie PRIVATE -fPIE)
target_link_options(spin_pie PRIVATE -pie)

add_executable(spin_no_pie symbols/spin.c)
target_compile_options(spin_no_pie PRIVATE -fno-PIE)
target_link_options(spin_no_pie PRIVATE -no-pie)

add_executable(spin_cxx symbols/spin_cxx.cpp)
add_executable(overloads symbols/overloads.cpp)
add_executable(moved_text symbols/moved_text.c)
add_executable(generated symbols/generated.c)

add_executable(plugin_host symbols/plugin_host.c)
foreach(plugin alpha beta)
  add_library(plugin_${plugin} MODULE symbols/plugin.c)
  target_compile_definitions(plugin_${plugin} PRIVATE HOT=${plugin}_hot)
endforeach()

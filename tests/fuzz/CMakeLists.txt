# NAME_fuzz.cpp becomes NAME_fuzz, whose seeds are in corpus/NAME.
function(fuzzer name)
  add_executable(${name}_fuzz ${name}_fuzz.cpp)
  target_link_libraries(${name}_fuzz PRIVATE ${ARGN})
  target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  set_target_properties(${name}_fuzz PROPERTIES UNITY_BUILD OFF)
endfunction()

fuzzer(elf corebusy_symbols)
fuzzer(event corebusy_perf)
fuzzer(names corebusy_symbols)
fuzzer(option corebusy_report)
fuzzer(perf_map corebusy_symbols)
fuzzer(recording corebusy_format corebusy_recording)

# Seeds that must be built go to seeds/NAME.
set(elf_seeds ${PROJECT_BINARY_DIR}/seeds/elf)
add_custom_command(TARGET elf_fuzz POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E make_directory ${elf_seeds}
  COMMAND ${CMAKE_C_COMPILER} -shared -nostdlib -Wl,-z,noseparate-code,-z,norelro,--eh-frame-hdr,--build-id
          ${CMAKE_CURRENT_SOURCE_DIR}/elf_seed.S -o ${elf_seeds}/whole
  COMMAND ${CMAKE_OBJCOPY} -S ${elf_seeds}/whole ${elf_seeds}/stripped)

# A PMU with formats and a named event, whatever this machine has.
set(fake_root ${CMAKE_CURRENT_BINARY_DIR}/root)
set(pmu ${fake_root}/sys/bus/event_source/devices/cpu)
file(WRITE ${pmu}/type "4")
file(WRITE ${pmu}/format/event "config:0-7,32-35")
file(WRITE ${pmu}/format/edge "config:18")
file(WRITE ${pmu}/format/ldlat "config1:0-15")
file(WRITE ${pmu}/events/loads "event=0xcd,ldlat=?")
file(WRITE ${pmu}/events/loads.scale "0.5")
target_compile_definitions(event_fuzz PRIVATE FAKE_ROOT="${fake_root}")

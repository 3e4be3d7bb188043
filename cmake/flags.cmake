# Compiler and linker flags for everything that runs in user space.
add_library(corebusy_flags INTERFACE)
target_include_directories(corebusy_flags INTERFACE ${PROJECT_SOURCE_DIR}/user ${PROJECT_SOURCE_DIR})
target_compile_options(corebusy_flags INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${COREBUSY_WERROR}>:-Werror>
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>  # GCC 12 raises it falsely inside std::string
  -fstack-protector-strong -ffunction-sections -fdata-sections
  -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)

if(COREBUSY_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(corebusy_flags INTERFACE ${sanitizers} -g1 -O1 -D_GLIBCXX_ASSERTIONS
    $<$<BOOL:${COREBUSY_FUZZ}>:-fsanitize=fuzzer-no-link>)
  target_link_options(corebusy_flags INTERFACE ${sanitizers})
endif()

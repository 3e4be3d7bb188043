find_package(GTest REQUIRED)
find_library(RAPIDCHECK_ARCHIVE librapidcheck.a REQUIRED)

# One program for each folder here. There are few, as each parses GoogleTest anew.
function(unit_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_test ${sources})
  target_include_directories(${folder}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${folder}_test PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
  target_compile_options(${folder}_test PRIVATE -O0)
  target_link_libraries(${folder}_test PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  set_target_properties(${folder}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${folder} COMMAND ${folder}_test)
endfunction()

unit_tests(collect corebusy_collect)
unit_tests(host corebusy_perf)
unit_tests(properties corebusy_format corebusy_recording ${RAPIDCHECK_ARCHIVE})
unit_tests(report corebusy_tui corebusy_recording)
unit_tests(symbols corebusy_symbols)
set_tests_properties(properties PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=200")

# Each folder is a library, and may use only the folders above it in this list.
function(layer folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(corebusy_${folder} STATIC ${sources})
  target_link_libraries(corebusy_${folder} PUBLIC ${ARGN})
endfunction()

layer(base corebusy_flags fmt::fmt-header-only)

# Joins the page's files and the chart library into one template, for html.cpp to embed.
find_file(DYGRAPHS_SCRIPT dygraph.min.js PATHS /usr/share/javascript/dygraphs
          REQUIRED NO_CMAKE_FIND_ROOT_PATH)
find_file(DYGRAPHS_LICENCE copyright PATHS /usr/share/doc/libjs-dygraphs
          REQUIRED NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)

function(read_files variable)
  set(all "")
  foreach(path ${ARGN})
    file(READ ${path} text)
    string(APPEND all "${text}")
  endforeach()
  set(${variable} "${all}" PARENT_SCOPE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
endfunction()

read_files(library ${DYGRAPHS_SCRIPT})
string(REGEX REPLACE "//# sourceMappingURL=.*" "" library "${library}")
read_files(licence ${DYGRAPHS_LICENCE})
read_files(style page.css)
read_files(scripts text.js trees.js charts.js tables.js flames.js main.js)
configure_file(page.html page.html @ONLY)

set(embed ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
set(joined ${CMAKE_CURRENT_BINARY_DIR}/page.html)
add_custom_command(OUTPUT page.html.inc DEPENDS ${joined} ${embed}
  COMMAND ${CMAKE_COMMAND} -Dinput=${joined} -Doutput=page.html.inc -P ${embed})
add_custom_target(page_template DEPENDS page.html.inc)
add_dependencies(corebusy_format page_template)
target_include_directories(corebusy_format SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# What `cmake --install` puts where, and the .deb and tarball that `cpack` makes of it.
include(GNUInstallDirs)
find_program(SCDOC scdoc REQUIRED)

set(man_source ${CMAKE_CURRENT_SOURCE_DIR}/corebusy.1.scd)
add_custom_command(OUTPUT corebusy.1.gz DEPENDS ${man_source} VERBATIM
  COMMAND ${SCDOC} < ${man_source} > corebusy.1
  COMMAND gzip -9nf corebusy.1)
add_custom_target(man ALL DEPENDS corebusy.1.gz)

install(TARGETS corebusy)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/corebusy.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion.bash RENAME corebusy
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# Not CMAKE_INSTALL_LIBDIR: systemd looks in neither lib64 nor a multiarch folder.
install(FILES corebusy.service corebusy-record.service DESTINATION lib/systemd/system)
install(FILES prometheus/recording.rules.yml prometheus/alerts.rules.yml
        DESTINATION ${CMAKE_INSTALL_DATADIR}/corebusy/prometheus)
install(FILES grafana/corebusy.json DESTINATION ${CMAKE_INSTALL_DATADIR}/corebusy/grafana)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC)

# The program is static, so it carries the notices of all that is linked in, as Debian gives them.
# libstdc++6's is also that of libgcc.
foreach(package libbpf-dev libc6-dev libcli11-dev libdw-dev libelf-dev libevent-dev libfmt-dev
    libiberty-dev libjs-dygraphs liblzma-dev libncurses-dev libprotozero-dev libstdc++6
    libutf8proc-dev libzstd-dev nlohmann-json3-dev zlib1g-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  string(REGEX REPLACE -dev$ "" library ${package})
  install(FILES ${notice} RENAME ${library} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences)
endforeach()
# Those notices refer to these texts.
foreach(licence GPL-2 GPL-3 LGPL-2.1 LGPL-3)
  install(FILES /usr/share/common-licenses/${licence} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences)
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/fix_modes.cmake)
set(CPACK_PACKAGE_CONTACT
  "Corebusy maintainers <maintainers@users.noreply.corebusy.example>")
set(CPACK_PACKAGE_FILE_NAME corebusy-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_SOURCE_GENERATOR "")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, prometheus-node-exporter")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Shows the clock speed and busy time of each CPU, process, cgroup and symbol,
and the time spent in NMI handlers. It records runs and serves Prometheus
metrics. One static program; it needs no compiler or kernel headers.")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
  ${CMAKE_CURRENT_SOURCE_DIR}/debian/postinst ${CMAKE_CURRENT_SOURCE_DIR}/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# CPack asks dpkg, which in a cross build names the builder's architecture.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
endif()
include(CPack)

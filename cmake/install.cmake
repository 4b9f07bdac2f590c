# What other projects see, whether they build launchcheck or find it installed.
add_executable(launchcheck::program ALIAS launchcheck)
set_target_properties(launchcheck PROPERTIES EXPORT_NAME program)
include(${CMAKE_CURRENT_LIST_DIR}/launchcheck-add-test.cmake)
if(NOT PROJECT_IS_TOP_LEVEL AND LAUNCHCHECK_LINUX)
  include(${CMAKE_CURRENT_LIST_DIR}/launchcheck-cuda-dialect.cmake)
  _launchcheck_set_cuda_dialect(launchcheck_cuda)
endif()

option(LAUNCHCHECK_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
if(NOT LAUNCHCHECK_INSTALL OR LAUNCHCHECK_SANITIZE OR EMSCRIPTEN)
  return()
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(made ${PROJECT_BINARY_DIR}/generated/install)
write_basic_package_version_file(${made}/launchcheck-config-version.cmake COMPATIBILITY AnyNewerVersion)
# The program writes its own man page and completion, so a cross build has them only with an emulator.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  add_custom_command(TARGET launchcheck POST_BUILD VERBATIM
                     COMMAND launchcheck manual --output ${made}/launchcheck.1
                     COMMAND launchcheck completion bash --output ${made}/launchcheck
                     COMMAND launchcheck completion zsh --output ${made}/_launchcheck
                     COMMAND launchcheck completion fish --output ${made}/launchcheck.fish)
endif()

# The terms of the libraries that are linked in, where their packages bring them.
file(MAKE_DIRECTORY ${made}/licences)
get_property(copyrights DIRECTORY PROPERTY LAUNCHCHECK_COPYRIGHTS)
if(LAUNCHCHECK_LIBRARIES)
  file(COPY ${LAUNCHCHECK_LIBRARIES}/licences DESTINATION ${made})
endif()
foreach(copyright IN LISTS copyrights)
  if(EXISTS ${copyright} AND copyright MATCHES "([^/]+)-dev/copyright$")
    file(COPY_FILE ${copyright} ${made}/licences/${CMAKE_MATCH_1}.txt ONLY_IF_DIFFERENT)
  endif()
endforeach()

function(launchcheck_install_for_linux component)
  # Building the program leaves all that is installed.
  add_dependencies(launchcheck launchcheck_api)
  set(libraries ${CMAKE_INSTALL_LIBDIR})
  set(link "")
  if(component STREQUAL "wheel")
    # `pip install --target` drops what a wheel puts in lib/, and a wheel cannot hold a link.
    set(libraries libexec/launchcheck)
    set(link NAMELINK_SKIP)
  endif()
  # The program finds its guests from its own place; see guest_library().
  cmake_path(SET guests NORMALIZE ${CMAKE_INSTALL_BINDIR}/../libexec/launchcheck)

  install(TARGETS launchcheck EXPORT ${component} DESTINATION ${CMAKE_INSTALL_BINDIR} ${rule})
  install(TARGETS launchcheck_live launchcheck_dry launchcheck_driver_exports launchcheck_nvml_exports
          DESTINATION ${guests} ${rule})
  file(REAL_PATH ${LAUNCHCHECK_ISAL} isal)
  install(FILES ${isal} RENAME libisal.so.2 DESTINATION ${guests} ${rule})
  install(TARGETS launchcheck_api launchcheck_cuda launchcheck_launch EXPORT ${component}
          LIBRARY DESTINATION ${libraries} ${rule} ${link})
  install(DIRECTORY include/launchcheck ${PROJECT_BINARY_DIR}/include/launchcheck DESTINATION include ${rule})

  # CMake would write two exports of one name and destination to the same file.
  install(EXPORT ${component} NAMESPACE launchcheck:: FILE ${component}-targets.cmake
          DESTINATION ${share}/cmake/launchcheck ${rule})
  set(config ${made}/for-${component}/launchcheck-config.cmake)
  configure_file(cmake/launchcheck-config.cmake.in ${config} @ONLY)
  install(FILES ${config} ${made}/launchcheck-config-version.cmake cmake/launchcheck-add-test.cmake
          cmake/launchcheck-cuda-dialect.cmake DESTINATION ${share}/cmake/launchcheck ${rule})

  install(FILES ${made}/launchcheck.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 OPTIONAL ${rule})
  install(FILES ${made}/launchcheck DESTINATION ${share}/bash-completion/completions OPTIONAL ${rule})
  install(FILES ${made}/_launchcheck DESTINATION ${share}/zsh/site-functions OPTIONAL ${rule})
  install(FILES ${made}/launchcheck.fish DESTINATION ${share}/fish/vendor_completions.d OPTIONAL ${rule})
endfunction()

# A wheel's programs belong among its scripts there, and an archive's at its top.
function(launchcheck_install_for_windows component)
  set(folder .)
  if(component STREQUAL "wheel" AND SKBUILD)
    set(folder ${SKBUILD_SCRIPTS_DIR})
  endif()
  install(TARGETS launchcheck DESTINATION ${folder} ${rule})
endfunction()

function(launchcheck_install component)
  set(rule COMPONENT ${component})
  if(component STREQUAL "wheel")
    list(APPEND rule EXCLUDE_FROM_ALL)
  endif()
  set(share ${CMAKE_INSTALL_DATADIR})
  if(WIN32)
    launchcheck_install_for_windows(${component})
  else()
    launchcheck_install_for_linux(${component})
  endif()
  install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE NOTICE.md DESTINATION ${share}/doc/launchcheck ${rule})
  install(DIRECTORY docs DESTINATION ${share}/doc/launchcheck ${rule})
  install(DIRECTORY ${made}/licences DESTINATION ${share}/doc/launchcheck ${rule})
endfunction()

launchcheck_install(launchcheck)
launchcheck_install(wheel)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  if(WIN32)
    set(CPACK_GENERATOR ZIP)
  endif()
  string(TOLOWER launchcheck-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR} CPACK_PACKAGE_FILE_NAME)
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()

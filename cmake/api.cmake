# launchcheck::launchcheck. It is shared and shows only the API, so that the libraries inside it clash with no user's.
file(GLOB api_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/api/*.cpp)
set(api_exports ${PROJECT_SOURCE_DIR}/src/api/exports.map)
add_library(launchcheck_api SHARED ${api_sources})
add_library(launchcheck::launchcheck ALIAS launchcheck_api)
launchcheck_warnings(launchcheck_api)
launchcheck_reuse_headers(launchcheck_api)
target_compile_definitions(launchcheck_api PRIVATE LAUNCHCHECK_VERSION="${PROJECT_VERSION}")
target_compile_features(launchcheck_api PUBLIC cxx_std_20)
target_include_directories(launchcheck_api INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:include>)
target_link_libraries(launchcheck_api PRIVATE launchcheck_header)
target_link_options(launchcheck_api PRIVATE -Wl,--gc-sections -Wl,-z,nodelete -Wl,--version-script=${api_exports})
# The API only grows, so programs that were linked with the first release keep finding the library by this name.
set(api_version 0.1)
set_target_properties(launchcheck_api PROPERTIES OUTPUT_NAME launchcheck EXPORT_NAME launchcheck
                      SOVERSION ${api_version} LINK_DEPENDS ${api_exports}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# The in-program headers are written while configuring, so that they are there before any target is built.
set(bundler ${PROJECT_SOURCE_DIR}/cmake/bundle_header.cmake)
execute_process(COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DGENERATED=${PROJECT_BINARY_DIR}/generated
                -DVERSION=${PROJECT_VERSION} -DLIBRARY=liblaunchcheck.so.${api_version}
                -DOUTPUT=${PROJECT_BINARY_DIR}/include/launchcheck -P ${bundler}
                OUTPUT_VARIABLE bundled COMMAND_ERROR_IS_FATAL ANY)
string(STRIP "${bundled}" bundled)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${bundler} ${bundled})

foreach(name cuda launch)
  add_library(launchcheck_${name} INTERFACE)
  add_library(launchcheck::${name} ALIAS launchcheck_${name})
  target_include_directories(launchcheck_${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
                             $<INSTALL_INTERFACE:include>)
  set_target_properties(launchcheck_${name} PROPERTIES EXPORT_NAME ${name})
endforeach()
# Its users count on getting the rules and `fits`, which are C++20.
target_compile_features(launchcheck_cuda INTERFACE cxx_std_20 cuda_std_20)
target_compile_features(launchcheck_launch INTERFACE cxx_std_17 cuda_std_17)
target_link_libraries(launchcheck_launch INTERFACE ${CMAKE_DL_LIBS})

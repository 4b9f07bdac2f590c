find_package(GTest REQUIRED)
include(GoogleTest)

add_library(launchcheck_testing INTERFACE)
target_link_libraries(launchcheck_testing INTERFACE GTest::gmock GTest::gtest_main)
target_include_directories(launchcheck_testing INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(launchcheck_testing INTERFACE LAUNCHCHECK_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
# The code under test is optimised; the tests themselves build three times as fast without.
target_compile_options(launchcheck_testing INTERFACE -O0)

# unit/<layer>/*.cpp become the program <layer>_tests, which sees that layer and those below it.
file(GLOB layers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(layer IN LISTS layers)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_tests ${sources})
    target_link_libraries(${layer}_tests PRIVATE launchcheck_${layer} launchcheck_testing)
    gtest_discover_tests(${layer}_tests DISCOVERY_MODE PRE_TEST)
  endif()
endforeach()

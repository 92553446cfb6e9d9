# The builds that only tests use: sanitizers, other back ends, another processor. scripts/variants.mjs lists them.
# The addon that ships is built by node-gyp, from binding.gyp.
cmake_minimum_required(VERSION 3.16)
project(pentaloop CXX)

set(SANITIZE "" CACHE STRING "The value of -fsanitize")
set(ADDON_INCLUDES "" CACHE STRING "The folders of uv.h and napi.h")
option(PORTABLE "Take the paths that macOS takes")
option(KQUEUE "Use kqueue on Linux, through an installed libkqueue")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# These builds take longer to make than to run.
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1")
add_compile_options(-Wall -Wextra -Werror)

if(SANITIZE)
  add_compile_options(-fsanitize=${SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SANITIZE})
endif()
if(PORTABLE)
  add_compile_definitions(PENTALOOP_PORTABLE)
endif()
if(KQUEUE)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(libkqueue REQUIRED IMPORTED_TARGET libkqueue)
  link_libraries(PkgConfig::libkqueue)
  add_compile_definitions(PENTALOOP_KQUEUE)
endif()

find_package(Threads REQUIRED)

set(standard_headers <algorithm> <atomic> <functional> <memory> <mutex> <optional> <span> <string> <thread> <vector>)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS *.cc)
list(FILTER engine_sources EXCLUDE REGEX "/native/binding/")
add_library(engine STATIC ${engine_sources})
target_include_directories(engine PUBLIC .)
target_link_libraries(engine PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
target_precompile_headers(engine PUBLIC ${standard_headers})

file(GLOB test_sources CONFIGURE_DEPENDS ../test/native/*.cc)
add_executable(native-tests ${test_sources})
target_link_libraries(native-tests engine)

# It lands where node-gyp-build looks when PENTALOOP_PREBUILD names the build's folder.
file(GLOB_RECURSE binding_sources CONFIGURE_DEPENDS binding/*.cc)
add_library(addon MODULE EXCLUDE_FROM_ALL ${binding_sources})
set_target_properties(addon PROPERTIES
  PREFIX "" OUTPUT_NAME pentaloop SUFFIX .node LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/build/Release)
target_include_directories(addon SYSTEM PRIVATE ${ADDON_INCLUDES})
target_compile_definitions(addon PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
target_link_libraries(addon engine)
target_precompile_headers(addon PRIVATE <napi.h>)

# The builds that only tests use: sanitizers, other back ends, another processor. scripts/variants.mjs lists them.
# The addon that ships is built by node-gyp, from binding.gyp.
cmake_minimum_required(VERSION 3.18)
project(pentaloop CXX)

set(SANITIZE "" CACHE STRING "The value of -fsanitize")
set(ADDON_INCLUDES "" CACHE STRING "The folders of uv.h and napi.h")
option(PORTABLE "Take the paths that macOS takes")
option(FUZZ "Build test/fuzz, which takes clang")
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
if(FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(PORTABLE)
  add_compile_definitions(PENTALOOP_PORTABLE)
endif()
if(KQUEUE)
  # The folder that it was installed in, if pkg-config does not look there.
  list(APPEND CMAKE_PREFIX_PATH $ENV{PENTALOOP_LIBKQUEUE})
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(libkqueue REQUIRED IMPORTED_TARGET libkqueue)
  link_libraries(PkgConfig::libkqueue)
  add_compile_definitions(PENTALOOP_KQUEUE)
endif()

find_package(Threads REQUIRED)

set(standard_headers <algorithm> <array> <atomic> <deque> <functional> <future> <map> <memory> <mutex> <optional>
  <random> <span> <string> <thread> <unordered_map> <vector>)

# One translation unit for each folder, as in the addon that ships.
function(build_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    get_filename_component(folder ${source} DIRECTORY)
    get_filename_component(folder ${folder} NAME)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endfunction()

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS *.cc)
list(FILTER engine_sources EXCLUDE REGEX "/native/binding/")
add_library(engine STATIC ${engine_sources})
build_by_folder(engine ${engine_sources})
target_include_directories(engine PUBLIC .)
target_link_libraries(engine PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
target_precompile_headers(engine PRIVATE ${standard_headers})

function(add_test_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ../test/native)
  target_link_libraries(${name} engine)
  target_precompile_headers(${name} REUSE_FROM engine)
  # With the library's flags, so that its precompiled header fits.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${name} PRIVATE -fPIC)
endfunction()

# The linker sends these calls through test/native/seam, which can make them fail. zig knows only this spelling.
add_library(seam OBJECT EXCLUDE_FROM_ALL ../test/native/seam/seam.cc)
target_link_libraries(seam engine)
foreach(call accept4 clock_gettime epoll_ctl epoll_wait recv recvmsg send sendfile sendmsg)
  target_link_options(seam INTERFACE -Wl,-wrap,${call})
endforeach()

file(GLOB test_sources CONFIGURE_DEPENDS ../test/native/*.cc)
add_test_program(native-tests ${test_sources})
build_by_folder(native-tests ${test_sources})
# The seam stands in for epoll, and macOS's linker cannot wrap a call.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND (SANITIZE OR CMAKE_CROSSCOMPILING))
  file(GLOB seam_tests CONFIGURE_DEPENDS ../test/native/seam/*_test.cc)
  target_sources(native-tests PRIVATE ${seam_tests})
  build_by_folder(native-tests ${seam_tests})
  target_link_libraries(native-tests seam)
endif()

if(FUZZ)
  add_custom_target(fuzzers)
  file(GLOB fuzz_sources CONFIGURE_DEPENDS ../test/fuzz/*.cc)
  foreach(source ${fuzz_sources})
    get_filename_component(name ${source} NAME_WE)
    add_test_program(fuzz-${name} ${source})
    target_link_libraries(fuzz-${name} seam -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz-${name})
  endforeach()
  # Optimizing pays only where bytes are looked at one by one. The checks on them need no coverage.
  file(GLOB codec_sources codec/*.cc)
  list(FILTER fuzz_sources EXCLUDE REGEX "/fuzz/loop_")
  set_source_files_properties(${codec_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -O1)
  set_source_files_properties(${fuzz_sources} PROPERTIES
    SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-O1;-fno-sanitize=fuzzer-no-link")
endif()

# It lands where node-gyp-build looks when PENTALOOP_PREBUILD names the build's folder.
file(GLOB_RECURSE binding_sources CONFIGURE_DEPENDS binding/*.cc)
add_library(addon MODULE EXCLUDE_FROM_ALL ${binding_sources})
build_by_folder(addon ${binding_sources})
set_target_properties(addon PROPERTIES
  PREFIX "" OUTPUT_NAME pentaloop SUFFIX .node LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/build/Release)
target_include_directories(addon SYSTEM PRIVATE ${ADDON_INCLUDES})
target_compile_definitions(addon PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
target_link_libraries(addon engine)
if(SANITIZE)
  target_link_libraries(addon seam)
  # Node exports its own copies of the standard library's templates, whose atomics no sanitizer sees.
  target_link_options(addon PRIVATE -Wl,-Bsymbolic-functions)
endif()

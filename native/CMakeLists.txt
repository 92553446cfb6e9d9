# Sanitizer builds of the engine and its tests, through cmake-js (scripts/test-native.mjs).
# The addon that ships is built by node-gyp, from binding.gyp.
cmake_minimum_required(VERSION 3.16)
project(pentaloop CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_FLAGS_DEBUG "-O1 -g1")
add_compile_options(-Wall -Wextra -Werror)

set(SANITIZE "" CACHE STRING "The value of -fsanitize")
if(SANITIZE)
  add_compile_options(-fsanitize=${SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SANITIZE})
endif()

find_package(Threads REQUIRED)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS *.cc)
list(FILTER engine_sources EXCLUDE REGEX "/native/binding/")
add_library(engine STATIC ${engine_sources})
target_include_directories(engine PUBLIC .)
target_link_libraries(engine PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB test_sources CONFIGURE_DEPENDS ../test/native/*.cc)
add_executable(native-tests ${test_sources})
target_link_libraries(native-tests engine)

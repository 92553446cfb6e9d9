// The part of nghttp2 that is used, found in the running program, as tls/openssl.h finds OpenSSL. Node's headers do
// not declare it. The names are the library's, without its prefix.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace pentaloop::h2 {

struct session;
struct session_callbacks;
struct option;

// Every frame starts with this, and nothing else of one is read.
struct frame_hd {
  size_t length;
  int32_t stream_id;
  uint8_t type;
  uint8_t flags;
  uint8_t reserved;
};
struct nv {
  const char* name;
  const char* value;
  size_t namelen;
  size_t valuelen;
  uint8_t flags;
};
struct data_provider {
  void* source;
  ssize_t (*read_callback)(session*, int32_t, char*, size_t, uint32_t*, void** source, void* user);
};
struct mem {
  void* user;
  void* (*malloc)(size_t, void* user);
  void (*free)(void*, void* user);
  void* (*calloc)(size_t, size_t, void* user);
  void* (*realloc)(void*, size_t, void* user);
};
struct settings_entry {
  int32_t settings_id;
  uint32_t value;
};
struct extpri {
  uint32_t urgency;
  int inc;
};

using OnFrame = int (*)(session*, const frame_hd*, void*);
using OnHeader = int (*)(session*, const frame_hd*, const char*, size_t, const char*, size_t, uint8_t, void*);
using OnData = int (*)(session*, uint8_t, int32_t, const char*, size_t, void*);
using OnClose = int (*)(session*, int32_t, uint32_t, void*);

// clang-format off
#define PENTALOOP_NGHTTP2_FUNCTIONS(F) \
  F(void, option_del, option*) \
  F(int, option_new, option**) \
  F(void, option_set_max_send_header_block_length, option*, size_t) \
  F(void, option_set_no_auto_window_update, option*, int) \
  F(void, option_set_no_closed_streams, option*, int) \
  F(void, session_callbacks_del, session_callbacks*) \
  F(int, session_callbacks_new, session_callbacks**) \
  F(void, session_callbacks_set_on_begin_frame_callback, session_callbacks*, OnFrame) \
  F(void, session_callbacks_set_on_begin_headers_callback, session_callbacks*, OnFrame) \
  F(void, session_callbacks_set_on_data_chunk_recv_callback, session_callbacks*, OnData) \
  F(void, session_callbacks_set_on_frame_recv_callback, session_callbacks*, OnFrame) \
  F(void, session_callbacks_set_on_frame_send_callback, session_callbacks*, OnFrame) \
  F(void, session_callbacks_set_on_header_callback, session_callbacks*, OnHeader) \
  F(void, session_callbacks_set_on_stream_close_callback, session_callbacks*, OnClose) \
  F(int, session_change_extpri_stream_priority, session*, int32_t, const extpri*, int) \
  F(int, session_consume_connection, session*, size_t) \
  F(int, session_consume_stream, session*, int32_t, size_t) \
  F(void, session_del, session*) \
  F(int32_t, session_get_last_proc_stream_id, session*) \
  F(int32_t, session_get_stream_remote_window_size, session*, int32_t) \
  F(void*, session_get_stream_user_data, session*, int32_t) \
  F(ssize_t, session_mem_recv, session*, const char*, size_t) \
  F(ssize_t, session_mem_send, session*, const char**) \
  F(int, session_resume_data, session*, int32_t) \
  F(int, session_server_new3, session**, const session_callbacks*, void*, const option*, mem*) \
  F(int, session_set_local_window_size, session*, uint8_t, int32_t, int32_t) \
  F(int, session_set_stream_user_data, session*, int32_t, void*) \
  F(int, session_want_read, session*) \
  F(int, session_want_write, session*) \
  F(int, submit_goaway, session*, uint8_t, int32_t, uint32_t, const char*, size_t) \
  F(int32_t, submit_headers, session*, uint8_t, int32_t, const void*, const nv*, size_t, void*) \
  F(int, submit_ping, session*, uint8_t, const char*) \
  F(int, submit_response, session*, int32_t, const nv*, size_t, const data_provider*) \
  F(int, submit_rst_stream, session*, uint8_t, int32_t, uint32_t) \
  F(int, submit_settings, session*, uint8_t, const settings_entry*, size_t) \
  F(int, submit_shutdown_notice, session*) \
  F(int, submit_trailer, session*, int32_t, const nv*, size_t)
// clang-format on

struct Functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are types and names
#define PENTALOOP_DECLARE(Result, name, ...) Result (*name)(__VA_ARGS__);
  PENTALOOP_NGHTTP2_FUNCTIONS(PENTALOOP_DECLARE)
#undef PENTALOOP_DECLARE
  // Null before 1.57, which has no such limit.
  void (*option_set_stream_reset_rate_limit)(option*, uint64_t burst, uint64_t perSecond);
  int minorVersion;
};

// Filled in by load().
extern Functions lib;

// RFC 9113's numbers.
enum FrameType : uint8_t {
  kData = 0,
  kHeaders = 1,
  kReset = 3,
  kPing = 6,
  kGoaway = 7,
  kWindowUpdate = 8,
  kContinuation = 9
};
inline constexpr size_t kFrameHeadBytes = 9;
inline constexpr uint8_t kEndStream = 1;
inline constexpr uint8_t kAck = 1;
enum ErrorCode : uint8_t {
  kNoError = 0,
  kProtocolError = 1,
  kInternalError = 2,
  kRefusedStream = 7,
  kCancel = 8,
  kCalmDown = 11
};
enum Setting : uint8_t {
  kMaxConcurrentStreams = 3,
  kInitialWindowSize = 4,
  kMaxHeaderListSize = 6,
  kNoRfc7540Priorities = 9
};

// The library's.
inline constexpr uint32_t DATA_FLAG_EOF = 1;
inline constexpr uint32_t DATA_FLAG_NO_END_STREAM = 2;
inline constexpr uint8_t NV_FLAG_NO_COPY_NAME = 2;
inline constexpr uint8_t NV_FLAG_NO_COPY_VALUE = 4;
inline constexpr int ERR_DEFERRED = -508;
inline constexpr int ERR_TEMPORAL_CALLBACK_FAILURE = -521;
inline constexpr int ERR_CALLBACK_FAILURE = -902;
inline constexpr int ERR_BAD_CLIENT_MAGIC = -903;

struct Free {
  void operator()(session* each) const { lib.session_del(each); }
  void operator()(session_callbacks* each) const { lib.session_callbacks_del(each); }
  void operator()(option* each) const { lib.option_del(each); }
};

// Once for all threads. Node exports no function that tells the `version`, such as 1.61.0. Returns what is wrong with
// the library, as in "this Node …", or nothing.
const std::string& load(const std::string& version);

}  // namespace pentaloop::h2

// Where a log goes: a stream socket, UDP, a file or standard output. Its calls may block.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>

#include "sys/address.h"
#include "sys/clock.h"
#include "sys/fd.h"

namespace pentaloop::io {

struct LogDestination {
  enum Kind : uint8_t { kTcp, kUdp, kUnix, kFile, kStdout };
  Kind kind = kStdout;
  std::string name;  // a host or a path
  int port = 0;
  std::string option{};  // that names the file, for an error
};

class LogTarget {
 public:
  // Waits until a descriptor is writable, or until the deadline or the log's end: then it returns false.
  using Wait = std::function<bool(int fd, Micros deadline)>;

  // Stands for any failure of the resolver, which has no errno values. libuv calls it EAI_NONAME.
  static constexpr int kUnknownHost = 3008;

  // Throws if a file cannot be opened or a socket's path is too long. Sockets connect later.
  LogTarget(LogDestination destination, Wait wait);

  // Connects or reopens, if the peer has closed or the file has been rotated. 0 or -errno.
  int prepare();

  // How much one send() may carry, if it is not to be split or mixed with another process's.
  size_t chunkBytes() const { return chunkBytes_; }

  // Returns how much was taken, or -errno. After an error, prepare() starts afresh.
  ssize_t send(std::string_view bytes);

  void close();

 private:
  bool isSocket() const { return destination_.kind <= LogDestination::kUnix; }
  bool stillGood();
  int open();
  int connectByName();
  int connectTo(const sys::Address& address, int type);

  const LogDestination destination_;
  const Wait wait_;
  sys::Fd fd_;
  size_t chunkBytes_ = SIZE_MAX;
  size_t refusals_ = 0;
};

}  // namespace pentaloop::io

// What the parts of pentaloop/io share: bytes from JavaScript, and background work.
#pragma once

#include <string>
#include <string_view>

#include "binding/support.h"
#include "binding/uv_handles.h"
#include "io/background.h"
#include "io/log_writer.h"

namespace pentaloop::binding {

// The bytes of a Uint8Array in place, or a string's UTF-8. A short string costs one pass and no allocation.
class BytesOf {
 public:
  explicit BytesOf(Napi::Value value);
  BytesOf(const BytesOf&) = delete;

  std::string_view view;
  bool isText = true;

 private:
  char short_[1024];
  std::string long_;
};

// Runs background work, and calls `onNews(done)` on this thread when it has news. The work is stopped if
// this thread ends first.
class BackgroundWatch final : public UvHandles {
 public:
  static std::shared_ptr<BackgroundWatch> start(const char* name, std::shared_ptr<io::Background> work,
                                                Napi::Function onNews);
  BackgroundWatch(Napi::Function onNews, const char* name) : UvHandles(onNews, name) {}

  // Throws once onNews(true) has returned: the work's descriptors must not wait for the garbage collector.
  template <typename Work>
  Work& work() const {
    if (!work_) throw sys::SystemError(EBADF, "work");
    return static_cast<Work&>(*work_);
  }

 private:
  void onWake() override;
  void onClose() override;

  std::shared_ptr<io::Background> work_;
};

// From the LogSettings of lib/bridge/io.ts.
io::LogOptions toLogOptions(Napi::Value value);

Napi::Value createReactor(Info info);
Napi::Value startCommand(Info info);
Napi::Value startLog(Info info);
Napi::Value mapDict(Info info);
Napi::Value findDict(Info info);

}  // namespace pentaloop::binding

#include "binding/io_support.h"

namespace pentaloop::binding {

BytesOf::BytesOf(Napi::Value value) {
  size_t size = 0;
  if (napi_get_value_string_utf8(value.Env(), value, short_, sizeof short_, &size) != napi_ok) {
    const auto bytes = value.As<Napi::Uint8Array>();
    view = {reinterpret_cast<const char*>(bytes.Data()), bytes.ElementLength()};
    isText = false;
  } else if (size + 4 < sizeof short_) {
    // Another character would have fitted before the terminator, so none was left out.
    view = {short_, size};
  } else {
    long_ = toString(value);
    view = long_;
  }
}

std::shared_ptr<BackgroundWatch> BackgroundWatch::start(const char* name, std::shared_ptr<io::Background> work,
                                                        Napi::Function onNews) {
  auto watch = std::make_shared<BackgroundWatch>(onNews, name);
  watch->work_ = std::move(work);
  watch->startOrClose([&] {
    watch->work_->listen(watch->openWake());
    watch->work_->start(name);
  });
  return watch;
}

void BackgroundWatch::onWake() {
  const bool done = work_->done();
  enter(done);
  if (done) close();
}

void BackgroundWatch::onClose() {
  work_->listen(nullptr);
  work_->stop();
  work_.reset();
}

void exportIo(Napi::Object exports) {
  define(exports, "createReactor", createReactor);
  define(exports, "startCommand", startCommand);
  define(exports, "startLog", startLog);
  define(exports, "mapDict", mapDict);
  define(exports, "findDict", findDict);
}

}  // namespace pentaloop::binding

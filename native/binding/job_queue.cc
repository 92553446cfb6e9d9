// The queue of offloaded requests: a socket that many processes write and read, on which each message is the
// descriptor of one request. lib/bridge/job-queue.ts has the other side.
#include "binding/loop_arguments.h"
#include "binding/uv_handles.h"
#include "sys/sockets.h"

namespace pentaloop::binding {
namespace {

class QueueReader final : public UvHandles {
 public:
  QueueReader(Napi::Function onReadable, int fd) : UvHandles(onReadable, "pentaloop"), fd_(sys::Fd::duplicate(fd)) {}

  void start() {
    sys::require(uv_poll_init(uvLoop(), &poll_, fd_.get()), "uv_poll_init");
    own(poll_);
  }

  void wait() {
    if (closed()) return;
    uv_poll_start(&poll_, UV_READABLE, [](uv_poll_t* handle, int, int) {
      uv_poll_stop(handle);
      auto& self = ownerOf<QueueReader>(handle);
      self.enter();
    });
  }

  int take() {
    char byte = 0;
    sys::Fd job;
    if (!closed()) sys::receiveWithDescriptor(fd_.get(), {&byte, 1}, job);
    return job.release();
  }

 private:
  void onClose() override { fd_.reset(); }

  sys::Fd fd_;
  uv_poll_t poll_{};
};

Napi::Value openQueueReader(Info info) {
  const auto reader = std::make_shared<QueueReader>(info[1].As<Napi::Function>(), toInt(info[0]));
  reader->start();
  Napi::Object object = Napi::Object::New(info.Env());
  defineMethod(object, "wait", reader, [](QueueReader& self, Info) { self.wait(); });
  defineMethod(object, "take", reader, [](QueueReader& self, Info call) { return numberFor(call, self.take()); });
  defineMethod(object, "unref", reader, [](QueueReader& self, Info) { self.unref(); });
  defineMethod(object, "close", reader, [](QueueReader& self, Info) { self.close(); });
  return object;
}

Napi::Value offerJob(Info info) {
  char byte = 0;
  return numberFor(info, sys::sendWithDescriptor(toInt(info[0]), {&byte, 1}, toInt(info[1])));
}

}  // namespace

void exportJobQueue(Napi::Object exports) {
  define(exports, "openReader", openQueueReader);
  define(exports, "offer", offerJob);
}

}  // namespace pentaloop::binding

#pragma once

#include "binding/support.h"
#include "memory/queue/channel.h"
#include "sys/files.h"

namespace pentaloop::binding {

// Opens a file for a channel, on libuv's pool.
class FileOpening final : public Napi::AsyncWorker {
 public:
  // Takes a root and a path under it. Promises the file's descriptor, or -errno.
  static Napi::Value start(const Napi::CallbackInfo& call, std::shared_ptr<Channel> channel) {
    auto opening = std::make_unique<FileOpening>(call, std::move(channel));
    const Napi::Promise promise = opening->deferred_.Promise();
    opening.release()->Queue();  // it deletes itself
    return promise;
  }

  FileOpening(const Napi::CallbackInfo& call, std::shared_ptr<Channel> channel)
      : AsyncWorker(call.Env(), "pentaloop-open"),
        root_(toString(call[0])),
        relative_(toString(call[1])),
        channel_(std::move(channel)),
        deferred_(call.Env()) {}

 private:
  void Execute() override {
    result_ = sys::openBeneath(root_, relative_);
    if (result_ >= 0) channel_->files().keep(sys::Fd(result_));
  }
  void OnOK() override { deferred_.Resolve(Napi::Number::New(Env(), result_)); }

  const std::string root_;
  const std::string relative_;
  const std::shared_ptr<Channel> channel_;
  Napi::Promise::Deferred deferred_;
  int result_ = 0;
};

}  // namespace pentaloop::binding

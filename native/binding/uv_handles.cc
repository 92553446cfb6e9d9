#include "binding/uv_handles.h"

#include "sys/error.h"

namespace pentaloop::binding {

UvHandles::UvHandles(Napi::Env env, const char* name) : env_(env), resource_(Napi::Persistent(Napi::Object::New(env))) {
  napi_get_uv_event_loop(env, &loop_);
  context_.emplace(env, name, resource_.Value());
}

UvHandles::UvHandles(Napi::Function listener, const char* name) : UvHandles(listener.Env(), name) {
  listener_ = Napi::Persistent(listener);
}

std::function<void()> UvHandles::openWake() {
  const auto onSent = [](uv_async_t* wake) { ownerOf<UvHandles>(wake).onWake(); };
  sys::require(uv_async_init(loop_, &wake_, onSent), "uv_async_init");
  own(wake_);
  return [this] { uv_async_send(&wake_); };
}

void UvHandles::ownHandle(uv_handle_t* handle) {
  handle->data = this;
  handles_.push_back(handle);
  if (self_) return;
  self_ = shared_from_this();
  const auto onThreadEnd = [](napi_async_cleanup_hook_handle, void* self) { static_cast<UvHandles*>(self)->close(); };
  napi_add_async_cleanup_hook(env_, onThreadEnd, this, &hook_);
}

void UvHandles::close() {
  if (closed_) return;
  closed_ = true;
  for (const auto& stop : beforeClose_) stop();
  closing_ = handles_.size();
  for (uv_handle_t* handle : handles_) {
    uv_close(handle, [](uv_handle_t* done) {
      auto& self = ownerOf<UvHandles>(done);
      if (--self.closing_ > 0) return;
      const napi_async_cleanup_hook_handle hook = self.hook_;
      {
        const Napi::HandleScope scope(self.env_);
        self.context_.reset();
        self.resource_.Reset();
        const auto last = std::move(self.self_);
      }
      // Tells an ending thread that it may go on.
      napi_remove_async_cleanup_hook(hook);
    });
  }
  onClose();
  listener_.Reset();
}

int UvHandles::enter(int argument) {
  // The C calls, because node-addon-api's would throw through libuv while a worker terminates.
  const Napi::HandleScope scope(env_);
  napi_value value = nullptr;
  napi_value result = nullptr;
  napi_create_int32(env_, argument, &value);
  if (napi_make_callback(env_, *context_, resource_.Value(), listener_.Value(), 1, &value, &result) != napi_ok) {
    napi_value error = nullptr;
    bool pending = false;
    napi_is_exception_pending(env_, &pending);
    if (pending && napi_get_and_clear_last_exception(env_, &error) == napi_ok) napi_fatal_exception(env_, error);
    return -1;
  }
  int number = 0;
  napi_get_value_int32(env_, result, &number);
  return number;
}

}  // namespace pentaloop::binding

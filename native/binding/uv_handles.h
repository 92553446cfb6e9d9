// libuv handles that are safe in a worker. Node aborts if a handle is open when its thread ends, and a
// terminated worker runs no JavaScript, so closing has to be native.
#pragma once

#include <napi.h>
#include <uv.h>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace pentaloop::binding {

// A base for objects that own handles. Once started, the object keeps itself alive until close(), or the
// end of its thread, has closed them all. Create it with std::make_shared.
class UvHandles : public std::enable_shared_from_this<UvHandles> {
 public:
  UvHandles(const UvHandles&) = delete;
  virtual ~UvHandles() = default;

  // May be called more than once, and from a handle's callback.
  void close();
  // From then on they do not keep the event loop alive.
  void unref() {
    for (uv_handle_t* handle : handles_) uv_unref(handle);
  }
  void ref() {
    for (uv_handle_t* handle : handles_) uv_ref(handle);
  }
  bool closed() const { return closed_; }

 protected:
  UvHandles(Napi::Env env, const char* name);
  // Keeps `listener` for enter(), until it closes.
  UvHandles(Napi::Function listener, const char* name);

  // Closes the object if `start` throws, as nobody else could.
  template <typename Start>
  void startOrClose(Start start) {
    try {
      start();
    } catch (...) {
      close();
      throw;
    }
  }

  // Takes charge of a handle that has been initialised. It must be a member of the object.
  template <typename Handle>
  void own(Handle& handle) {
    ownHandle(reinterpret_cast<uv_handle_t*>(&handle));
  }
  template <typename Self, typename Handle>
  static Self& ownerOf(Handle* handle) {
    return *static_cast<Self*>(static_cast<UvHandles*>(handle->data));
  }

  // Returns a function by which any thread has onWake() called on this one, until onClose() has returned. Call it once.
  std::function<void()> openWake();
  virtual void onWake() { enter(); }

  // Calls the listener from a handle's callback, then runs microtasks. What it throws becomes an uncaught
  // exception. Returns its result if that is a number, else 0; -1 if it did not return.
  int enter(int argument = 0);

  // Called once, after the handles have stopped. JavaScript may no longer be able to run.
  virtual void onClose() {}

  Napi::Env env() const { return env_; }
  uv_loop_t* uvLoop() const { return loop_; }

 private:
  friend class PollerWatch;

  void ownHandle(uv_handle_t* handle);

  Napi::Env env_;
  uv_loop_t* loop_ = nullptr;
  std::optional<Napi::AsyncContext> context_;
  Napi::ObjectReference resource_;
  Napi::FunctionReference listener_;
  uv_async_t wake_{};
  napi_async_cleanup_hook_handle hook_ = nullptr;
  std::vector<uv_handle_t*> handles_;
  // Stops the threads that signal a handle.
  std::vector<std::function<void()>> beforeClose_;
  size_t closing_ = 0;
  bool closed_ = false;
  std::shared_ptr<UvHandles> self_;
};

}  // namespace pentaloop::binding

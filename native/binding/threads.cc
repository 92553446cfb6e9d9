// The native threads that a supervisor runs: a loop, and an acceptor. Each ends with close(), or with the
// supervisor's own thread.
#include "binding/loop_arguments.h"
#include "binding/uv_handles.h"
#include "loop/loop_thread.h"
#include "net/acceptor.h"

namespace pentaloop::binding {
namespace {

template <typename Thread>
class Host final : public UvHandles {
 public:
  // Takes the listener, or if the thread never signals, the environment.
  template <typename Source>
  explicit Host(Source source) : UvHandles(source, "pentaloop") {}

  // `make` gets a function by which the thread has the listener called on this one.
  template <typename Make>
  Napi::Object open(Make make) {
    startOrClose([&] { thread_ = make(openWake()); });
    object_ = Napi::Object::New(env());
    defineMethod(object_, "close", shared_from_this(), [](UvHandles& self, Info) { self.close(); });
    defineMethod(object_, "unref", shared_from_this(), [](UvHandles& self, Info) { self.unref(); });
    return object_;
  }

  // A method that calls `body(thread, info)`. Call this right after open().
  template <typename Body>
  void method(const char* name, Body body) {
    defineMethod(object_, name, std::static_pointer_cast<Host>(shared_from_this()), [body](Host& self, Info info) {
      if (!self.thread_) throw sys::SystemError(EBADF, "thread");
      return body(*self.thread_, info);
    });
  }

 private:
  void onClose() override { thread_.reset(); }

  Napi::Object object_;
  std::unique_ptr<Thread> thread_;
};

Napi::Value startLoop(Info info) {
  const auto host = std::make_shared<Host<LoopThread>>(info.Env());
  const Napi::Object object = host->open([&](const auto&) {
    return std::make_unique<LoopThread>(toLoopConfig(info[0]), toCounters(info[1]), toManifest(info[2]),
                                        toInt(info[3]));
  });
  host->method("reconfigure", [](LoopThread& thread, Info call) {
    thread.run([manifest = toManifest(call[0])](DispatchLoop& loop) { loop.reconfigure(manifest); });
  });
  host->method("attach", [](LoopThread& thread, Info call) {
    const auto channel = std::make_shared<Channel>(Channel::Side::kLoop, toChannelEnd(call[2]));
    thread.run([&, block = toInt(call[0]), stage = toInt(call[1])](DispatchLoop& loop) {
      loop.dispatcher().attach(block, stage, channel);
    });
  });
  host->method("retire", [](LoopThread& thread, Info call) {
    thread.run([block = toInt(call[0])](DispatchLoop& loop) { loop.retire(block); });
  });
  host->method("dismiss", [](LoopThread& thread, Info call) {
    thread.run([block = toInt(call[0])](DispatchLoop& loop) { loop.dismiss(block); });
  });
  host->method("detach", [](LoopThread& thread, Info call) {
    thread.run([block = toInt(call[0])](DispatchLoop& loop) { loop.dispatcher().detach(block); });
  });
  host->method("stop",
               [](LoopThread& thread, Info) { thread.run([](DispatchLoop& loop) { loop.stop(Mode::kClosing); }); });
  return object;
}

Napi::Value startAcceptor(Info info) {
  const auto host = std::make_shared<Host<Acceptor>>(info[4].As<Napi::Function>());
  const Napi::Object object = host->open([&](const auto& signal) {
    return std::make_unique<Acceptor>(toDescriptors(info[0]), toVector(info[5], toDescriptors), toCounters(info[1]),
                                      toBool(info[2]), toInt(info[3]), signal);
  });
  host->method("add", [](Acceptor& self, Info call) {
    return Napi::Number::New(call.Env(), self.add(toInt(call[0]), toInt(call[1])));
  });
  host->method("setActive", [](Acceptor& self, Info call) { self.setActive(toInt(call[0]), toBool(call[1])); });
  host->method("remove", [](Acceptor& self, Info call) { self.remove(toInt(call[0])); });
  host->method("setFull", [](Acceptor& self, Info call) { self.setFull(toBool(call[0])); });
  host->method("stopListening", [](Acceptor& self, Info) { self.stopListening(); });
  host->method("freeForMs", [](Acceptor& self, Info call) {
    return Napi::Number::New(call.Env(), static_cast<double>(self.freeFor(toInt(call[0]))) / kMillisecond);
  });
  host->method("surplus", [](Acceptor& self, Info call) {
    const Acceptor::Demand demand = self.demand();
    return Napi::Number::New(call.Env(), static_cast<double>(demand.free) - demand.waiting);
  });
  return object;
}

}  // namespace

void exportThreads(Napi::Object exports) {
  define(exports, "startLoop", startLoop);
  define(exports, "startAcceptor", startAcceptor);
}

}  // namespace pentaloop::binding

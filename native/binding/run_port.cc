// Joins the loop of a server under `pentaloop run` to the program's thread. Each event is a call of its own, so ticks
// and microtasks run between two connections, as they do under Node.
#include <array>

#include "binding/loop_arguments.h"
#include "binding/poller_watch.h"
#include "binding/pulse.h"
#include "binding/tls.h"
#include "net/description.h"
#include "run/passthrough.h"
#include "sys/thread_times.h"

namespace pentaloop::binding {

namespace {

using run::Passthrough;

// Bytes cross in this, so that neither a read nor a small write makes an object. lib/bridge/run.ts has the other side.
struct RunMemory {
  int32_t event;
  int32_t size;   // of `input`
  int32_t error;  // 0 or -errno
  int32_t taken;  // of the buffer that send() was given
  std::array<char, Connections::kMaxInputBytes> input;
  std::array<char, size_t{64} * 1024> output;
};

class RunPort final : public UvHandles, Passthrough::Owner {
 public:
  RunPort(Napi::Function onEvent, Napi::Value config)
      : UvHandles(onEvent.Env(), "pentaloop"),
        onEvent_(Napi::Persistent(onEvent)),
        loop_(std::in_place, toCounters(field(config, "counters")), toInt(field(config, "block")),
              toInt64(field(config, "handshakeMs")) * kMillisecond),
        beat_(loop_->context().counters.beat),
        ledger_(run::Ledger::get()),
        passthrough_(*loop_, *this, ledger_) {}

  void start(Napi::Value source, std::shared_ptr<const tls::Context> credentials) {
    if (const Napi::Value listener = field(source, "listener"); listener.IsNumber()) {
      loop_->listen(toInt(listener), passthrough_, std::move(credentials));
    } else {
      Counters& shown = loop_->context().table[toInt(field(source, "block"))];
      loop_->receive(toInt(field(source, "inbox")), shown, passthrough_, std::move(credentials));
      if (ledger_) inbox_ = sys::Fd::duplicate(toInt(field(source, "inbox")));
      if (inbox_ && !ledger_->add(inbox_.get(), run::Standing::kInbox)) inbox_.reset();
      if (inbox_) ledger_->flush();
    }
    uv_prepare_init(uvLoop(), &prepare_);
    uv_idle_init(uvLoop(), &idle_);
    uv_timer_init(uvLoop(), &timer_);
    own(prepare_);
    own(idle_);
    own(timer_);
    uv_unref(reinterpret_cast<uv_handle_t*>(&prepare_));
    uv_unref(reinterpret_cast<uv_handle_t*>(&timer_));
    uv_prepare_start(&prepare_, [](uv_prepare_t* handle) { ownerOf<RunPort>(handle).beforePoll(); });
    watch_.start(*this, loop_->context().poller, [this] { turn(); });
  }

  Napi::ArrayBuffer memory() { return expose(env(), memory_.get(), sizeof(RunMemory), memory_); }
  run::SocketLoop& loop() { return *loop_; }
  Passthrough& passthrough() { return passthrough_; }
  void keepAlive(bool on) { watch_.keepAlive(on); }
  // The port closes behind its last connection.
  void stopListening() {
    loop_->stopListening();
    if (inbox_) ledger_->remove(inbox_.get());
    inbox_.reset();
    stopped_ = true;
  }

  void take(int fd) {
    loop_->take(sys::Fd::duplicate(fd));
    if (ledger_) ledger_->flush();
  }

  int send(Info call) {
    Bytes rest;
    if (call.Length() > 2) {
      const auto buffer = call[2].As<Napi::Uint8Array>();
      rest = {reinterpret_cast<const char*>(buffer.Data()), std::min<size_t>(buffer.ByteLength(), INT32_MAX)};
    }
    const size_t given = rest.size();
    const size_t staged = std::min<size_t>(toInt(call[1]), memory_->output.size());
    const int result = passthrough_.send(toInt(call[0]), {memory_->output.data(), staged}, rest);
    memory_->taken = static_cast<int32_t>(given - rest.size());
    return result;
  }

 private:
  void onEvent(Passthrough::Event event, uint32_t slot, Bytes bytes, int error) override {
    if (closed()) return;
    memory_->event = static_cast<int32_t>(event);
    memory_->size = static_cast<int32_t>(bytes.copy(memory_->input.data(), memory_->input.size()));
    memory_->error = error;
    beat_.add();
    enter(onEvent_, static_cast<int>(slot));
  }

  void turn() { loop_->turn(); }

  void beforePoll() {
    if (stopped_ && loop_->connections().size() == 0) return close();
    const Micros deadline = loop_->nextDeadline();
    // An active idle handle keeps libuv's poll from blocking.
    if (deadline == 0) {
      uv_idle_start(&idle_, [](uv_idle_t* handle) { ownerOf<RunPort>(handle).turn(); });
      return;
    }
    uv_idle_stop(&idle_);
    if (deadline >= timerAt_) return;
    timerAt_ = deadline;
    uv_timer_start(&timer_, onTimer, std::max(1, sys::timeoutMs(deadline, sys::now())), 0);
  }

  static void onTimer(uv_timer_t* timer) {
    auto& self = ownerOf<RunPort>(timer);
    self.timerAt_ = kNever;
    self.turn();
  }

  void onClose() override {
    loop_->connections().closeAll();
    loop_.reset();
    onEvent_.Reset();
  }

  Napi::FunctionReference onEvent_;
  const std::shared_ptr<RunMemory> memory_ = std::make_shared<RunMemory>();
  std::optional<run::SocketLoop> loop_;
  Counter& beat_;
  run::Ledger* const ledger_;
  sys::Fd inbox_;  // while it is in the ledger
  Passthrough passthrough_;
  PollerWatch watch_;
  uv_prepare_t prepare_{};
  uv_idle_t idle_{};
  uv_timer_t timer_{};
  Micros timerAt_ = kNever;
  bool stopped_ = false;
};

// A method that does nothing once the port has closed.
template <typename Body>
void defineWhileOpen(Napi::Object object, const char* name, const std::shared_ptr<RunPort>& port, Body body) {
  defineMethod(object, name, port, [body](RunPort& self, Info call) {
    if (!self.closed()) body(self, call);
  });
}

// A method whose first argument is a slot. It gives undefined if that connection is no longer open.
template <typename Body>
void defineOnConnection(Napi::Object object, const char* name, const std::shared_ptr<RunPort>& port, Body body) {
  defineMethod(object, name, port, [body](RunPort& self, Info call) -> Napi::Value {
    Connection* connection = self.passthrough().find(toInt(call[0]));
    return connection && connection->open() ? body(self, *connection, call) : Napi::Value();
  });
}

void defineConnectionMethods(Napi::Object object, const std::shared_ptr<RunPort>& port) {
  defineMethod(object, "send", port,
               [](RunPort& self, Info call) { return Napi::Number::New(call.Env(), self.send(call)); });
  defineMethod(object, "setReading", port,
               [](RunPort& self, Info call) { self.passthrough().setReading(toInt(call[0]), toBool(call[1])); });
  defineOnConnection(object, "end", port, [](RunPort& self, Connection& connection, Info) {
    run::endOutput(self.loop(), connection);
    self.passthrough().settle(connection);
    return Napi::Value();
  });
  defineOnConnection(object, "drop", port, [](RunPort& self, Connection& connection, Info call) {
    const bool resets = toBool(call[1]);
    // A close would not reach the client until the supervisor had closed its duplicate too.
    if (self.passthrough().settle(connection) && !resets) run::endOutput(self.loop(), connection);
    self.loop().connections().drop(connection, resets ? -ECONNRESET : 0);
    return Napi::Value();
  });
  defineOnConnection(object, "handOn", port, [](RunPort& self, Connection& connection, Info call) {
    return Napi::Boolean::New(call.Env(), self.passthrough().handOn(connection));
  });
  defineOnConnection(object, "describe", port, [](RunPort&, Connection& connection, Info call) {
    return Napi::String::New(call.Env(), describe(connection));
  });
  defineOnConnection(object, "descriptor", port, [](RunPort&, Connection& connection, Info call) {
    return Napi::Number::New(call.Env(), connection.fd.get());
  });
  defineOnConnection(object, "release", port, [](RunPort& self, Connection& connection, Info call) {
    sys::Fd fd = sys::Fd::duplicate(connection.fd.get());
    self.passthrough().settle(connection);
    self.loop().connections().drop(connection, 0);
    return Napi::Number::New(call.Env(), fd.release());
  });
}

Napi::Value openRunPort(Info info) {
  const auto port = std::make_shared<RunPort>(info[0].As<Napi::Function>(), info[1]);
  const Napi::Value tls = field(info[1], "tls");
  try {
    port->start(field(info[1], "source"), tls.IsUndefined() ? nullptr : unwrapTlsContext(tls));
  } catch (...) {
    port->close();
    throw;
  }
  Napi::Object object = Napi::Object::New(info.Env());
  object.Set("memory", port->memory());
  defineWhileOpen(object, "keepAlive", port, [](RunPort& self, Info call) { self.keepAlive(toBool(call[0])); });
  defineWhileOpen(object, "stopListening", port, [](RunPort& self, Info) { self.stopListening(); });
  defineWhileOpen(object, "setAccepting", port,
                  [](RunPort& self, Info call) { self.loop().setAccepting(toBool(call[0])); });
  defineWhileOpen(object, "stopReading", port, [](RunPort& self, Info) { self.passthrough().stopReading(); });
  defineWhileOpen(object, "take", port, [](RunPort& self, Info call) { self.take(toInt(call[0])); });
  defineWhileOpen(object, "present", port,
                  [](RunPort& self, Info call) { self.loop().present(unwrapTlsContext(call[0])); });
  defineConnectionMethods(object, port);
  return object;
}

// Tells the stall watch that the event loop turns, whether or not a server is open.
class Heartbeat final : public UvHandles {
 public:
  Heartbeat(Napi::Env env, CounterTable table, uint32_t block)
      : UvHandles(env, "pentaloop"), table_(std::move(table)), counters_(table_[block]) {}

  void start() {
    counters_.threadId.set(sys::threadId());
    uv_prepare_init(uvLoop(), &prepare_);
    own(prepare_);
    uv_unref(reinterpret_cast<uv_handle_t*>(&prepare_));
    uv_prepare_start(&prepare_, [](uv_prepare_t* handle) { ownerOf<Heartbeat>(handle).counters_.beat.add(); });
    startPulse(uvLoop(), pulse_, [](uv_timer_t* timer) { markAlive(ownerOf<Heartbeat>(timer).counters_); });
    own(pulse_);
    markAlive(counters_);
  }

 private:
  const CounterTable table_;
  Counters& counters_;
  uv_prepare_t prepare_{};
  uv_timer_t pulse_{};
};

Napi::Value startHeartbeat(Info info) {
  std::make_shared<Heartbeat>(info.Env(), toCounters(info[0]), toInt(info[1]))->start();
  return {};
}

Napi::Value startListening(Info info) {
  const int result = ::listen(toInt(info[0]), toInt(info[1]));
  return Napi::Number::New(info.Env(), result == 0 ? sys::prepareDescriptor(toInt(info[0])) : -errno);
}

Napi::Value configureSocket(Info info) {
  sys::applyOptions(toInt(info[0]), toSocketOptions(info[1]));
  return {};
}

}  // namespace

void exportRun(Napi::Object exports) {
  exports.Set("inputAt", offsetof(RunMemory, input));
  exports.Set("outputAt", offsetof(RunMemory, output));
  define(exports, "open", openRunPort);
  define(exports, "startHeartbeat", startHeartbeat);
  define(exports, "listen", startListening);
  define(exports, "configure", configureSocket);
}

}  // namespace pentaloop::binding

// Joins the loop of a server under `pentaloop run` to the program's thread. Each event is a call of its own, so ticks
// and microtasks run between two connections, as they do under Node.
#include <array>

#include "binding/heartbeat.h"
#include "binding/loop_arguments.h"
#include "binding/tls.h"
#include "binding/turns.h"
#include "net/description.h"
#include "run/direct_loop.h"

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

// The program's own timeouts hold, and no others.
LoopConfig toDirectConfig(Napi::Value from) {
  LoopConfig config;
  // Node has neither limit. Both are address space only, until they are used.
  config.limits.connections = 1'000'000;
  config.limits.memoryBytes = uint64_t{1} << 30;
  config.timeouts.handshake = toInt64(field(from, "handshakeMs")) * kMillisecond;
  config.block = toInt(field(from, "block"));
  const Napi::Value source = field(from, "source");
  if (const Napi::Value listener = field(source, "listener"); listener.IsNumber()) {
    config.listeners = {toInt(listener)};
  } else {
    config.inbox = toInt(field(source, "inbox"));
  }
  return config;
}

class RunPort final : public Turns, Passthrough::Owner {
 public:
  RunPort(Napi::Function onEvent, Napi::Value config)
      : Turns(onEvent, "pentaloop"),
        table_(toCounters(field(config, "counters"))),
        beat_(table_[toInt(field(config, "block"))].beat) {}

  void start(Napi::Value from) {
    const LoopConfig config = toDirectConfig(from);
    const uint32_t inboxBlock = config.inbox < 0 ? config.block : toInt(field(field(from, "source"), "block"));
    const Napi::Value tls = field(from, "tls");
    loop_.emplace(config, table_, inboxBlock, !tls.IsUndefined(), static_cast<Owner&>(*this));
    if (!tls.IsUndefined()) loop_->present(unwrapTlsContext(tls));
    startTurns(false);
    watch(loop_->poller());
  }

  Napi::ArrayBuffer memory() { return expose(env(), memory_.get(), sizeof(RunMemory), memory_); }
  // These two are gone once the port has closed.
  run::DirectLoop& loop() { return *loop_; }
  Passthrough& passthrough() { return loop_->passthrough(); }

  int send(Info call) {
    Bytes rest;
    if (call.Length() > 2) {
      const auto buffer = call[2].As<Napi::Uint8Array>();
      rest = {reinterpret_cast<const char*>(buffer.Data()), std::min<size_t>(buffer.ByteLength(), INT32_MAX)};
    }
    const size_t given = rest.size();
    const size_t staged = std::min<size_t>(toInt(call[1]), memory_->output.size());
    const int result = closed() ? -EPIPE : passthrough().send(toInt(call[0]), {memory_->output.data(), staged}, rest);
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
    enter(static_cast<int>(slot));
  }

  void turn() override {
    loop_->poll(0);
    loop_->work();
  }

  Micros nextTurn() override {
    if (!loop_->finished()) return loop_->nextDeadline();
    close();
    return kNever;
  }

  void onClose() override { loop_.reset(); }

  const std::shared_ptr<RunMemory> memory_ = std::make_shared<RunMemory>();
  const CounterTable table_;
  Counter& beat_;
  std::optional<run::DirectLoop> loop_;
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
    Connection* connection = self.closed() ? nullptr : self.passthrough().find(toInt(call[0]));
    return connection && connection->open() ? body(self, *connection, call) : Napi::Value();
  });
}

void defineConnectionMethods(Napi::Object object, const std::shared_ptr<RunPort>& port) {
  defineMethod(object, "send", port,
               [](RunPort& self, Info call) { return Napi::Number::New(call.Env(), self.send(call)); });
  defineWhileOpen(object, "setReading", port,
                  [](RunPort& self, Info call) { self.passthrough().setReading(toInt(call[0]), toBool(call[1])); });
  defineOnConnection(object, "end", port, [](RunPort& self, Connection& connection, Info) {
    self.passthrough().end(connection);
    return Napi::Value();
  });
  defineOnConnection(object, "drop", port, [](RunPort& self, Connection& connection, Info call) {
    self.passthrough().drop(connection, toBool(call[1]));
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
    return Napi::Number::New(call.Env(), self.passthrough().release(connection).release());
  });
}

Napi::Value openRunPort(Info info) {
  const auto port = std::make_shared<RunPort>(info[0].As<Napi::Function>(), info[1]);
  try {
    port->start(info[1]);
  } catch (...) {
    port->close();
    throw;
  }
  Napi::Object object = Napi::Object::New(info.Env());
  object.Set("memory", port->memory());
  defineWhileOpen(object, "keepAlive", port, [](RunPort& self, Info call) { self.keepAlive(toBool(call[0])); });
  defineWhileOpen(object, "stopListening", port, [](RunPort& self, Info) { self.loop().stopListening(); });
  defineWhileOpen(object, "setAccepting", port,
                  [](RunPort& self, Info call) { self.loop().setAccepting(toBool(call[0])); });
  defineWhileOpen(object, "stopReading", port, [](RunPort& self, Info) { self.passthrough().stopReading(); });
  defineWhileOpen(object, "take", port,
                  [](RunPort& self, Info call) { self.loop().take(sys::Fd::duplicate(toInt(call[0]))); });
  defineWhileOpen(object, "present", port,
                  [](RunPort& self, Info call) { self.loop().present(unwrapTlsContext(call[0])); });
  defineConnectionMethods(object, port);
  return object;
}

// For the stall watch, whether or not a server is open.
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

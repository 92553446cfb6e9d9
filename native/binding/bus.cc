// A worker's access to its server's bus. lib/bridge/bus.ts describes it.
#include "binding/io_support.h"
#include "binding/loop_arguments.h"
#include "binding/poller_watch.h"
#include "sys/sockets.h"

namespace pentaloop::binding {
namespace {

class BusPort final : public UvHandles {
 public:
  BusPort(const BusDescriptors& descriptors, Napi::Function onRing)
      : UvHandles(onRing, "pentaloop.subscribe"), bus(descriptors) {}

  void start() {
    startOrClose([this] {
      watch_.start(*this, poller_, [this] {
        sys::Event event{};
        if (poller_.wait({&event, 1}, 0) > 0) enter();
      });
    });
    watch_.keepAlive(false);
  }

  void listen(bool on) {
    if (!on) return bus.ignore(poller_);
    sys::require(bus.listen(poller_, 0), "poll");
  }

  Bus bus;
  std::optional<Bus::Message> message;  // the last that was read

 private:
  sys::Poller poller_;
  PollerWatch watch_;
};

Napi::Value toText(Info info, Bytes bytes) { return Napi::String::New(info.Env(), bytes.data(), bytes.size()); }

Napi::Value publish(BusPort& self, Info info) {
  const BytesOf data(info[1]);
  return numberFor(info, self.bus.publish({toString(info[0]), data.view, data.isText}));
}

Napi::Value read(BusPort& self, Info info) {
  self.message = self.bus.read(toInt64(info[0]));
  return self.message ? toText(info, self.message->topic) : info.Env().Undefined();
}

Napi::Value data(BusPort& self, Info info) {
  if (!self.message) return info.Env().Undefined();
  const Bytes bytes = self.message->data;
  return self.message->text ? toText(info, bytes) : Napi::Buffer<char>::Copy(info.Env(), bytes.data(), bytes.size());
}

Napi::Value open(Info info) {
  const auto port = std::make_shared<BusPort>(toBusDescriptors(info[0]), info[1].As<Napi::Function>());
  port->start();
  const Napi::Object object = Napi::Object::New(info.Env());
  defineMethod(object, "publish", port, publish);
  defineMethod(object, "read", port, read);
  defineMethod(object, "data", port, data);
  defineMethod(object, "end", port, [](BusPort& self, Info call) { return numberFor(call, self.bus.end()); });
  defineMethod(object, "listen", port, [](BusPort& self, Info call) { self.listen(toBool(call[0])); });
  defineMethod(object, "sleep", port, [](BusPort& self, Info call) {
    return Napi::Boolean::New(call.Env(), self.bus.sleep(toInt64(call[0])));
  });
  defineMethod(object, "close", port, [](BusPort& self, Info) { self.close(); });
  return object;
}

Napi::Value create(Info info) {
  sys::Fd memory = sys::createSharedMemory(Bus::kMemoryBytes);
  auto [bell, rope] = sys::socketPair();
  Napi::Object descriptors = Napi::Object::New(info.Env());
  descriptors.Set("busMemory", memory.release());
  descriptors.Set("busBell", bell.release());
  descriptors.Set("busRope", rope.release());
  return descriptors;
}

}  // namespace

void exportBus(Napi::Object exports) {
  exports.Set("maxMessageBytes", static_cast<double>(Bus::kMaxMessageBytes));
  define(exports, "create", create);
  define(exports, "open", open);
}

}  // namespace pentaloop::binding

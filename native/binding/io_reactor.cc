// A thread's outgoing connections, on one poller. JavaScript is entered once for each batch of events.
#include <vector>

#include "binding/io_support.h"
#include "binding/poller_watch.h"
#include "binding/tls.h"
#include "io/outbound.h"

namespace pentaloop::binding {
namespace {

class Reactor final : public UvHandles {
 public:
  // JavaScript sees this.
  struct Exchange {
    int32_t readySlots[sys::Poller::kMaxEvents];
    char received[64 << 10];
  };

  explicit Reactor(Napi::Function onReady) : UvHandles(onReady, "pentaloop.connect") {}

  void start() {
    startOrClose([this] { watch.start(*this, poller_, [this] { dispatch(); }); });
    watch.keepAlive(false);
  }

  int open(const sys::Address& address) {
    if (free_.empty()) {
      free_.push_back(slots_.size());
      slots_.emplace_back();
    }
    const int slot = free_.back();
    slots_[slot] = std::make_unique<io::Outbound>(address, poller_, slot);
    free_.pop_back();
    return slot;
  }

  io::Outbound& at(Napi::Value slot) const {
    const size_t index = toInt(slot);
    if (index >= slots_.size() || !slots_[index]) throw sys::SystemError(EBADF, "socket");
    return *slots_[index];
  }

  void release(Napi::Value slot) {
    at(slot);
    slots_[toInt(slot)].reset();
    free_.push_back(toInt(slot));
  }

  PollerWatch watch;
  const std::shared_ptr<Exchange> exchange = std::make_shared<Exchange>();

 private:
  // Every event is noted before JavaScript can close a socket, so a reused slot gets no stale one.
  void dispatch() {
    sys::Event events[sys::Poller::kMaxEvents];
    const int count = poller_.wait(events, 0);
    for (int i = 0; i < count; i++) {
      slots_[events[i].token]->onEvent(events[i].ready);
      exchange->readySlots[i] = events[i].token;
    }
    if (count > 0) enter(count);
  }

  void onClose() override { slots_.clear(); }

  sys::Poller poller_;
  std::vector<std::unique_ptr<io::Outbound>> slots_;
  std::vector<int> free_;
};

// Returns how many bytes are left over, since JavaScript does not know a string's size. Or -errno.
double writeSome(io::Outbound& connection, std::string_view bytes) {
  const ssize_t sent = connection.write(bytes);
  if (sent < 0 && sent != -EAGAIN) return sent;
  return bytes.size() - std::max<ssize_t>(sent, 0);
}

}  // namespace

Napi::Value createReactor(Info call) {
  const auto self = std::make_shared<Reactor>(call[0].As<Napi::Function>());
  self->start();
  const auto& exchange = self->exchange;
  const Napi::Object object = Napi::Object::New(call.Env());
  object.Set("readySlots", expose(call.Env(), exchange->readySlots, sizeof exchange->readySlots, exchange));
  object.Set("received", expose(call.Env(), exchange->received, sizeof exchange->received, exchange));
  addMethod(object, "open", [self](Info info) { return numberFor(info, self->open(toAddress(info[0]))); });
  addMethod(object, "connectStatus", [self](Info info) { return numberFor(info, self->at(info[0]).connectStatus()); });
  addMethod(object, "startTls", [self](Info info) {
    try {
      self->at(info[0]).startTls(unwrapTlsContext(info[1]), toString(info[2]));
    } catch (const tls::Error& error) {
      throw tlsError(info.Env(), error);
    }
  });
  addMethod(object, "shake", [self](Info info) { return numberFor(info, self->at(info[0]).tls().shake()); });
  addMethod(object, "tlsOutcome",
            [self](Info info) { return tlsOutcomeOf(info.Env(), self->at(info[0]).tls().session()); });
  addMethod(object, "read",
            [self](Info info) { return numberFor(info, self->at(info[0]).read(self->exchange->received)); });
  addMethod(object, "write",
            [self](Info info) { return numberFor(info, writeSome(self->at(info[0]), BytesOf(info[1]).view)); });
  addMethod(object, "endWriting", [self](Info info) { self->at(info[0]).endWriting(); });
  addMethod(object, "isQuiet",
            [self](Info info) { return Napi::Boolean::New(info.Env(), self->at(info[0]).isQuiet()); });
  addMethod(object, "close", [self](Info info) { self->release(info[0]); });
  addMethod(object, "keepAlive", [self](Info info) { self->watch.keepAlive(toBool(info[0])); });
  return object;
}

}  // namespace pentaloop::binding

// Both sides of the ledger of a supervised process's connections. lib/bridge/ledger.ts describes them.
#include "run/ledger.h"

#include <cstring>

#include "binding/loop_arguments.h"
#include "binding/uv_handles.h"

namespace pentaloop::binding {
namespace {

class KeeperHost final : public UvHandles {
 public:
  explicit KeeperHost(Napi::Function onNews) : UvHandles(onNews, "pentaloop") {}

  void start(sys::Fd socket) { keeper_.emplace(std::move(socket), openWake()); }

  Napi::Value takeNews() {
    run::Keeper::News news = keeper_ ? keeper_->takeNews() : run::Keeper::News{};
    Napi::Array left = Napi::Array::New(env());
    for (auto& [fd, standing] : news.left) {
      Napi::Object one = Napi::Object::New(env());
      one.Set("fd", fd.release());
      one.Set("standing", static_cast<int>(standing));
      left.Set(left.Length(), one);
    }
    Napi::Object object = Napi::Object::New(env());
    object.Set("left", left);
    object.Set("ended", news.ended);
    object.Set("timedOut", news.timedOut);
    if (news.ended) close();
    return object;
  }

 private:
  void onClose() override { keeper_.reset(); }

  std::optional<run::Keeper> keeper_;
};

Napi::Value startKeeper(Info info) {
  const auto keeper = std::make_shared<KeeperHost>(info[1].As<Napi::Function>());
  keeper->start(sys::Fd(toInt(info[0])));
  Napi::Object object = Napi::Object::New(info.Env());
  defineMethod(object, "takeNews", keeper, [](KeeperHost& self, Info) { return self.takeNews(); });
  return object;
}

Napi::Value openLedger(Info info) {
  run::Ledger::open(toInt(info[0]));
  return {};
}

Napi::Value markTimedOut(Info) {
  if (run::Ledger* ledger = run::Ledger::get()) ledger->markTimedOut();
  return {};
}

Napi::Value cameFrom(Info info) {
  const sys::Address local = sys::Address::localOf(toInt(info[0]));
  const sys::Address bound = sys::Address::localOf(toInt(info[1]));
  const bool isSame = local.length == bound.length && std::memcmp(local.raw(), bound.raw(), local.length) == 0;
  const sys::Peer host = bound.peer();
  const bool takesAny = host.version != 0 && host.addressBytes().find_first_not_of('\0') == Bytes::npos;
  const bool isCovered = takesAny && local.family() == bound.family() && local.port() == bound.port();
  return Napi::Boolean::New(info.Env(), isSame || isCovered);
}

}  // namespace

void exportLedger(Napi::Object exports) {
  define(exports, "open", openLedger);
  define(exports, "markTimedOut", markTimedOut);
  define(exports, "keep", startKeeper);
  define(exports, "cameFrom", cameFrom);
}

}  // namespace pentaloop::binding

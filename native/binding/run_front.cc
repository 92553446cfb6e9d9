// The fronts of a program that runs in several copies. lib/bridge/run.ts has the other side.
#include "binding/loop_arguments.h"
#include "binding/tls.h"
#include "run/front_thread.h"

namespace pentaloop::binding {

namespace {

using OpenFront = std::optional<run::FrontThread>;

run::Steering::Plan toSteeringPlan(Napi::Value value) {
  run::Steering::Plan plan;
  plan.copies = toInt(field(value, "spread"));
  plan.byRequest = toBool(field(value, "byRequest"));
  plan.sticky = toStickyKey(field(value, "sticky"));
  return plan;
}

template <typename Body>
void defineBetweenTurns(Napi::Object object, const char* name, const std::shared_ptr<OpenFront>& open, Body body) {
  defineMethod(object, name, open, [body](OpenFront& thread, Info call) {
    if (thread) thread->between([&](run::SocketLoop& loop, run::Front& front) { body(loop, front, call); });
  });
}

Napi::Value openFront(const std::shared_ptr<run::Steering>& steering, Info info) {
  const Napi::Value tls = field(info[0], "tls");
  const auto toPath = [](Napi::Value path) { return sys::Address::ofPath(toString(path)); };
  const auto open = std::make_shared<OpenFront>(
      std::in_place, run::FrontThread::Config{
                         .listener = toInt(field(info[0], "listener")),
                         .credentials = tls.IsUndefined() ? nullptr : unwrapTlsContext(tls),
                         .handshakeTimeout = toInt64(field(info[0], "handshakeMs")) * kMillisecond,
                         .headTimeout = toInt64(field(info[0], "headMs")) * kMillisecond,
                         .steering = steering,
                         .copies = toVector(field(info[0], "copies"), toPath),
                         .headBytes = static_cast<size_t>(toInt64(field(info[0], "headBytes"))),
                     });
  Napi::Object object = Napi::Object::New(info.Env());
  defineBetweenTurns(object, "stopListening", open, [](run::SocketLoop& loop, run::Front& front, Info) {
    loop.stopListening();
    front.stop();
    front.closeClients(true);
  });
  defineBetweenTurns(object, "closeClients", open,
                     [](run::SocketLoop&, run::Front& front, Info call) { front.closeClients(toBool(call[0])); });
  defineBetweenTurns(object, "present", open,
                     [](run::SocketLoop& loop, run::Front&, Info call) { loop.present(unwrapTlsContext(call[0])); });
  defineMethod(object, "setTimeouts", open, [](OpenFront& thread, Info call) {
    if (!thread) return;
    thread->timeouts().head = toInt64(call[0]) * kMillisecond;
    thread->timeouts().keepAlive = toInt64(call[1]) * kMillisecond;
  });
  defineMethod(object, "hasConnections", open, [](OpenFront& thread, Info call) {
    return Napi::Boolean::New(call.Env(), thread && thread->hasConnections());
  });
  defineMethod(object, "close", open, [](OpenFront& thread, Info) { thread.reset(); });
  return object;
}

Napi::Value createSteering(Info info) {
  const auto steering = std::make_shared<run::Steering>(toSteeringPlan(info[0]));
  Napi::Object object = Napi::Object::New(info.Env());
  addMethod(object, "openFront", [steering](Info call) { return openFront(steering, call); });
  return object;
}

}  // namespace

void exportFront(Napi::Object exports) { define(exports, "createSteering", createSteering); }

}  // namespace pentaloop::binding

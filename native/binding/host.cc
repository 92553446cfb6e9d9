// What the supervisor needs of the machine: CPUs, listeners, shared memory and the standard streams.
#include <uv.h>

#include <csignal>
#include <utility>

#include "binding/io_support.h"
#include "binding/regexp_frames.h"
#include "codec/nghttp2.h"
#include "io/standard_stream.h"
#include "sys/cpu.h"
#include "sys/mapping.h"
#include "sys/platform.h"
#include "sys/sockets.h"
#include "sys/thread_times.h"

namespace pentaloop::binding {
namespace {

Napi::Value allowedCpus(Info info) {
  Napi::Array list = Napi::Array::New(info.Env());
  for (const int cpu : sys::allowedCpus()) list.Set(list.Length(), cpu);
  return list;
}

Napi::Value usableCpuCount(Info info) { return Napi::Number::New(info.Env(), sys::usableCpuCount()); }

Napi::Value pin(Info info) {
  sys::require(sys::pinThread(toInt(info[0])), "pin");
  return {};
}

Napi::Value threadTimes(Info info) {
  const auto times = sys::threadTimes(toInt(info[0]));
  if (!times) return {};
  Napi::Object object = Napi::Object::New(info.Env());
  object.Set("ranMs", static_cast<double>(times->ran) / kMillisecond);
  object.Set("waitedMs", static_cast<double>(times->waited) / kMillisecond);
  return object;
}

Napi::Value isRunnable(Info info) { return Napi::Boolean::New(info.Env(), sys::isRunnable(toInt(info[0]))); }

// libuv lets any thread ask this.
Napi::Value mainThreadIdleMs(Info info) {
  return Napi::Number::New(info.Env(), static_cast<double>(uv_metrics_idle_time(uv_default_loop())) / 1e6);
}

// libuv has no call that undoes this, so the flag that it has set is taken back.
Napi::Value sleepThroughSampling(Info info) {
  thread_local unsigned long added = 0;
  uv_loop_t* loop = nullptr;
  napi_get_uv_event_loop(info.Env(), &loop);
  const unsigned long before = loop->flags &= ~std::exchange(added, 0);
  if (toBool(info[0])) sys::require(uv_loop_configure(loop, UV_LOOP_BLOCK_SIGNAL, SIGPROF), "uv_loop_configure");
  added = loop->flags & ~before;
  return {};
}

Napi::Value reservePort(Info info) { return numberFor(info, sys::reservePort(toAddress(info[0])).release()); }

Napi::Value portOf(Info info) { return numberFor(info, sys::Address::localOf(toInt(info[0])).port()); }

Napi::Value writeOutput(Info info) {
  io::StandardStream& stream = io::StandardStream::of(toInt(info[0]));
  stream.write(BytesOf(info[1]).view);
  return Napi::Boolean::New(info.Env(), !stream.isBehind());
}

// Node-API has no call for this. V8 begins to mark once external memory has grown by 64 MiB.
Napi::Value beginCollection(Info info) {
  constexpr int64_t kPressureBytes = 128 << 20;
  Napi::MemoryManagement::AdjustExternalMemory(info.Env(), kPressureBytes);
  Napi::MemoryManagement::AdjustExternalMemory(info.Env(), -kPressureBytes);
  return {};
}

Napi::Value hasInterruptedRegExp(Info info) { return Napi::Boolean::New(info.Env(), isCalledFromRegExp()); }

Napi::Value trimHeap(Info) {
  sys::trimHeap();
  return {};
}

Napi::Value heldOutputBytes(Info info) {
  return numberFor(info, static_cast<double>(io::StandardStream::of(toInt(info[0])).heldBytes()));
}

Napi::Value openListeners(Info info) {
  sys::Fd fd = sys::listenOn(toAddress(info[0]), toSocketOptions(info[1]), toInt(info[2]), toBool(info[3]));
  return Napi::Number::New(info.Env(), fd.release());
}

Napi::Value closeDescriptor(Info info) {
  const sys::Fd fd(toInt(info[0]));
  return {};
}

Napi::Value createSharedMemory(Info info) {
  return Napi::Number::New(info.Env(), sys::createSharedMemory(toInt64(info[0])).release());
}

Napi::Value mapSharedMemory(Info info) {
  const auto mapping = std::make_shared<sys::Mapping>(sys::Mapping::ofShared(toInt(info[0])));
  return expose(info.Env(), mapping->data(), mapping->size(), mapping);
}

}  // namespace

void exportHost(Napi::Object exports) {
  define(exports, "http2Problem",
         [](Info info) -> Napi::Value { return Napi::String::New(info.Env(), h2::load(toString(info[0]))); });
  exports.Set("poller", sys::kPollerName);
  exports.Set("balancesListeners", sys::kBalancesListeners);
  exports.Set("canPin", sys::kCanPin);
  define(exports, "allowedCpus", allowedCpus);
  define(exports, "usableCpuCount", usableCpuCount);
  define(exports, "pin", pin);
  define(exports, "reservePort", reservePort);
  define(exports, "portOf", portOf);
  define(exports, "beginCollection", beginCollection);
  define(exports, "hasInterruptedRegExp", hasInterruptedRegExp);
  define(exports, "trimHeap", trimHeap);
  define(exports, "writeOutput", writeOutput);
  define(exports, "heldOutputBytes", heldOutputBytes);
  define(exports, "threadTimes", threadTimes);
  define(exports, "isRunnable", isRunnable);
  define(exports, "mainThreadIdleMs", mainThreadIdleMs);
  define(exports, "sleepThroughSampling", sleepThroughSampling);
  define(exports, "listen", openListeners);
  define(exports, "close", closeDescriptor);
  define(exports, "createSharedMemory", createSharedMemory);
  define(exports, "mapSharedMemory", mapSharedMemory);
}

}  // namespace pentaloop::binding

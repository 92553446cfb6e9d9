// Finds V8's code for a regular expression among the callers. See lib/monitoring/regexps.ts for why.
#include "binding/regexp_frames.h"

#include <dlfcn.h>

#include "sys/cpu.h"

namespace pentaloop::binding {
namespace {

// An interrupt is some fifty frames from the probe.
constexpr int kMostFrames = 128;
// V8 numbers its types of frame anew in each version, and has had about thirty.
constexpr uintptr_t kMostTypes = 64;

// What a frame pointer points at. Node is built with them, and so is this addon.
struct Frame {
  const Frame* caller;
  const void* returnsTo;
};

bool isGenerated(const void* code) {
  Dl_info library;
  return dladdr(code, &library) == 0;
}

// Below the frame pointer, V8 keeps twice the type of a frame that is not JavaScript's. In the exit frames, through
// which all other generated code calls C++ that may run JavaScript, the stack pointer comes next (frame-constants.h).
__attribute__((no_sanitize("address"))) bool isTypedAndNoExit(const Frame* frame, const Frame* callee) {
  const auto* slots = reinterpret_cast<const uintptr_t*>(frame);
  const bool isTyped = slots[-1] != 0 && slots[-1] % 2 == 0 && slots[-1] / 2 <= kMostTypes;
  const bool isExit = slots[-2] > reinterpret_cast<uintptr_t>(callee) && slots[-2] < reinterpret_cast<uintptr_t>(frame);
  return isTyped && !isExit;
}

}  // namespace

__attribute__((no_sanitize("address"), noinline)) bool isCalledFromRegExp() {
  thread_local const uintptr_t end = sys::stackEnd();
  const auto* callee = static_cast<const Frame*>(__builtin_frame_address(0));
  const void* calleeCode = nullptr;
  for (int count = 0; count < kMostFrames; count++) {
    const Frame* frame = callee->caller;
    const auto at = reinterpret_cast<uintptr_t>(frame);
    if (frame <= callee || at >= end || end - at < sizeof(Frame) || at % alignof(Frame) != 0) return false;
    const void* code = callee->returnsTo;
    if (calleeCode && isTypedAndNoExit(frame, callee) && isGenerated(code) && !isGenerated(calleeCode)) return true;
    callee = frame;
    calleeCode = code;
  }
  return false;
}

}  // namespace pentaloop::binding

#pragma once

namespace pentaloop::binding {

// Whether this runs in an interrupt that a compiled regular expression has taken. One in WebAssembly may pass for that.
bool isCalledFromRegExp();

}  // namespace pentaloop::binding

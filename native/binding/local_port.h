#pragma once

#include "binding/support.h"

namespace pentaloop::binding {

Napi::Value openLocalPort(Info info);

// Any thread may call these. They answer the clients of one of this process's ports, or of all, and close its sockets.
Napi::Value abandonLocalPort(Info info);
void abandonLocalPorts();

}  // namespace pentaloop::binding

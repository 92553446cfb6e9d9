#pragma once

#include "net/connections.h"

namespace pentaloop {

// Has a connection until its PROXY header has come, and then opens it under `next`, which gets the bytes left over.
// It keeps no state in the connection, and makes no jobs.
class Proxy final : public Protocol {
 public:
  Proxy(Context& context, Connections& connections, Protocol& next)
      : context_(context), connections_(connections), next_(next) {}

  void onOpen(Connection&) override {}
  void onRefused(Connection& connection) override;
  bool wantsInput(const Connection& connection) const override { return connection.open(); }
  void onInput(Connection& connection, Bytes& input) override;
  void onInputEnd(Connection& connection) override { connections_.drop(connection, 0); }
  Awaited awaits(const Connection&) const override { return Awaited::kProxyHeader; }
  Micros deadline(const Connection& connection) const override;
  void onTimeout(Connection& connection) override;

 private:
  Context& context_;
  Connections& connections_;
  Protocol& next_;
};

}  // namespace pentaloop

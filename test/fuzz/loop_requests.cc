// Through a whole loop, a worker gets the same requests and bodies however a client's bytes are cut.
#include "fuzz.h"
#include "seam/rig.h"

using namespace stand_in;

namespace {

// Heads with their bodies. How much of a faulty body is delivered before the fault does depend on the cuts.
std::vector<std::string> requestsIn(const std::vector<Bytes>& pieces) {
  Rig rig;
  WorkerEnd worker;
  rig.attach(worker);
  Client client = rig.connect();
  std::vector<std::string> requests;
  std::string body;
  const auto serve = [&] {
    for (bool busy = true; std::exchange(busy, false);) {
      REQUIRE(rig.runDry());
      client.receive();
      while (const auto delivery = worker.next()) {
        const Record& record = delivery->record;
        busy = true;
        if (record.kind() == Kind::kAbort) continue;
        if (record.kind() == Kind::kRequest) requests.emplace_back(delivery->message());
        if (record.kind() == Kind::kData) body += delivery->payload;
        if (record.kind() == Kind::kData && record.has(kLast)) {
          requests.back() += record.as<fields::Data>().fault == Fault::kNone ? body : "fault";
          body.clear();
        }
        REQUIRE(worker.trySend(record.has(kLast) ? replyTo(record.id) : Record::of(Kind::kWant, record.id)));
      }
    }
  };
  for (const Bytes piece : pieces) {
    client.send(piece);
    serve();
  }
  client.finishSending();
  serve();
  REQUIRE(client.closed && rig.loop->dispatcher().idle());
  return requests;
}

}  // namespace

FUZZ(choices) {
  const std::string stream = fuzz::streamOf(choices, 5000);
  REQUIRE(requestsIn({stream}) == requestsIn(fuzz::piecesOf(stream)));
}

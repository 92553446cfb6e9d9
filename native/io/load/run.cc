#include "io/load/run.h"

#include <algorithm>

#include "sys/cpu.h"

namespace pentaloop::load {
namespace {

bool isSound(const Plan& plan) {
  using Kind = ReplyFormat::Kind;
  const ReplyFormat& format = plan.format;
  const auto isRequest = [&](uint32_t index) { return index < plan.requests.size() && !plan.requests[index].empty(); };
  if (format.kind == Kind::kDelimited && format.delimiter.empty()) return false;
  if ((format.kind == Kind::kFixed || format.kind == Kind::kPrefixed) && format.sizeBytes == 0) return false;
  return !plan.order.empty() && std::all_of(plan.order.begin(), plan.order.end(), isRequest) && plan.threads > 0 &&
         plan.connections >= plan.threads && plan.pipeline > 0 && plan.rate >= 0 && plan.duration > 0;
}

}  // namespace

Run::Run(Plan plan) : plan_(std::move(plan)) {
  if (!isSound(plan_)) throw sys::SystemError(EINVAL, "load");
  for (uint32_t i = 0; i < plan_.threads; i++) clients_.push_back(std::make_unique<Client>(plan_, i));
  for (const auto& client : clients_) {
    threads_.push_back(std::async(std::launch::async, [this, &client] {
      sys::nameThread("pentaloop-load");
      client->run(cancelled_);
    }));
  }
}

Latencies Run::takeLatencies() {
  Latencies latencies(plan_.requests.size());
  for (const auto& client : clients_) client->takeLatencies(latencies);
  return latencies;
}

bool Run::done() const {
  return std::all_of(threads_.begin(), threads_.end(), [](const std::future<void>& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
}

Run::Result Run::finish() {
  for (auto& thread : std::exchange(threads_, {})) thread.get();
  Result result{.tallies = std::vector<Tally>(plan_.requests.size())};
  for (const auto& client : clients_) {
    result.busyShare = std::max(result.busyShare, client->busyShare());
    for (size_t i = 0; i < result.tallies.size(); i++) {
      const Tally& part = client->tallies()[i];
      result.tallies[i].servedInTime += part.servedInTime;
      result.tallies[i].resent += part.resent;
      for (const auto& [outcome, count] : part.outcomes) result.tallies[i].outcomes[outcome] += count;
    }
  }
  return result;
}

}  // namespace pentaloop::load

// The load generator. lib/bridge/load.ts has the types.
#include <algorithm>

#include "binding/loop_arguments.h"
#include "binding/support.h"
#include "io/load/run.h"

namespace pentaloop::binding {
namespace {

using RunHandle = std::unique_ptr<load::Run>;

double toDouble(Napi::Value value) { return value.As<Napi::Number>().DoubleValue(); }

load::ReplyFormat toFormat(Napi::Object object) {
  using Kind = load::ReplyFormat::Kind;
  load::ReplyFormat format;
  const std::string kind = toString(object.Get("kind"));
  if (kind == "head") {
    format.kind = Kind::kHttpHead;
  } else if (kind == "delimited") {
    format.kind = Kind::kDelimited;
    format.delimiter = toBytes(object.Get("delimiter"));
  } else if (kind == "prefixed" || kind == "fixed") {
    format.kind = kind == "fixed" ? Kind::kFixed : Kind::kPrefixed;
    format.sizeBytes = toInt(object.Get("sizeBytes"));
    format.littleEndian = object.Get("littleEndian").ToBoolean();
  } else if (kind == "read") {
    format.kind = Kind::kAnyRead;
  }
  if (const Napi::Value refusal = object.Get("refusal"); !refusal.IsUndefined()) format.refusal = toBytes(refusal);
  return format;
}

load::Plan toPlan(Napi::Object object) {
  load::Plan plan;
  plan.address = toAddress(object.Get("endpoint"));
  plan.requests = toVector(object.Get("requests"), toBytes);
  const auto order = object.Get("order").As<Napi::Uint32Array>();
  plan.order.assign(order.Data(), order.Data() + order.ElementLength());
  plan.format = toFormat(object.Get("format").As<Napi::Object>());
  plan.threads = std::max(0, toInt(object.Get("threads")));
  plan.connections = std::max(0, toInt(object.Get("connections")));
  plan.pipeline = std::max(0, toInt(object.Get("pipeline")));
  plan.poisson = toBool(object.Get("poisson"));
  plan.rate = toDouble(object.Get("rate"));
  plan.duration = toInt64(object.Get("durationMs")) * 1'000'000;
  plan.timeout = toInt64(object.Get("timeoutMs")) * 1'000'000;
  return plan;
}

RunHandle& handleOf(Info info) { return *info[0].As<Napi::External<RunHandle>>().Data(); }

load::Run& runOf(Info info) {
  if (!handleOf(info)) throw sys::SystemError(EBADF, "load");
  return *handleOf(info);
}

Napi::Value start(Info info) {
  const auto handle = std::make_shared<RunHandle>(std::make_unique<load::Run>(toPlan(info[0].As<Napi::Object>())));
  return Napi::External<RunHandle>::New(info.Env(), handle.get(), [handle](Napi::Env, RunHandle*) {});
}

Napi::Value done(Info info) { return Napi::Boolean::New(info.Env(), runOf(info).done()); }

Napi::Value takeLatencies(Info info) {
  Napi::Array list = Napi::Array::New(info.Env());
  for (const std::vector<double>& latencies : runOf(info).takeLatencies()) {
    auto array = Napi::Float64Array::New(info.Env(), latencies.size());
    std::copy(latencies.begin(), latencies.end(), array.Data());
    list.Set(list.Length(), array);
  }
  return list;
}

Napi::Object fromTally(Napi::Env env, const load::Tally& tally) {
  Napi::Object outcomes = Napi::Object::New(env);
  for (const auto& [outcome, count] : tally.outcomes) {
    const std::string name = outcome <= load::kUnsent ? load::kFailureNames[outcome] : std::to_string(outcome);
    outcomes.Set(name, static_cast<double>(count));
  }
  Napi::Object object = Napi::Object::New(env);
  object.Set("outcomes", outcomes);
  object.Set("servedInTime", static_cast<double>(tally.servedInTime));
  object.Set("resent", static_cast<double>(tally.resent));
  return object;
}

Napi::Value finish(Info info) {
  const load::Run::Result result = runOf(info).finish();
  Napi::Array tallies = Napi::Array::New(info.Env());
  for (const load::Tally& tally : result.tallies) tallies.Set(tallies.Length(), fromTally(info.Env(), tally));
  Napi::Object object = Napi::Object::New(info.Env());
  object.Set("tallies", tallies);
  object.Set("busyShare", result.busyShare);
  return object;
}

Napi::Value release(Info info) {
  handleOf(info).reset();
  return {};
}

}  // namespace

void exportLoad(Napi::Object exports) {
  define(exports, "start", start);
  define(exports, "done", done);
  define(exports, "takeLatencies", takeLatencies);
  define(exports, "finish", finish);
  define(exports, "release", release);
}

}  // namespace pentaloop::binding

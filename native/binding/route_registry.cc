// The registry of routes, for those who report on it and for the workers that judge routes.
#include "core/route_registry.h"

#include "binding/loop_arguments.h"
#include "http/route_tally.h"
#include "sys/thread_times.h"

namespace pentaloop::binding {
namespace {

// From the memory of a server's counters.
Counters* blocksIn(Napi::Value memory) {
  auto buffer = memory.As<Napi::ArrayBuffer>();
  PENTALOOP_ASSERT(buffer.ByteLength() >= RouteRegistry::tableBytes());
  return static_cast<Counters*>(buffer.Data());
}

RouteRegistry& registryIn(Napi::Value memory) {
  return *reinterpret_cast<RouteRegistry*>(blocksIn(memory) + RouteRegistry::kBlocksBefore);
}

Napi::String routeName(Napi::Env env, const RouteRegistry& registry, uint32_t route) {
  const RouteRegistry::Name& name = registry.names.at(route);
  return Napi::String::New(env, name.text.data(), std::min<size_t>(name.size, name.text.size()));
}

Napi::Value nameOfRoute(Info info) { return routeName(info.Env(), registryIn(info[0]), toInt(info[1])); }

Napi::Value addWords(Info info) {
  SourceWords& source = registryIn(info[0]).source;
  for (const std::string& word : toVector(info[1], toString)) source.add(word);
  return {};
}

Napi::Value addPattern(Info info) {
  registryIn(info[0]).source.addPattern(toString(info[1]), toString(info[2]));
  return {};
}

Napi::Value declareRoute(Info info) {
  Shapes(registryIn(info[0])).declare(toString(info[1]), toString(info[2]), toString(info[3]));
  return {};
}

Napi::Value enterRoute(Info info) {
  return numberFor(info, registryIn(info[0]).enter(toString(info[1]), toString(info[2])));
}

Napi::Value nameOfPath(Info info) {
  const std::string target = toString(info[2]);
  std::string scratch;
  const Bytes path = http::canonicalPath(target, scratch).text;
  return Napi::String::New(info.Env(), Shapes(registryIn(info[0])).nameOf(toString(info[1]), path));
}

Napi::Value offsetsInRegistry(Info info) {
  RouteRegistry& registry = registryIn(info[0]);
  const auto offsetOf = [&](const void* part) {
    return static_cast<double>(static_cast<const char*>(part) - reinterpret_cast<const char*>(blocksIn(info[0])));
  };
  Napi::Object offsets = Napi::Object::New(info.Env());
  offsets.Set("verdicts", offsetOf(&registry.verdicts));
  offsets.Set("heldMs", offsetOf(&registry.rowOf(toInt(info[1])).heldMs));
  return offsets;
}

Napi::Object readRoute(Napi::Env env, const RouteRegistry& registry, uint32_t route, uint32_t rows) {
  constexpr size_t kCells = sizeof(RouteRegistry::Figures) / sizeof(Counter);
  auto sums = Napi::Float64Array::New(env, 1 + kCells);
  for (uint32_t row = 0; row < rows; row++) {
    sums[0] += registry.rows[row].heldMs[route].get();
    const auto* cells = reinterpret_cast<const Counter*>(&registry.rows[row].figures[route]);
    for (size_t cell = 0; cell < kCells; cell++) sums[1 + cell] += cells[cell].get();
  }
  Napi::Object object = Napi::Object::New(env);
  object.Set("name", routeName(env, registry, route));
  object.Set("sums", sums);
  const Placing placing = registry.placing;
  const Place place = registry.verdicts[route].place;
  const bool pooled = place == Place::kPool || (place == Place::kOnTrial && placing == Placing::kLearning);
  if (placing != Placing::kNothing) object.Set("place", pooled ? "pool" : "loop");
  return object;
}

Napi::Value readRegistry(Info info) {
  const RouteRegistry& registry = registryIn(info[0]);
  const uint32_t rows = std::min(RouteRegistry::kRows, static_cast<uint32_t>(blocksIn(info[0])->blocks.get()));
  Napi::Array all = Napi::Array::New(info.Env());
  for (uint32_t route = 0; route < RouteRegistry::kRoutes && route <= registry.routeCount; route++) {
    if (route != RouteRegistry::kOther && registry.names[route].size == 0) continue;
    all.Set(all.Length(), readRoute(info.Env(), registry, route, rows));
  }
  return all;
}

// For a thread whose requests pass through no loop of ours.
Napi::Value openTally(Info info) {
  struct Open {
    Open(CounterTable counters, uint32_t block, const std::vector<Pin>& pins)
        : table(std::move(counters)), tally(RouteRegistry::of(table), block, pins) {}

    uint32_t identify(Info call) {
      const std::string target = toString(call[1]);
      tally.onJob(nullptr);
      // Node takes targets that the loop's parser would refuse.
      if (!target.starts_with('/')) return RouteRegistry::kOther;
      return tally.identify(toString(call[0]), http::canonicalPath(target, scratch), http::RouteTable::kNone);
    }

    CounterTable table;
    RouteTally tally;
    std::string scratch;
  };
  const auto open = std::make_shared<Open>(toCounters(info[0]), toInt(info[1]), toVector(info[2], toPin));
  if (toBool(info[3])) RouteRegistry::of(open->table).placing = Placing::kLearning;
  // No supervisor lends this block, and readers sum only the rows of those that have been in use.
  Counter& blocks = open->table.server().blocks;
  for (double seen = blocks.get(); seen <= toInt(info[1]) && !blocks.replace(seen, toInt(info[1]) + 1);) {
    seen = blocks.get();
  }
  Napi::Object object = Napi::Object::New(info.Env());
  defineMethod(object, "identify", open, [](Open& self, Info call) { return numberFor(call, self.identify(call)); });
  defineMethod(object, "count", open, [](Open& self, Info call) {
    self.identify(call);
    self.tally.onReply(nullptr, toInt(call[2]), toInt64(call[3]));
  });
  return object;
}

Napi::Value readOwnTimes(Info info) {
  const sys::OwnTimes times = sys::ownTimes();
  Napi::Object object = Napi::Object::New(info.Env());
  object.Set("ranMs", static_cast<double>(times.ran) / kMillisecond);
  object.Set("waitedMs", static_cast<double>(times.waited) / kMillisecond);
  if (times.sleeps) object.Set("sleeps", static_cast<double>(*times.sleeps));
  return object;
}

}  // namespace

void exportRouteRegistry(Napi::Object exports) {
  exports.Set("tableBytes", static_cast<double>(RouteRegistry::tableBytes()));
  exports.Set("routeBits", RouteRegistry::kRouteBits);
  define(exports, "nameOf", nameOfRoute);
  define(exports, "addWords", addWords);
  define(exports, "addPattern", addPattern);
  define(exports, "declare", declareRoute);
  define(exports, "enter", enterRoute);
  define(exports, "nameOfPath", nameOfPath);
  define(exports, "offsets", offsetsInRegistry);
  define(exports, "read", readRegistry);
  define(exports, "openTally", openTally);
  define(exports, "ownTimes", readOwnTimes);
}

}  // namespace pentaloop::binding

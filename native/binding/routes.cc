// The loop's table of routes and its reading of conditions, for a worker that has to match a request itself.
#include "codec/routes.h"

#include "binding/loop_arguments.h"
#include "codec/conditions.h"

namespace pentaloop::binding {
namespace {

Napi::Value createRouteTable(Info info) {
  const auto table = std::make_shared<http::RouteTable>();
  const Napi::Object object = Napi::Object::New(info.Env());
  addMethod(object, "add",
            [table](Info call) { return numberFor(call, table->add(toString(call[0]), toString(call[1]))); });
  addMethod(object, "find", [table](Info call) {
    const std::string target = toString(call[1]);
    std::string scratch;
    return numberFor(call, table->find(toString(call[0]), http::canonicalPath(target, scratch)));
  });
  addMethod(object, "tableVersion",
            [table](Info call) { return numberFor(call, static_cast<int32_t>(table->tableVersion())); });
  return object;
}

Napi::Value canonicalPath(Info info) {
  const std::string target = toString(info[0]);
  std::string scratch;
  return Napi::String::New(info.Env(), std::string(http::canonicalPath(target, scratch).text));
}

// Takes a request's header lines, the tag, the date, the size, and whether ranges count.
Napi::Value selectPart(Info info) {
  const auto [status, start, length] =
      http::select(toString(info[0]), {toString(info[1]), toString(info[2])}, toInt64(info[3]), toBool(info[4]));
  Napi::Object part = Napi::Object::New(info.Env());
  part.Set("status", status);
  part.Set("start", static_cast<double>(start));
  part.Set("length", static_cast<double>(length));
  return part;
}

}  // namespace

void exportRoutes(Napi::Object exports) {
  define(exports, "createRouteTable", createRouteTable);
  define(exports, "canonicalPath", canonicalPath);
  define(exports, "selectPart", selectPart);
}

}  // namespace pentaloop::binding

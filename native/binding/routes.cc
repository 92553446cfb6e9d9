// The loop's table of routes its heads for files and its choice of encodings, for a worker that has to do without the
// loop.
#include "codec/routes.h"

#include "binding/loop_arguments.h"
#include "codec/encodings.h"
#include "http/files/file_request.h"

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

std::string toLatin1(Napi::Value value) {
  const std::u16string text = value.As<Napi::String>().Utf16Value();
  return {text.begin(), text.end()};
}

// Takes a descriptor or -errno, and the members of a FileRequest that describe no place.
Napi::Value describeOpenFile(Info info) {
  const int fd = toInt(info[0]);
  struct stat status {};
  if (fd < 0) return numberFor(info, statusOfFileError(-fd));
  if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) return numberFor(info, 404);
  const sys::FileVersion version(status);
  const FileTags tags(version.sizeBytes, version.modifiedAt);
  const std::array texts{toLatin1(info[2]), toLatin1(info[3]), toLatin1(info[4])};
  FileRequest request;
  request.status = toInt(info[1]);
  request.headers = texts[0];
  request.type = texts[1];
  request.conditions = texts[2];
  request.isGet = toBool(info[5]);
  Answer answer;
  answer.part = selectPart(request, tags, version.sizeBytes);
  describeFile(request, tags, version.sizeBytes, {}, answer);
  Napi::Object head = Napi::Object::New(info.Env());
  head.Set("status", answer.part.status);
  head.Set("start", static_cast<double>(answer.part.start));
  head.Set("length", static_cast<double>(answer.part.length));
  head.Set("headers", Napi::Buffer<char>::Copy(info.Env(), answer.headers.data(), answer.headers.size()));
  return head;
}

Napi::Value rankEncodings(Info info) {
  std::vector<http::Encoding> ranked;
  http::rankEncodings(toString(info[0]), toVector(info[1], toEncoding), ranked);
  Napi::Array names = Napi::Array::New(info.Env());
  for (const auto each : ranked)
    names.Set(names.Length(), std::string(http::kEncodingNames[static_cast<size_t>(each)]));
  return names;
}

}  // namespace

void exportRoutes(Napi::Object exports) {
  define(exports, "createRouteTable", createRouteTable);
  define(exports, "canonicalPath", canonicalPath);
  define(exports, "rankEncodings", rankEncodings);
  define(exports, "describeOpenFile", describeOpenFile);
}

}  // namespace pentaloop::binding

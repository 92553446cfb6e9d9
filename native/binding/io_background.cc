// Commands and logs: the two kinds of work that get a thread.
#include "binding/io_support.h"
#include "binding/loop_arguments.h"
#include "io/command.h"

namespace pentaloop::binding {
namespace {

// Moved, because copying megabytes of output would hold the loop.
Napi::Value handOver(Napi::Env env, std::string& bytes) {
  const auto owner = std::make_shared<std::string>(std::move(bytes));
  return expose(env, owner->data(), owner->size(), owner);
}

Napi::Value describe(Napi::Env env, io::Command::Result& result) {
  const Napi::Object object = Napi::Object::New(env);
  if (result.failure) object.Set("failure", systemError(env, result.failure->number(), result.failure->what()).Value());
  object.Set("code", result.exit.code);
  object.Set("signal", result.exit.signal);
  object.Set("overflowed", result.overflowed);
  object.Set("output", handOver(env, result.output));
  object.Set("errors", handOver(env, result.errors));
  return object;
}

Napi::Value describe(Napi::Env env, const io::LogWriter::Progress& progress) {
  const Napi::Object object = Napi::Object::New(env);
  object.Set("accepted", progress.accepted);
  object.Set("settled", progress.settled);
  object.Set("dropped", progress.dropped);
  if (progress.error != 0) object.Set("failure", systemError(env, progress.error, "log").Value());
  return object;
}

}  // namespace

Napi::Value startCommand(Info call) {
  const auto settings = call[0].As<Napi::Object>();
  sys::Program program{
      .file = toString(settings.Get("file")),
      .searchPath = toString(settings.Get("searchPath")),
      .arguments = toVector(settings.Get("args"), toString),
      .environment = toVector(settings.Get("environment"), toString),
      .directory = toString(settings.Get("directory")),
  };
  auto command = std::make_shared<io::Command>(std::move(program), std::string(BytesOf(settings.Get("input")).view),
                                               toInt64(settings.Get("maxBytes")));
  const auto self = BackgroundWatch::start("pentaloop-run", std::move(command), call[1].As<Napi::Function>());
  const Napi::Object object = Napi::Object::New(call.Env());
  addMethod(object, "kill", [self](Info) { self->work<io::Command>().stop(); });
  addMethod(object, "result", [self](Info info) { return describe(info.Env(), self->work<io::Command>().result()); });
  return object;
}

io::LogOptions toLogOptions(Napi::Value value) {
  const auto settings = value.As<Napi::Object>();
  const std::string kind = toString(settings.Get("kind"));
  using To = io::LogDestination;
  To destination{.name = toString(settings.Get("name")), .port = toInt(settings.Get("port"))};
  destination.option = toString(settings.Get("option"));
  for (const auto& [name, meaning] :
       {std::pair{"tcp", To::kTcp}, {"udp", To::kUdp}, {"unix", To::kUnix}, {"file", To::kFile}}) {
    if (kind == name) destination.kind = meaning;
  }
  return {
      .destination = std::move(destination),
      .flushBytes = static_cast<size_t>(toInt64(settings.Get("flushBytes"))),
      .flushAfter = toInt64(settings.Get("flushMs")) * kMillisecond,
      .maxBytes = static_cast<size_t>(toInt64(settings.Get("maxBytes"))),
  };
}

Napi::Value startLog(Info call) {
  using Log = io::LogWriter;
  io::LogOptions options = toLogOptions(call[0]);
  options.reportsLoss = true;
  const auto self =
      BackgroundWatch::start("pentaloop-log", std::make_shared<Log>(options), call[1].As<Napi::Function>());
  self->unref();
  const Napi::Object object = Napi::Object::New(call.Env());
  addMethod(object, "write", [self](Info info) {
    return Napi::Boolean::New(info.Env(), self->work<Log>().write(BytesOf(info[0]).view));
  });
  addMethod(object, "flush", [self](Info) { self->work<Log>().flush(); });
  addMethod(object, "close", [self](Info info) { self->work<Log>().close(toInt64(info[0]) * kMillisecond); });
  addMethod(object, "progress", [self](Info info) { return describe(info.Env(), self->work<Log>().progress()); });
  addMethod(object, "keepAlive", [self](Info info) { toBool(info[0]) ? self->ref() : self->unref(); });
  return object;
}

}  // namespace pentaloop::binding

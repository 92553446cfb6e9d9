// The addon's entry. Each part fills one namespace of the exports, which one file in lib/bridge types.
#include <napi.h>

namespace pentaloop::binding {

void exportHost(Napi::Object exports);
void exportLayout(Napi::Object exports);
void exportRoutes(Napi::Object exports);
void exportRouteRegistry(Napi::Object exports);
void exportPorts(Napi::Object exports);
void exportThreads(Napi::Object exports);
void exportProcesses(Napi::Object exports);
void exportBus(Napi::Object exports);
void exportSys(Napi::Object exports);
void exportLoad(Napi::Object exports);
void exportIo(Napi::Object exports);
void exportTls(Napi::Object exports);
void exportRun(Napi::Object exports);
void exportJobQueue(Napi::Object exports);
void exportLedger(Napi::Object exports);
void exportControl(Napi::Object exports);
void exportService(Napi::Object exports);

namespace {

Napi::Object init(Napi::Env env, Napi::Object exports) {
  const auto part = [&](const char* name, void (*fill)(Napi::Object)) {
    const Napi::Object object = Napi::Object::New(env);
    fill(object);
    exports.Set(name, object);
  };
  part("host", exportHost);
  part("layout", exportLayout);
  part("routes", exportRoutes);
  part("routeRegistry", exportRouteRegistry);
  part("ports", exportPorts);
  part("threads", exportThreads);
  part("processes", exportProcesses);
  part("bus", exportBus);
  part("sys", exportSys);
  part("load", exportLoad);
  part("io", exportIo);
  part("tls", exportTls);
  part("run", exportRun);
  part("jobQueue", exportJobQueue);
  part("ledger", exportLedger);
  part("control", exportControl);
  part("service", exportService);
  return exports;
}

}  // namespace

NODE_API_MODULE(pentaloop, init)

}  // namespace pentaloop::binding

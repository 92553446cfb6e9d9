// Shared dictionaries, and the table through which the threads of a process find them by name.
#include <map>
#include <mutex>

#include "binding/io_support.h"
#include "memory/shared_dict.h"

namespace pentaloop::binding {
namespace {

using Dict = std::shared_ptr<SharedDict>;

struct Listing {
  Dict dict;
  bool served = false;  // it belongs to a server, where the others were made on first use
};

std::mutex tableMutex;
std::map<std::string, Listing> table;

Micros expiryOf(Napi::Value ttlMs) {
  const double ms = ttlMs.As<Napi::Number>().DoubleValue();
  return ms > 0 ? sys::now() + static_cast<Micros>(ms * kMillisecond) : kNever;
}

Napi::Value get(SharedDict& dict, Info info) {
  std::string storage;
  const auto value = dict.get(BytesOf(info[0]).view, storage);
  if (!value) return {};
  if (value->kind == DictValue::kText) return Napi::String::New(info.Env(), storage);
  if (value->kind == DictValue::kBytes) return Napi::Buffer<char>::Copy(info.Env(), storage.data(), storage.size());
  if (value->kind == DictValue::kNumber) return numberFor(info, value->number);
  return Napi::Boolean::New(info.Env(), value->number != 0);
}

Napi::Value store(SharedDict& dict, Info info) {
  const auto put = [&](const DictValue& value) {
    const auto method = toBool(info[3]) ? &SharedDict::set : &SharedDict::add;
    return numberFor(info, (dict.*method)(BytesOf(info[0]).view, value, expiryOf(info[2])));
  };
  const napi_valuetype type = info[1].Type();
  if (type == napi_number) return put({DictValue::kNumber, info[1].As<Napi::Number>().DoubleValue(), {}});
  if (type == napi_boolean) return put({DictValue::kBoolean, toBool(info[1]) ? 1.0 : 0.0, {}});
  const BytesOf bytes(info[1]);
  return put({bytes.isText ? DictValue::kText : DictValue::kBytes, 0, bytes.view});
}

// Returns the sum, or the outcome as a string if there is none.
Napi::Value increment(SharedDict& dict, Info info) {
  double amount = info[1].As<Napi::Number>().DoubleValue();
  const auto outcome = dict.increment(BytesOf(info[0]).view, amount, expiryOf(info[2]));
  if (outcome == SharedDict::kDone) return numberFor(info, amount);
  if (outcome == SharedDict::kFull) return Napi::String::New(info.Env(), "full");
  return Napi::String::New(info.Env(), outcome == SharedDict::kTooLarge ? "tooLarge" : "notANumber");
}

// What a script has stored under the name before its server started is carried over.
void list(const std::string& name, const Dict& dict) {
  const std::lock_guard lock(tableMutex);
  Listing& listing = table[name];
  if (listing.dict && !listing.served) listing.dict->copyTo(*dict);
  listing = {dict, true};
}

void unlist(const std::string& name, const Dict& dict) {
  const std::lock_guard lock(tableMutex);
  const auto found = table.find(name);
  if (found != table.end() && found->second.dict == dict) table.erase(found);
}

Napi::Value wrap(Napi::Env env, const Dict& dict) {
  const Napi::Object object = Napi::Object::New(env);
  addMethod(object, "get", [dict](Info info) { return get(*dict, info); });
  addMethod(object, "store", [dict](Info info) { return store(*dict, info); });
  addMethod(object, "increment", [dict](Info info) { return increment(*dict, info); });
  addMethod(object, "remove",
            [dict](Info info) { return Napi::Boolean::New(info.Env(), dict->remove(BytesOf(info[0]).view)); });
  addMethod(object, "recover", [dict](Info) { dict->recover(); });
  addMethod(object, "list", [dict](Info info) { list(toString(info[0]), dict); });
  addMethod(object, "fitsIn", [dict](Info info) {
    SharedDict trial(sys::createSharedMemory(toInt64(info[0])).get());
    return Napi::Boolean::New(info.Env(), dict->copyTo(trial));
  });
  addMethod(object, "declareCache", [dict](Info) { dict->declareCache(); });
  addMethod(object, "unlist", [dict](Info info) { unlist(toString(info[0]), dict); });
  return object;
}

}  // namespace

Napi::Value mapDict(Info info) { return wrap(info.Env(), std::make_shared<SharedDict>(toInt(info[0]))); }

Napi::Value findDict(Info info) {
  std::unique_lock lock(tableMutex);
  Dict& listed = table[toString(info[0])].dict;
  if (!listed) {
    listed = std::make_shared<SharedDict>(sys::createSharedMemory(toInt64(info[1])).get());
    if (toBool(info[2])) listed->declareCache();
  }
  const Dict dict = listed;
  lock.unlock();
  return wrap(info.Env(), dict);
}

}  // namespace pentaloop::binding

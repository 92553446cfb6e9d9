#include "binding/tls.h"

#include "binding/loop_arguments.h"

namespace pentaloop::binding {
namespace {

using TlsHandle = std::shared_ptr<const tls::Context>;

tls::Identity toIdentity(Napi::Value identity) {
  return {.option = toString(field(identity, "option")),
          .host = toString(field(identity, "host")),
          .key = toBytes(field(identity, "key")),
          .chain = toVector(field(identity, "chain"), toBytes)};
}

tls::Policy toPolicy(Napi::Value policy) {
  return {.minVersion = toInt(field(policy, "minVersion")),
          .maxVersion = toInt(field(policy, "maxVersion")),
          .ciphers = toString(field(policy, "ciphers")),
          .suites = toString(field(policy, "suites")),
          .groups = toString(field(policy, "groups")),
          .prefersOwnOrder = toBool(field(policy, "prefersOwnOrder"))};
}

tls::TicketKeys toTicketKeys(Napi::Value keys) {
  if (keys.IsUndefined()) return {};
  return {.secret = toBytes(field(keys, "secret")),
          .untilMs = toInt64(field(keys, "untilMs")),
          .periodMs = toInt64(field(keys, "periodMs"))};
}

Napi::Value createContext(Info info) {
  auto handle = std::make_unique<TlsHandle>(toTlsContext(info[0]));
  const auto finalize = [](Napi::Env, TlsHandle* owned) { std::default_delete<TlsHandle>()(owned); };
  return Napi::External<TlsHandle>::New(info.Env(), handle.release(), finalize);
}

}  // namespace

TlsHandle toTlsContext(Napi::Value settings) {
  try {
    return std::make_shared<tls::Context>(
        tls::Settings{.server = toBool(field(settings, "server")),
                      .identities = toVector(field(settings, "identities"), toIdentity),
                      .authorities = toVector(field(settings, "authorities"), toBytes),
                      .trustsOpenSslStore = toBool(field(settings, "trustsOpenSslStore")),
                      .asksPeer = toBool(field(settings, "asksPeer")),
                      .rejectsUnverified = toBool(field(settings, "rejectsUnverified")),
                      .policy = toPolicy(field(settings, "policy")),
                      .alpn = toBytes(field(settings, "alpn")),
                      .ticketKeys = toTicketKeys(field(settings, "ticketKeys"))});
  } catch (const tls::Error& error) {
    throw tlsError(settings.Env(), error);
  }
}

TlsHandle unwrapTlsContext(Napi::Value handle) { return *handle.As<Napi::External<TlsHandle>>().Data(); }

Napi::Value tlsOutcomeOf(Napi::Env env, const tls::Session& session) {
  const long verdict = session.verdict();
  const Napi::Object outcome = Napi::Object::New(env);
  outcome.Set("verdict", static_cast<double>(verdict));
  outcome.Set("reason",
              verdict == tls::X509_V_OK ? session.reason() : tls::openssl.X509_verify_cert_error_string(verdict));
  outcome.Set("protocol", std::string(session.protocol()));
  return outcome;
}

Napi::Error tlsError(Napi::Env env, const tls::Error& error) {
  Napi::Error thrown = Napi::Error::New(env, error.what());
  thrown.Set("code", error.code());
  return thrown;
}

void exportTls(Napi::Object exports) { define(exports, "createContext", createContext); }

}  // namespace pentaloop::binding

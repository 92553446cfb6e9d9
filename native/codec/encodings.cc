#include "codec/encodings.h"

#include <dlfcn.h>

#include "codec/http_fields.h"

namespace pentaloop::http {
namespace {

int weightIn(Bytes parameters) {
  takeFront(parameters, 1);
  parameters = trimmed(parameters);
  if (!equalsLower(takeFront(parameters, 2), "q=") || parameters.starts_with('1')) return 1000;
  takeFront(parameters, 2);
  std::string thousandths(parameters);
  thousandths.resize(3, '0');
  return std::max(0, static_cast<int>(parseDigits(thousandths, 1000)));
}

template <typename Function>
Function* exported(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

// These take the room in `out`, and return how much of it they have used, or 0. The levels are those that
// lib/http/compress/codecs.ts has for what is kept.

// zlib's one call writes its own wrapper, in whose place that of RFC 1952 goes.
size_t toGzip(Bytes plain, std::string& out) {
  constexpr Bytes kHeader("\x1f\x8b\x08\0\0\0\0\0\x02\x03", 10);
  constexpr size_t kStartsAt = kHeader.size() - 2;
  const auto deflate = exported<int(char*, unsigned long*, const char*, unsigned long, int)>("compress2");
  const auto checksum = exported<unsigned long(unsigned long, const char*, unsigned)>("crc32");
  unsigned long size = out.size() - kStartsAt - 4;
  if (!deflate || !checksum || deflate(&out[kStartsAt], &size, plain.data(), plain.size(), 9) != 0) return 0;
  const std::array trailer{static_cast<uint32_t>(checksum(0, plain.data(), plain.size())),
                           static_cast<uint32_t>(plain.size())};
  kHeader.copy(out.data(), kHeader.size());
  bytesOf(trailer).copy(&out[kStartsAt + size - 4], sizeof trailer);
  return kStartsAt + size + 4;
}

size_t toBrotli(Bytes plain, std::string& out) {
  const auto encode = exported<int(int, int, int, size_t, const char*, size_t*, char*)>("BrotliEncoderCompress");
  size_t size = out.size();
  return encode && encode(7, 22, 0, plain.size(), plain.data(), &size, out.data()) ? size : 0;
}

size_t toZstd(Bytes plain, std::string& out) {
  const auto encode = exported<size_t(char*, size_t, const char*, size_t, int)>("ZSTD_compress");
  const size_t size = encode ? encode(out.data(), out.size(), plain.data(), plain.size(), 9) : 0;
  // An error is a number near the largest.
  return size > out.size() ? 0 : size;
}

}  // namespace

int weightOf(Bytes accepted, Bytes lowerCoding) {
  int ofAny = -1;
  while (!accepted.empty()) {
    Bytes parameters = takeElement(accepted);
    const Bytes name = trimmed(takeFront(parameters, parameters.find(';')));
    // RFC 9110, 8.4.1.3.
    if (equalsLower(name, lowerCoding) || (lowerCoding == "gzip" && equalsLower(name, "x-gzip")))
      return weightIn(parameters);
    if (name == "*") ofAny = weightIn(parameters);
  }
  return ofAny;
}

void rankEncodings(Bytes accepted, const std::vector<Encoding>& offered, std::vector<Encoding>& ranked) {
  ranked.clear();
  const int least = std::max(1, weightOf(accepted, "identity"));
  std::array<int, kEncodingNames.size()> weights{};
  for (const Encoding encoding : offered) {
    const int weight = weights[static_cast<size_t>(encoding)] =
        weightOf(accepted, kEncodingNames[static_cast<size_t>(encoding)]);
    const auto isWorse = [&](Encoding other) { return weights[static_cast<size_t>(other)] < weight; };
    if (weight >= least) ranked.insert(std::ranges::find_if(ranked, isWorse), encoding);
  }
}

std::string compress(Encoding encoding, Bytes plain) {
  std::string out(plain.size() + plain.size() / 64 + 1024, '\0');
  out.resize((encoding == Encoding::kGzip ? toGzip : encoding == Encoding::kBrotli ? toBrotli : toZstd)(plain, out));
  out.shrink_to_fit();
  return out;
}

}  // namespace pentaloop::http

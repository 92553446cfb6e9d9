#include "http/files/file_answers.h"

namespace pentaloop {
namespace {

using Outcome = Responder::Outcome;

// A larger file goes out as it is, unless it has a sibling.
constexpr uint64_t kMostCompressedBytes = 8 * 1024 * 1024;

// The name under its folder that a request asks for. Nothing if the system would read it in another way than a guard
// that compares paths, as it would an escaped slash.
std::optional<std::string> nameOf(const FileRequest& request) {
  Bytes rest = request.rest;
  const bool wantsIndex = rest.ends_with('/');
  if (wantsIndex && request.index.empty()) return {};
  takeFront(rest, 1);
  std::string name;
  while (!rest.empty()) {
    name += takeFront(rest, rest.find('%'));
    if (rest.empty()) break;
    const Bytes escape = takeFront(rest, 3);
    if (escape.size() < 3 || http::hexValue(escape[1]) < 0 || http::hexValue(escape[2]) < 0) return {};
    name += static_cast<char>(http::hexValue(escape[1]) * 16 + http::hexValue(escape[2]));
    if (name.back() == '/') return {};
  }
  if (!request.dotfiles && hasHiddenName(name)) return {};
  return wantsIndex ? name.append(request.index) : name;
}

}  // namespace

FileAnswers::FileAnswers(Context& context, HeldRequests& held, CompressConfig config)
    : config_(std::move(config)), known_(context, held) {
  held.answerFile = [this](const Record& record, Bytes payload, HeldRequest* waiter, Answer& answer) {
    const FileRequest request = FileRequest::of(record, payload);
    const Outcome outcome = respond(request, waiter, answer);
    if (outcome != Outcome::kPass) return outcome;
    answerStatus(404, request, answer);
    return Outcome::kAnswer;
  };
}

Outcome FileAnswers::respond(const FileRequest& request, HeldRequest* held, Answer& answer) {
  if (held && held->awaited) return answerWith(*static_cast<KnownFile*>(held->awaited.get()), request, held, answer);
  if (!held) known_.countRequest();
  // Everything that a lookup depends on.
  key_.assign({static_cast<char>(request.dotfiles), static_cast<char>(request.compressible)});
  key_.append(request.rest).append(1, '\0').append(request.index).append(1, '\0').append(request.root);
  // A handler may have just written the file that it names.
  if (const KnownFiles::Shared known = known_.recall(key_); known && (known->found.file || request.namesFolder())) {
    if (held) held->awaited = known;
    return answerWith(*known, request, held, answer);
  }
  if (!held) return Outcome::kHold;
  std::optional<std::string> name = request.namesFolder() ? nameOf(request) : std::string(request.root);
  if (!name || name->find('\0') != std::string::npos) return Outcome::kPass;
  FileLookup lookup;
  if (request.namesFolder()) lookup.root = request.root;
  lookup.name = std::move(*name);
  lookup.index = request.index;
  lookup.dotfiles = request.dotfiles;
  if (request.compressible) lookup.encodings = config_.encodings;
  held->awaited = known_.check(key_, std::move(lookup), held->job->id);
  if (held->awaited) return Outcome::kHold;
  answerStatus(503, request, answer);
  return Outcome::kAnswer;
}

// A range and If-Match are about exact bytes, which only the plain file has a strong tag for.
void FileAnswers::rankFor(const FileRequest& request) {
  std::string ignored;
  const bool isExact =
      http::joinField(request.conditions, "range", ignored) || http::joinField(request.conditions, "if-match", ignored);
  http::rankEncodings(isExact ? "" : request.acceptEncoding, config_.encodings, ranked_);
}

Outcome FileAnswers::answerWith(const KnownFile& known, const FileRequest& request, HeldRequest* held, Answer& answer) {
  const FileLookup& found = known.found;
  if (found.status == 404 || (found.status == 301 && request.path.ends_with('/'))) return Outcome::kPass;
  if (found.status != 200) {
    answerStatus(found.status, request, answer);
    return Outcome::kAnswer;
  }
  const uint64_t size = found.file->size();
  answer.content = found.file;
  answer.part = selectPart(request, known.tags, size);
  const bool isWhole = answer.part.status == request.status;

  Bytes encoding;
  if (request.compressible) rankFor(request);
  if (request.compressible && !ranked_.empty()) {
    const auto sibling = std::ranges::find_if(
        ranked_, [&](http::Encoding each) { return found.siblings[static_cast<size_t>(each)] != nullptr; });
    const bool hasSibling = sibling != ranked_.end();
    const auto at = static_cast<size_t>(hasSibling ? *sibling : ranked_[0]);
    const std::shared_ptr<Content> made = hasSibling ? found.siblings[at] : known.compressed[at];
    const bool isWorthIt = size >= std::max<uint64_t>(1, config_.minBytes) && size <= kMostCompressedBytes;
    if (!made && isWorthIt && isWhole) {
      if (held) known_.compress(std::static_pointer_cast<KnownFile>(held->awaited), ranked_[0], held->job->id);
      return Outcome::kHold;
    }
    if (made ? made->size() > 0 : isWorthIt) {
      encoding = http::kEncodingNames[at];
      answer.content = made;
      if (isWhole) answer.part.length = made->size();
    }
  }
  describeFile(request, known.tags, size, encoding, answer);
  return Outcome::kAnswer;
}

}  // namespace pentaloop

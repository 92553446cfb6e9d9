#include "http/files/static_files.h"

namespace pentaloop {
namespace {

// A larger file goes out as it is, unless it has a sibling.
constexpr uint64_t kMostCompressedBytes = 8 * 1024 * 1024;
constexpr Bytes kVaries = "Vary: Accept-Encoding\r\n";

// The name under its folder that the rest of a path asks for. Nothing if the system would read it in another way than
// a guard that compares paths: it has an empty segment, or an escaped slash.
std::optional<std::string> nameOf(Bytes rest) {
  if (rest.find("//") != Bytes::npos) return {};
  const bool wantsIndex = rest.ends_with('/');
  takeFront(rest, 1);
  std::string name;
  while (!rest.empty()) {
    name += takeFront(rest, rest.find('%'));
    if (rest.empty()) break;
    const Bytes escape = takeFront(rest, 3);
    if (escape.size() < 3 || http::hexValue(escape[1]) < 0 || http::hexValue(escape[2]) < 0) return {};
    name += static_cast<char>(http::hexValue(escape[1]) * 16 + http::hexValue(escape[2]));
    if (name.back() == '/' || name.back() == '\0') return {};
  }
  if (hasHiddenName(name)) return {};
  return wantsIndex ? name + "index.html" : name;
}

void answerStatus(int status, const Question& question, Answer& answer) {
  answer.content = std::make_shared<Content>();
  answer.content->bytes = http::reasonOf(status);
  answer.part = {status, 0, answer.content->size()};
  answer.headers = "Content-Type: text/plain; charset=utf-8\r\n";
  if (status != 301) return;
  const Bytes target = question.head.target;
  const Bytes query = target.substr(std::min(target.size(), target.find('?')));
  answer.headers.append("Location: ").append(question.path.text).append("/").append(query).append("\r\n");
}

}  // namespace

StaticFiles::StaticFiles(Context& context, HeldRequests& held, StaticConfig config,
                         std::vector<http::Encoding> encodings)
    : config_(std::move(config)), encodings_(std::move(encodings)), known_(context, held) {
  std::ranges::sort(config_.folders, std::greater(), [](const auto& folder) { return folder.path.size(); });
}

const StaticConfig::Type& StaticFiles::typeOf(Bytes name) const {
  static const StaticConfig::Type kUnknown{"application/octet-stream"};
  std::string extension;
  if (const size_t dot = name.rfind('.'); dot != Bytes::npos) http::appendLower(extension, name.substr(dot + 1));
  const auto found = config_.types.find(extension);
  return found == config_.types.end() ? kUnknown : found->second;
}

Responder::Outcome StaticFiles::respond(const Question& question, HeldRequest* held, Answer& answer) {
  if (held && held->awaited) return answerWith(*static_cast<KnownFile*>(held->awaited.get()), question, held, answer);
  const Bytes path = question.path.text;
  const auto folder = std::ranges::find_if(config_.folders, [path](const StaticConfig::Folder& each) {
    return path.starts_with(each.path) && (path.size() == each.path.size() || path[each.path.size()] == '/');
  });
  if (folder == config_.folders.end() || !question.onlyReads() || question.path.ambiguous) return Outcome::kPass;
  path_ = path;
  if (!held) {
    known_.countRequest();
    const KnownFiles::Shared known = known_.recall(path_);
    return known ? answerWith(*known, question, nullptr, answer) : Outcome::kHold;
  }
  std::optional<std::string> name = nameOf(path.substr(folder->path.size()));
  if (!name) return Outcome::kPass;
  if ((held->awaited = known_.recall(path_))) return respond(question, held, answer);
  const StaticConfig::Type& type = typeOf(*name);
  FileLookup lookup;
  lookup.root = folder->root;
  lookup.name = std::move(*name);
  if (type.compressible) lookup.encodings = encodings_;
  held->awaited = known_.check(path_, std::move(lookup), type, held->job->id);
  return Outcome::kHold;
}

// A range and If-Match are about exact bytes, which only the plain file has a strong tag for.
void StaticFiles::rankFor(const Question& question) {
  std::string ignored;
  const bool isExact = question.conditional && (http::joinField(question.lines, "range", ignored) ||
                                                http::joinField(question.lines, "if-match", ignored));
  http::rankEncodings(isExact ? "" : question.acceptEncoding, encodings_, ranked_);
}

Responder::Outcome StaticFiles::answerWith(const KnownFile& known, const Question& question, HeldRequest* held,
                                           Answer& answer) {
  const FileLookup& found = known.found;
  if (found.status == 404 || (found.status == 301 && question.path.text.ends_with('/'))) return Outcome::kPass;
  answer.dated = false;
  if (found.status != 200) {
    answerStatus(found.status, question, answer);
    return Outcome::kAnswer;
  }
  const uint64_t size = found.file->size();
  const bool varies = !found.encodings.empty();
  answer.content = found.file;
  answer.part = question.conditional
                    ? http::select(question.lines, {known.etag, known.lastModified}, size, question.isGet())
                    : http::Selection{.length = size};
  const int status = answer.part.status;

  Bytes encoding;
  if (varies) rankFor(question);
  if (varies && !ranked_.empty()) {
    const auto sibling = std::ranges::find_if(
        ranked_, [&](http::Encoding each) { return found.siblings[static_cast<size_t>(each)] != nullptr; });
    const bool hasSibling = sibling != ranked_.end();
    const auto at = static_cast<size_t>(hasSibling ? *sibling : ranked_[0]);
    const std::shared_ptr<Content> made = hasSibling ? found.siblings[at] : known.compressed[at];
    const bool isWorthIt = size >= std::max<uint64_t>(1, config_.minCompressedBytes) && size <= kMostCompressedBytes;
    if (!made && isWorthIt && status == 200) {
      if (held) known_.compress(std::static_pointer_cast<KnownFile>(held->awaited), ranked_[0], held->job->id);
      return Outcome::kHold;
    }
    if (made ? made->size() > 0 : isWorthIt) {
      encoding = http::kEncodingNames[at];
      answer.content = made;
    }
  }

  if (status == 412 || status == 416) {
    answer.headers.clear();
  } else if (status == 304 || !encoding.empty()) {
    answer.headers.assign(encoding.empty() ? "ETag: " : "ETag: W/")
        .append(known.etag)
        .append("\r\nLast-Modified: ")
        .append(known.lastModified)
        .append("\r\n");
  } else {
    answer.headers = known.headers;
  }
  if (status == 200 && !encoding.empty()) {
    answer.part.length = answer.content->size();
    answer.headers.append("Content-Type: ")
        .append(known.type->name)
        .append("\r\nContent-Encoding: ")
        .append(encoding)
        .append("\r\n");
  }
  answer.headers.append(http::contentRangeOf(answer.part, size)).append(varies ? kVaries : "");
  return Outcome::kAnswer;
}

}  // namespace pentaloop

#include "http/files/static_files.h"

namespace pentaloop {
namespace {

constexpr Bytes kIndex = "index.html";

}  // namespace

StaticFiles::StaticFiles(FileAnswers& files, StaticConfig config) : files_(files), config_(std::move(config)) {
  std::ranges::sort(config_.folders, std::greater(), [](const auto& folder) { return folder.path.size(); });
}

const StaticConfig::Type& StaticFiles::typeOf(Bytes path) const {
  static const StaticConfig::Type kUnknown{"application/octet-stream"};
  const Bytes name = path.ends_with('/') ? kIndex : path;
  std::string extension;
  if (const size_t dot = name.rfind('.'); dot != Bytes::npos) http::appendLower(extension, name.substr(dot + 1));
  const auto found = config_.types.find(extension);
  return found == config_.types.end() ? kUnknown : found->second;
}

Responder::Outcome StaticFiles::respond(const Question& question, HeldRequest* held, Answer& answer) {
  const Bytes path = question.path.text;
  const auto folder = std::ranges::find_if(config_.folders, [path](const StaticConfig::Folder& each) {
    return path.starts_with(each.path) && (path.size() == each.path.size() || path[each.path.size()] == '/');
  });
  if (folder == config_.folders.end() || !question.onlyReads() || question.path.ambiguous) return Outcome::kPass;
  const Bytes target = question.head.target;
  const StaticConfig::Type& type = typeOf(path);
  FileRequest request;
  request.root = folder->root;
  request.path = path;
  request.rest = path.substr(folder->path.size());
  request.query = target.substr(std::min(target.size(), target.find('?')));
  request.index = kIndex;
  request.type = type.name;
  request.compressible = type.compressible && files_.compresses();
  if (request.compressible) request.headers = "Vary: Accept-Encoding\r\n";
  if (question.conditional) request.conditions = question.lines;
  request.acceptEncoding = question.acceptEncoding;
  request.isGet = question.isGet();
  return files_.respond(request, held, answer);
}

}  // namespace pentaloop

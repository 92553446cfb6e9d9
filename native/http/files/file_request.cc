#include "http/files/file_request.h"

#include <charconv>

#include "codec/http_date.h"
#include "codec/http_reply.h"

namespace pentaloop {
namespace {

std::string base36(int64_t number) {
  std::array<char, 16> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number, 36).ptr};
}

// Empty where the app has given none.
http::Validators ownValidators(const FileRequest& request) {
  http::Validators own;
  http::forEachField(request.headers, [&](const http::Field& field) {
    if (field.is("etag")) own.etag = field.value;
    if (field.is("last-modified")) own.lastModified = field.value;
  });
  return own;
}

void appendLine(std::string& lines, Bytes start, Bytes value) {
  if (!value.empty()) lines.append(start).append(value).append("\r\n");
}

}  // namespace

FileRequest FileRequest::of(const Record& record, Bytes payload) {
  const auto file = record.as<fields::File>();
  FileRequest request;
  request.status = file.status;
  request.dotfiles = file.dotfiles != 0;
  request.compressible = file.compressible != 0;
  request.dated = record.has(kDated);
  request.isGet = record.has(kGet);
  request.headers = takeFront(payload, file.headerBytes);
  for (Bytes* text :
       {&request.type, &request.conditions, &request.acceptEncoding, &request.path, &request.query, &request.index}) {
    *text = takeFront(payload, payload.find('\0'));
    takeFront(payload, 1);
  }
  request.root = payload;
  request.rest = request.path;
  takeFront(request.rest, file.restAt);
  return request;
}

// Nothing of the inode, so that copies on several machines agree.
FileTags::FileTags(uint64_t sizeBytes, int64_t modifiedAt)
    : etag('"' + base36(static_cast<int64_t>(sizeBytes)) + '-' + base36(modifiedAt) + '"'),
      lastModified(http::formatDate(std::min<int64_t>(modifiedAt / 1'000'000'000, std::time(nullptr)))) {}

http::Selection selectPart(const FileRequest& request, const FileTags& tags, uint64_t sizeBytes) {
  if (request.status != 200 || request.conditions.empty()) return {request.status, 0, sizeBytes};
  auto [etag, lastModified] = ownValidators(request);
  if (etag.empty()) etag = tags.etag;
  if (lastModified.empty()) lastModified = tags.lastModified;
  return http::select(request.conditions, {etag, lastModified}, sizeBytes, request.isGet);
}

void describeFile(const FileRequest& request, const FileTags& tags, uint64_t sizeBytes, Bytes encoding,
                  Answer& answer) {
  const int status = answer.part.status;
  const bool isSelected = request.status == 200;
  std::string& lines = answer.headers;
  answer.dated = request.dated;
  lines = request.headers;
  if (isSelected && (status == 412 || status == 416)) {
    lines += http::contentRangeOf(answer.part, sizeBytes);
    return;
  }
  const http::Validators own = ownValidators(request);
  const Bytes etag = own.etag.empty() && isSelected ? tags.etag : own.etag;
  if (!encoding.empty()) {
    // A strong tag promises the same bytes, and ranges are of the plain file only.
    lines = http::fieldsWhere(lines, [](const auto& field) { return !field.is("etag") && !field.is("accept-ranges"); });
    appendLine(lines, etag.starts_with('"') ? "ETag: W/" : "ETag: ", etag);
  } else if (own.etag.empty()) {
    appendLine(lines, "ETag: ", etag);
  }
  if (isSelected && own.lastModified.empty()) appendLine(lines, "Last-Modified: ", tags.lastModified);
  if (status == 304) return;
  appendLine(lines, "Content-Type: ", request.type);
  appendLine(lines, "Content-Encoding: ", encoding);
  if (!isSelected || !encoding.empty()) return;
  lines.append("Accept-Ranges: bytes\r\n").append(http::contentRangeOf(answer.part, sizeBytes));
}

void answerStatus(int status, const FileRequest& request, Answer& answer) {
  answer.content = std::make_shared<Content>();
  answer.content->bytes = http::reasonOf(status);
  answer.part = {status, 0, answer.content->size()};
  answer.dated = false;
  answer.headers = "Content-Type: text/plain; charset=utf-8\r\n";
  if (status == 503) answer.headers += "Retry-After: 1\r\n";
  if (status != 301) return;
  // A second slash in front would make it another site's address.
  Bytes path = request.path;
  while (path.starts_with("//")) path.remove_prefix(1);
  answer.headers.append("Location: ").append(path).append("/").append(request.query).append("\r\n");
}

int statusOfFileError(int error) {
  if (error == EACCES || error == EPERM) return 403;
  // FreeBSD refuses a symbolic link with EMLINK.
  constexpr std::array kMissing{ENOENT, ENOTDIR, EISDIR, ELOOP, EMLINK, ENAMETOOLONG};
  return error == 0 ? 200 : std::ranges::count(kMissing, error) > 0 ? 404 : 503;
}

}  // namespace pentaloop

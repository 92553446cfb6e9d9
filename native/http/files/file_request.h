// What a request asks of a file, and the head that it gets. Nothing here touches the disk.
#pragma once

#include "http/responder.h"
#include "sys/files.h"

namespace pentaloop {

// From the option `static`, or from a worker's File record. It owns none of its text.
struct FileRequest {
  // `payload` is that of a File record.
  static FileRequest of(const Record& record, Bytes payload);

  bool namesFolder() const { return !path.empty(); }

  Bytes root;  // a folder, or without `path`, the file itself
  Bytes path;  // of the URL, in its one spelling and not ambiguous
  Bytes rest;  // the end of that, which lies under the folder
  Bytes query;
  Bytes index;  // empty for none
  bool dotfiles = false;

  int status = 200;  // any other gets all of the file, without validators
  Bytes headers;     // whole lines, which take the place of those that the file would give
  Bytes type;        // empty if `headers` have one
  bool dated = false;
  bool compressible = false;

  Bytes conditions;  // header lines, or empty if there is no condition and no range
  Bytes acceptEncoding;
  bool isGet = true;
};

// The validators of one version of a file.
struct FileTags {
  FileTags() = default;
  FileTags(uint64_t sizeBytes, int64_t modifiedAt);

  std::string etag;
  std::string lastModified;
};

// Of the plain file.
http::Selection selectPart(const FileRequest& request, const FileTags& tags, uint64_t sizeBytes);
// Writes the headers for `answer.part`. `encoding` is empty for the plain file.
void describeFile(const FileRequest& request, const FileTags& tags, uint64_t sizeBytes, Bytes encoding, Answer& answer);
// In place of a file: a redirect to the folder with its slash, or a refusal.
void answerStatus(int status, const FileRequest& request, Answer& answer);
// 200 for no error, and else 403, 404 or 503.
int statusOfFileError(int error);

}  // namespace pentaloop

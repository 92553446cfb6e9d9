// Answers a request for a file, whoever has named it: finds the file, and chooses its part and its encoding.
#pragma once

#include "http/files/known_files.h"

namespace pentaloop {

class FileAnswers {
 public:
  FileAnswers(Context& context, HeldRequests& held, CompressConfig config);

  KnownFiles& known() { return known_; }
  bool compresses() const { return !config_.encodings.empty(); }

  // As Responder::respond(). kPass means that there is no such file.
  Responder::Outcome respond(const FileRequest& request, HeldRequest* held, Answer& answer);

 private:
  Responder::Outcome answerWith(const KnownFile& known, const FileRequest& request, HeldRequest* held, Answer& answer);
  void rankFor(const FileRequest& request);

  const CompressConfig config_;
  KnownFiles known_;
  // Of the request in hand.
  std::string key_;
  std::vector<http::Encoding> ranked_;
};

}  // namespace pentaloop

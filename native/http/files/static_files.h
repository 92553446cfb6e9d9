// The option `static`: answers a GET or HEAD with a file of a folder, if there is one at its path.
#pragma once

#include "http/files/file_answers.h"

namespace pentaloop {

class StaticFiles final : public Responder {
 public:
  StaticFiles(FileAnswers& files, StaticConfig config);

  Outcome respond(const Question& question, HeldRequest* held, Answer& answer) override;
  bool ignoresRoutes() const override { return true; }

 private:
  const StaticConfig::Type& typeOf(Bytes path) const;

  FileAnswers& files_;
  StaticConfig config_;
};

}  // namespace pentaloop

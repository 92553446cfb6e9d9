// The option `static`: answers a GET or HEAD with a file of a folder, if there is one at its path.
#pragma once

#include "http/files/known_files.h"

namespace pentaloop {

class StaticFiles final : public Responder {
 public:
  StaticFiles(Context& context, HeldRequests& held, StaticConfig config, std::vector<http::Encoding> encodings);

  void onReload() { known_.distrustAll(); }

  Outcome respond(const Question& question, HeldRequest* held, Answer& answer) override;
  bool ignoresRoutes() const override { return true; }
  void work() override { known_.work(); }
  Micros nextDeadline() const override { return known_.nextDeadline(); }

 private:
  const StaticConfig::Type& typeOf(Bytes name) const;
  Outcome answerWith(const KnownFile& known, const Question& question, HeldRequest* held, Answer& answer);
  void rankFor(const Question& question);

  StaticConfig config_;
  const std::vector<http::Encoding> encodings_;
  KnownFiles known_;
  // Of the request in hand.
  std::string path_;
  std::vector<http::Encoding> ranked_;
};

}  // namespace pentaloop

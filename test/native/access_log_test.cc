#include "io/access_log.h"

#include <filesystem>
#include <fstream>
#include <sstream>

#include "check.h"

using namespace pentaloop;

namespace {

// What a log that is never due holds once it has been destroyed.
template <typename Use>
std::string logged(Use use) {
  std::string path = std::filesystem::temp_directory_path() / "pentaloop-XXXXXX";
  const sys::Fd made(sys::check(mkstemp(path.data()), "mkstemp"));
  {
    io::AccessLog log({{io::LogDestination::kFile, path}, 1 << 20, 3600 * kSecond, 1 << 20});
    use(log);
  }
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  std::filesystem::remove(path);
  return text.str();
}

}  // namespace

TEST(threadsDeliverAnAccessLogInTheCommonFormat) {
  const std::string text = logged([](io::AccessLog& log) {
    io::AccessLog::Request request;
    log.write({}, request, {400, 11, 5, 0});
    request.assign("GET", "/a?b", "1.1", 1000);
    log.write(sys::Address::ofIp("127.0.0.1", 1).peer(), request, {200, 13, 13'042, 1'798'228'800});
    request.assign("PUT", "/\"\\\n\x1b\xc3\xa9", "1.0", 0);
    log.write(sys::Address::ofIp("::1", 1).peer(), request, {201, std::nullopt, 7, 1'798'228'801});
  });
  CHECK(text == R"(- - - [01/Jan/1970:00:00:00 +0000] "-" 400 11 0.000
127.0.0.1 - - [25/Dec/2026:20:00:00 +0000] "GET /a?b HTTP/1.1" 200 13 12.042
::1 - - [25/Dec/2026:20:00:01 +0000] "PUT /\x22\x5C\x0A\x1B\xC3\xA9 HTTP/1.0" 201 - 0.007
)");
}

TEST(anAccessLogCutsALongTarget) {
  const std::string text = logged([](io::AccessLog& log) {
    io::AccessLog::Request request;
    request.assign(std::string(9000, 'M'), std::string(9000, '"'), "1.1", 0);
    log.write({}, request, {414, 0});
  });
  CHECK(text.size() < 1400 && text.ends_with("\\x22... HTTP/1.1\" 414 0 0.000\n"));
}

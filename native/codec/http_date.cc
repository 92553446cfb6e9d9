#include "codec/http_date.h"

#include <algorithm>
#include <cstdio>

#include "codec/http_syntax.h"
#include "sys/calendar.h"

namespace pentaloop::http {
namespace {

constexpr std::array<Bytes, 7> kWeekdayNames{"Monday", "Tuesday",  "Wednesday", "Thursday",
                                             "Friday", "Saturday", "Sunday"};
constexpr std::array<Bytes, 12> kMonthNames{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                            "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};

// a and A: a weekday, short and long. b: a month. d, y, h, m and s: a digit each. e: a day's digit, or a space.
constexpr std::array<Bytes, 3> kDateForms{"a, dd b yyyy hh:mm:ss GMT", "A, dd-b-yy hh:mm:ss GMT",
                                          "a b ed hh:mm:ss yyyy"};

class DateReader {
 public:
  DateReader(Bytes text, bool anyCase) : text_(text), anyCase_(anyCase) {}

  std::optional<int64_t> read(Bytes form) {
    if (!std::ranges::all_of(form, [this](char part) { return take(part); }) || !text_.empty()) return {};
    auto [day, year, hour, minute, second] = numbers_;
    if (form.starts_with('A')) {
      // Two digits name the latest such year that is at most 50 years ahead.
      const int latest = sys::CalendarTime(std::time(nullptr)).year + 50;
      year = latest - (latest - year) % 100;
    }
    const std::chrono::year_month_day date = std::chrono::year(year) / month_ / day;
    if (!date.ok() || hour > 23 || minute > 59 || second > 60) return {};
    const int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
    return ((days * 24 + hour) * 60 + minute) * 60 + second;
  }

 private:
  bool take(char part) {
    if (part == 'a' || part == 'A') {
      return std::ranges::any_of(kWeekdayNames,
                                 [&](Bytes name) { return skip(part == 'a' ? name.substr(0, 3) : name); });
    }
    if (part == 'b') return std::ranges::any_of(kMonthNames, [&](Bytes name) { return month_++, skip(name); });
    if (part == 'e' && skip(" ")) return true;
    const size_t number = Bytes("dyhms").find(part == 'e' ? 'd' : part);
    if (number == Bytes::npos) return skip({&part, 1});
    if (text_.empty() || !isDigit(text_[0])) return false;
    numbers_[number] = numbers_[number] * 10 + (takeFront(text_, 1)[0] - '0');
    return true;
  }

  bool skip(Bytes word) {
    const auto same = [this](char a, char b) { return a == b || (anyCase_ && isLetter(b) && (a ^ b) == 0x20); };
    if (!std::ranges::equal(text_.substr(0, word.size()), word, same)) return false;
    text_.remove_prefix(word.size());
    return true;
  }

  Bytes text_;
  bool anyCase_;
  int month_ = 0;
  std::array<int, 5> numbers_{};
};

}  // namespace

std::optional<int64_t> parseDate(Bytes text, bool anyCase) {
  for (const Bytes form : kDateForms) {
    if (const auto seconds = DateReader(text, anyCase).read(form)) return seconds;
  }
  return {};
}

std::string formatDate(int64_t seconds) {
  const sys::CalendarTime utc(seconds);
  std::array<char, 80> text{};
  std::snprintf(text.data(), text.size(), "%s, %02u %s %04d %02u:%02u:%02u GMT", utc.weekday, utc.day, utc.month,
                utc.year, utc.hour, utc.minute, utc.second);
  return text.data();
}

}  // namespace pentaloop::http

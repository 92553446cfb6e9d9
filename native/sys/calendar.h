#pragma once

#include <chrono>
#include <ctime>

namespace pentaloop::sys {

// A moment in UTC, with the English names that HTTP and logs use. gmtime_r would take a lock that all loops share,
// and strftime's names follow the process's locale.
struct CalendarTime {
  explicit CalendarTime(std::time_t time) {
    const std::chrono::sys_seconds moment{std::chrono::seconds(time)};
    const auto midnight = std::chrono::floor<std::chrono::days>(moment);
    const std::chrono::year_month_day date(midnight);
    const auto seconds = static_cast<unsigned>((moment - midnight).count());
    weekday = kWeekdays[std::chrono::weekday(midnight).c_encoding()];
    month = kMonths[static_cast<unsigned>(date.month()) - 1];
    year = static_cast<int>(date.year());
    day = static_cast<unsigned>(date.day());
    hour = seconds / 3600;
    minute = seconds / 60 % 60;
    second = seconds % 60;
  }

  const char* weekday;
  const char* month;
  int year;
  unsigned day;
  unsigned hour;
  unsigned minute;
  unsigned second;

 private:
  static constexpr const char* kWeekdays[] = {"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
  static constexpr const char* kMonths[] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                            "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
};

}  // namespace pentaloop::sys

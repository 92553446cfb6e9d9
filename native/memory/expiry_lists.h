// Finds an entry of a dictionary that has expired, if there is one, in amortised constant time.
//
// It is a radix heap. An entry is in the list numbered by the highest bit in which its time differs from `base_`,
// a moment in the past. When the base moves up to the present, only one list has to be sorted again, and each of its
// entries goes to a lower one. So none is moved more than 63 times in its life.
#pragma once

#include <cstdint>

#include "memory/journal.h"
#include "sys/clock.h"

namespace pentaloop {

// It lies in shared memory, before its items and within 4 GiB of them. All zeros is empty.
class ExpiryLists {
 public:
  // The links are distances from this object, since each process maps it elsewhere.
  struct Item {
    Micros expiresAt;
    uint32_t next;
    uint32_t linkedFrom;  // the head or the `next` that leads here
  };

  void add(Journal& journal, Item& item);
  void remove(Journal& journal, const Item& item);
  // Null if nothing has expired. Commits the journal.
  Item* findExpired(Journal& journal, Micros now);

  template <typename Visit>
  void forEach(Visit visit) {
    for (const uint32_t head : heads_) {
      for (uint32_t link = head; link != 0; link = at<Item>(link).next) visit(at<Item>(link));
    }
  }

 private:
  // List 0 has what had expired at `base_`. The last has what is still to be sorted, so that a kill may come between
  // any two moves.
  static constexpr int kUnsorted = 64;

  template <typename Field>
  Field& at(uint32_t distance) {
    return *reinterpret_cast<Field*>(reinterpret_cast<char*>(this) + distance);
  }
  uint32_t distanceTo(const void* field) const {
    return static_cast<const char*>(field) - reinterpret_cast<const char*>(this);
  }
  int listOf(Micros time) const;
  void link(Journal& journal, uint32_t& from, uint32_t to);

  Micros base_;
  uint32_t heads_[kUnsorted + 1];
};

}  // namespace pentaloop

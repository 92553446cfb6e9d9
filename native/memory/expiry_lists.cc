#include "memory/expiry_lists.h"

#include <bit>

namespace pentaloop {

int ExpiryLists::listOf(Micros time) const {
  return time <= base_ ? 0 : static_cast<int>(std::bit_width(static_cast<uint64_t>(time ^ base_)));
}

void ExpiryLists::link(Journal& journal, uint32_t& from, uint32_t to) {
  journal.set(from, to);
  if (to != 0) journal.set(at<Item>(to).linkedFrom, distanceTo(&from));
}

void ExpiryLists::add(Journal& journal, Item& item) {
  uint32_t& head = heads_[listOf(item.expiresAt)];
  link(journal, item.next, head);
  link(journal, head, distanceTo(&item));
}

void ExpiryLists::remove(Journal& journal, const Item& item) {
  link(journal, at<uint32_t>(item.linkedFrom), item.next);
}

ExpiryLists::Item* ExpiryLists::findExpired(Journal& journal, Micros now) {
  for (; heads_[0] == 0; journal.commit()) {
    if (heads_[kUnsorted] != 0) {
      Item& item = at<Item>(heads_[kUnsorted]);
      remove(journal, item);
      add(journal, item);
      continue;
    }
    // The lists below the present one have expired as a whole, and those above it not at all.
    const int present = listOf(now);
    if (present == 0) return nullptr;
    for (int list = 1; list < present; list++) {
      if (heads_[list] != 0) return &at<Item>(heads_[list]);
    }
    link(journal, heads_[kUnsorted], heads_[present]);
    journal.set(heads_[present], 0);
    journal.set(base_, now);
  }
  return &at<Item>(heads_[0]);
}

}  // namespace pentaloop

#pragma once

namespace pentaloop {

template <typename T>
struct Links {
  T* previous = nullptr;
  T* next = nullptr;
};

// An intrusive list: it owns nothing and never allocates. Lists that share `kLinks` exclude each other.
template <typename T, Links<T> T::*kLinks>
class List {
 public:
  bool empty() const { return first_ == nullptr; }
  T* first() const { return first_; }
  T* last() const { return last_; }
  static T* after(const T& item) { return (item.*kLinks).next; }
  static T* before(const T& item) { return (item.*kLinks).previous; }

  // Only for an item that can be in no other list on the same links.
  bool contains(const T& item) const { return first_ == &item || before(item) != nullptr; }

  void pushBack(T& item) {
    item.*kLinks = {last_, nullptr};
    (last_ ? (last_->*kLinks).next : first_) = &item;
    last_ = &item;
  }

  void pushFront(T& item) {
    item.*kLinks = {nullptr, first_};
    (first_ ? (first_->*kLinks).previous : last_) = &item;
    first_ = &item;
  }

  void remove(T& item) {
    const auto [previous, next] = item.*kLinks;
    (previous ? (previous->*kLinks).next : first_) = next;
    (next ? (next->*kLinks).previous : last_) = previous;
    item.*kLinks = {};
  }

  // Null when empty.
  T* popFront() {
    T* item = first_;
    if (item) remove(*item);
    return item;
  }

 private:
  T* first_ = nullptr;
  T* last_ = nullptr;
};

}  // namespace pentaloop

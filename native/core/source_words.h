// What the program's own source says of paths, as lib/monitoring/source.ts has read it. Only this may become part of a
// route's name, so nothing that a client has made up is ever shown.
#pragma once

#include <algorithm>

#include "core/hash_index.h"

namespace pentaloop {

// It lies in shared memory, is lock-free and only grows.
class SourceWords {
 public:
  // `/report` for a segment of a path, `report` for a string that may be compared with one, and `/users/:id` for a
  // segment that a parameter follows.
  void add(Bytes word) {
    const TextHash hash = TextHash().then(word);
    if (!has(hash) && takeNumber(wordCount_, kWords) != 0) words_.add(hash, 1);
  }
  bool has(TextHash word) const { return words_.find(word) != 0; }

  // A router's `pattern`, such as `/users/:name`, names the paths of its `shape`. The first for a shape stays.
  void addPattern(Bytes shape, Bytes pattern) {
    if (pattern.size() > sizeof(Pattern::text) || !patternOf(shape).empty()) return;
    const uint32_t number = takeNumber(patternCount_, kPatterns);
    if (number == 0) return;
    std::ranges::copy(pattern, patterns_[number].text.begin());
    patterns_[number].size = pattern.size();
    patternIndex_.add(TextHash().then(shape), number);
  }
  // Empty if there is none.
  Bytes patternOf(Bytes shape) const { return patternOf(TextHash().then(shape)); }
  Bytes patternOf(TextHash shape) const {
    const Pattern& pattern = patterns_[patternIndex_.find(shape)];
    return {pattern.text.data(), pattern.size};
  }

 private:
  static constexpr uint32_t kWords = 16'384;
  static constexpr uint32_t kPatterns = 2048;

  struct Pattern {
    uint8_t size;
    std::array<char, 127> text;
  };

  std::atomic<uint32_t> wordCount_;
  std::atomic<uint32_t> patternCount_;
  HashIndex<2 * kWords> words_;
  HashIndex<2 * kPatterns> patternIndex_;
  std::array<Pattern, kPatterns> patterns_;  // number 0 stays empty
};

}  // namespace pentaloop

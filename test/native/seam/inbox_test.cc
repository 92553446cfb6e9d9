#include "check.h"
#include "seam/rig.h"

using namespace stand_in;

TEST(lockStepLoopStaysInTouchWithItsAcceptorWhileTheKernelIsShortOfMemory) {
  LoopConfig config = loopConfig();
  config.lockStep = true;
  Rig rig(config);
  for (uint32_t round = 1; round <= 40; round++) {
    rig.connect().leave();
    seam::setPlan({.seed = check::seed() * round, .oneIn = 2});
    // The poller reports an unread note in every turn.
    for (int turn = 0; turn < 40 && rig.counters().received.get() < round; turn++) rig.turn();
    rig.runFor(kSecond);
    seam::setPlan({});
    CHECK(rig.notes() == std::vector{Note::kFree});
  }
}

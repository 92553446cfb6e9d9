// Spins, because a timer may be a millisecond early or late.
import { KNOWN_DELAY_MS, burn } from '../apps/work.mjs';
import { listen, respond } from './respond.mjs';

listen((_req, res) => respond(res, burn(KNOWN_DELAY_MS)));

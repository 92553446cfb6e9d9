import { attach, block, note } from '../../support/probe.mjs';

export default {
  init: attach,
  tcp: {
    framing: 'line',
    stateless: true,
    message(data) {
      const id = data.toString();
      note('ran', { id });
      if (id.startsWith('stuck')) block(id);
      return id;
    },
  },
};

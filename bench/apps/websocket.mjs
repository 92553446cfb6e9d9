import { publish } from '../../dist/index.js';

export default {
  websocket: {
    upgrade: (req) => ({ data: req.path }),
    open: (ws) => ws.data === '/subscribe' && ws.subscribe('all'),
    message: (data, ws) => (ws.data === '/echo' ? ws.send(data) : publish('all', data)),
  },
};

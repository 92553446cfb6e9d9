// An MCP server with a session for each client, over Streamable HTTP.
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import express from 'express';

const copy = process.env.PENTALOOP_WORKER_ID ?? String(process.pid);
const transports = new Map();

async function open() {
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => transports.set(id, transport),
  });
  let count = 0;
  const server = new McpServer({ name: 'counter', version: '1' });
  server.registerTool('count', {}, () => ({ content: [{ type: 'text', text: `${copy} ${++count}` }] }));
  await server.connect(transport);
  return transport;
}

const app = express()
  .get('/copy', (req, res) => res.send(copy))
  .all('/mcp', express.json(), async (req, res) => {
    const id = req.get('mcp-session-id');
    const transport = id ? transports.get(id) : await open();
    if (transport) await transport.handleRequest(req, res, req.body);
    else res.sendStatus(404);
  });

export default app;
if (process.argv[1] === fileURLToPath(import.meta.url)) app.listen(process.env.PORT, '127.0.0.1');

const named = (route) => (req) => ({ json: { route, params: req.params } });

export default {
  routes: {
    'GET /fixed/string': 'plain',
    'GET /fixed/bytes': new Uint8Array([1, 2, 3]),
    'GET /fixed/json': { json: { ok: true } },
    'GET /fixed/large': 'x'.repeat(300_000),
    'GET /fixed/full': { status: 418, headers: { 'Set-Cookie': ['a=1', 'b=2'] }, body: 'teapot' },
    '/fixed/any': 'any',
    'GET /fixed/users/:id': 'someone',
    'GET /users/:id': named('user'),
    'GET /users/me': named('me'),
    'PUT /users/:id': named('put'),
    'GET /users/:id/posts/:post': named('post'),
    'GET /files/*': named('files'),
    '/any': named('any'),
  },
};

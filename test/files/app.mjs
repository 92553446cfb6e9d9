// Copied beside the files that it serves.
import { forward } from 'pentaloop';

export default {
  before: (req) => (req.header('x-stranger') ? { status: 401 } : undefined),
  routes: {
    'GET /static/*': { dir: 'public' },
    '/all/*': { dir: new URL('public', import.meta.url), dotfiles: true, index: false },
    'GET /own/:user/*': { dir: './public', index: 'a.txt', headers: { 'Cache-Control': 'max-age=60' } },
    'GET /current/*': { dir: 'current' },
    'GET /fixed': { file: 'public/a.txt' },
    'GET /plain': 'plain',
    '/reply': (req) => JSON.parse(req.query.get('with')),
    '/undefined': () => ({ file: undefined }),
    '/staged': () => forward('files', 'public/large.bin'),
    '/exit': () => process.exit(1),
  },
  stages: { files: { handle: (file) => ({ file }) } },
  error: (error) => ({ status: 500, body: error.code }),
};

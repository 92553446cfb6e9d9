import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import compression from 'compression';
import cookieParser from 'cookie-parser';
import multer from 'multer';
import { digest, digestOfStream, MiB, noisePieces } from '../../support/bytes.mjs';

/** The routes that frameworks.test.mjs asks of every framework. */
export async function make(name) {
  const { default: express } = await import(name);
  const users = express().get('/:id', (req, res) => res.json({ id: req.params.id, q: req.query.q, ip: req.ip }));
  return express()
    .use(compression(), cookieParser())
    .use('/users', users)
    .use('/static', express.static(fileURLToPath(new URL('.', import.meta.url))))
    .post('/json', express.json({ limit: '1mb' }), (req, res) => res.status(201).json(req.body))
    .post('/digest', async (req, res) => res.send(await digestOfStream(req)))
    .post('/form', multer().single('file'), ({ body, file }, res) => res.json([body.title, digest(file.buffer)]))
    .get('/cookies', (req, res) => res.cookie('a', '1').cookie('b', '2').send(req.cookies.name))
    .get('/text', (req, res) => res.type('text').send('é'.repeat(50_000)))
    .get('/stream', (req, res) => Readable.from(noisePieces(2 * MiB, 50_000)).pipe(res))
    .get('/throw', () => {
      throw new Error('on purpose');
    })
    .set('env', 'test');
}

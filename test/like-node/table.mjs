// Everything that has to be the same as under node:http, in every mode. A scene is a server, and its cases are clients
// that return what they saw. There are no expected values: what plain `node` gives is the measure.
import { replies } from './scenes/replies.mjs';
import { servers } from './scenes/servers.mjs';
import { sockets } from './scenes/sockets.mjs';

/**
 * @typedef {import('../support/client.mjs').Client} Client
 *
 * @typedef {object} Visit What a case works with.
 * @property {(options?: object) => Promise<Client>} dial The options are for TLS.
 * @property {(bytes: string, options?: object) => Promise<string>} talk All that the server says, until it closes.
 * @property {() => unknown[]} logged What the server has logged since the case began, in any of its copies.
 * @property {number} port
 * @property {string} ca
 *
 * @typedef {object} Scene
 * @property {(log: (entry: unknown) => void, given: Given) => import('node:http').Server} server It does not listen yet.
 * @property {Record<string, (visit: Visit) => Promise<unknown>>} cases
 * @property {boolean} [secure]
 * @property {object} [serve] Options of `serve()` that stand for those of the server.
 * @property {Record<string, string | Record<string, string>>} [skip] By mode: why, or why for each case.
 *
 * @typedef {{ identity: object, renewed: object, dir: string }} Given Two keys with their certificates, and a folder.
 */

/** @type {Record<string, Record<string, Scene>>} The scenes of a group share a process. */
export const table = { replies, sockets, servers };

// What each of these programs answers. They are written as people write them, and run as they are on every runtime.
export const address = { host: process.env.HOST, port: Number(process.env.PORT) };

/** @type {(id: string, language: string | undefined) => object} */
export const user = (id, language) => ({ id, name: 'Example', language, roles: ['reader', 'writer'], active: true });

/** @type {(order: { items: unknown[] }) => object} */
export const receipt = ({ items }) => ({ items: items.length });

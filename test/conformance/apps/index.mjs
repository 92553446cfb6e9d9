export const httpApp = new URL('http.mjs', import.meta.url);
export const routesApp = new URL('routes.mjs', import.meta.url);
export const hooksApp = new URL('hooks.mjs', import.meta.url);
export const stagesApp = new URL('stages.mjs', import.meta.url);
/** For `madeApp`. */
export const framedApp = new URL('framed.mjs', import.meta.url);
export const tcpApp = new URL('tcp.mjs', import.meta.url);

// A page of 1 KiB that a cache may keep.
export const PAGE = 'a'.repeat(1024);
export const CONTROL = 'max-age=3600';

export default { http: () => ({ headers: { 'Cache-Control': CONTROL }, body: PAGE }) };

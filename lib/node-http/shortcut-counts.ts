/** How often each shortcut has been taken. Tests read it, to know that they have reached them. */
export const shortcuts = { heads: 0, layouts: 0, headers: 0, fields: 0, replies: 0, ends: 0, etags: 0 };

/** How many requests have taken each shortcut. Tests read it, to know that they have reached them. */
export const shortcuts = { heads: 0, headers: 0, replies: 0, ends: 0 };

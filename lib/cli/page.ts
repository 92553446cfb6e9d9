// What the pages of `compare` and `profile` share.

export const LIGHT = {
  text: '#1c2430',
  quiet: '#566070',
  page: '#ffffff',
  panel: '#f1f3f6',
  line: '#dfe3e8',
  alarm: '#b42318',
};
export const DARK = {
  text: '#e6e9ee',
  quiet: '#a9b2c0',
  page: '#12161c',
  panel: '#1f2630',
  line: '#343d4a',
  alarm: '#ff8a80',
};
/** Paper is white in either theme. */
export const IS_DARK = 'screen and (prefers-color-scheme: dark)';

const variablesOf = (theme: typeof LIGHT): string =>
  Object.entries(theme)
    .map(([name, colour]) => `--${name}: ${colour};`)
    .join(' ');

export const THEME_STYLE = `
:root { ${variablesOf(LIGHT)} }
@media ${IS_DARK} { :root { color-scheme: dark; ${variablesOf(DARK)} } }`;

export const escapeHtml = (text: string): string =>
  text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

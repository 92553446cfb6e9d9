// Date.parse takes almost anything for a date, and reads one without a zone as local time.
const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];
const WEEKDAY = '(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)';
const MONTH = `(?<month>${MONTHS.join('|')})`;
const TIME = '(?<hour>[01]\\d|2[0-3]):(?<minute>[0-5]\\d):(?<second>[0-5]\\d|60)';
/** The three of RFC 9110, 5.6.7. */
const FORMS = [
  `${WEEKDAY}, (?<day>\\d\\d) ${MONTH} (?<year>\\d{4}) ${TIME} GMT`,
  `(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day, (?<day>\\d\\d)-${MONTH}-(?<year>\\d\\d) ${TIME} GMT`,
  `${WEEKDAY} ${MONTH} (?<day>[ \\d]\\d) ${TIME} (?<year>\\d{4})`,
].map((form) => new RegExp(`^${form}$`));

/** Two digits name the latest such year that is at most 50 years ahead. */
function fullYear(digits: string): number {
  if (digits.length === 4) return Number(digits);
  const latest = new Date().getUTCFullYear() + 50;
  return latest - ((latest - Number(digits)) % 100);
}

/** Milliseconds since 1970, or NaN for what is not exactly one HTTP date. */
export function parseHttpDate(text: string): number {
  const parts = FORMS.find((form) => form.test(text))?.exec(text)?.groups;
  if (!parts) return NaN;
  const date = new Date(0);
  date.setUTCFullYear(fullYear(parts.year), MONTHS.indexOf(parts.month), Number(parts.day));
  if (date.getUTCDate() !== Number(parts.day)) return NaN;
  return date.setUTCHours(Number(parts.hour), Number(parts.minute), Number(parts.second));
}

/* eslint-disable no-control-regex */

// Controls, and the overrides that make a command read in another order than it runs.
const UNPRINTABLE = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)/g;
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))/g;
const UNITS: [Intl.RelativeTimeFormatUnit, number][] = [
  ['year', 31_536_000],
  ['month', 2_592_000],
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
];

export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) =>
    character < ' ' ? String.fromCharCode(0x2400 + character.charCodeAt(0)) : '\ufffd',
  );
}

/** A command's output without colours, and with only the last state of a progress bar. */
export function terminalText(output: string): string {
  const lines = output.replace(ESCAPES, '').split('\n');
  return lines.map((line) => line.split('\r').findLast(Boolean) ?? '').join('\n');
}

/**
 * A table of two columns, such as `/help` prints, so that its second column can wrap. A row of one
 * cell is a heading. Null for any other text.
 */
export function twoColumns(text: string): string[][] | null {
  const rows: string[][] = [];
  for (const line of text.split('\n').filter((line) => line.trim())) {
    const cells = line.trim().split(/ {2,}/);
    const above = rows.at(-1);
    if (cells.length === 2 || (/^\S/.test(line) && cells.length === 1)) rows.push(cells);
    else if (cells.length === 1 && above?.length === 2) above[1] += ` ${cells[0]}`;
    else return null;
  }
  return rows.filter((row) => row.length === 2).length > rows.length / 2 ? rows : null;
}

export function capitalized(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

/** As in 8.2K and 350M. */
export function compact(count: number): string {
  return count.toLocaleString('en', {
    notation: 'compact',
    maximumSignificantDigits: count < 1e9 ? 3 : 2,
  });
}

/** Both are in seconds since 1970. */
export function ago(then: number, now: number): string {
  const unit = UNITS.find(([, seconds]) => now - then >= seconds);
  if (!unit) return 'just now';
  const format = new Intl.RelativeTimeFormat('en', { numeric: 'auto', style: 'narrow' });
  return format.format(-Math.floor((now - then) / unit[1]), unit[0]);
}

/** A path's last name, and the folder that holds it. */
export function splitPath(path: string): [string, string] {
  const slash = path.replace(/\/$/, '').lastIndexOf('/');
  return [path.slice(slash + 1), path.slice(0, Math.max(slash, 0))];
}

export function withLines(name: string, lines: [number, number] | null): string {
  if (!lines) return name;
  return lines[0] === lines[1] ? `${name}:${lines[0]}` : `${name}:${lines[0]}-${lines[1]}`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

// Markdown as tokens, never as HTML. Pure.

import { Lexer, Marked, type MarkedToken } from 'marked';

/** Past these lengths text is drawn as it is, since a few patterns cost their square. */
const LONGEST_DOCUMENT = 200_000;
const LONGEST_PARAGRAPH = 6000;
/** Stands in for a tab, which the lexer would make spaces of in a list item's code. */
const TAB = '\uffff';
const OPENING = /^( {0,3})(`{3,}(?=[^`\n]*(?:\n|$))|~{3,})([^\n]*)\n?/;
const SEARCH = /^ {0,3}<{4,9} ?SEARCH\b/;
const REPLACE = /^\s*>{4,9} ?REPLACE\b/;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', nbsp: '\u00a0' };

export type Target = { url: string } | { path: string; lines: [number, number] | null };

const { defaults } = new Marked({
  gfm: true,
  breaks: true,
  tokenizer: {
    // No text can hide in a tag or in a link's definition.
    html: () => undefined,
    def: () => undefined,
    // A line would flash as a heading when the dash of a list arrives under it.
    lheading: () => undefined,
    fences: (text) => fenced(text),
  },
  extensions: [{ name: 'pair', level: 'block', start: pairStart, tokenizer: () => undefined }],
});

/** Their text is left for `spans`, so that only the block that grows is read again. */
export function blocks(markdown: string): MarkedToken[] {
  const text = markdown
    .replace(/\r\n?/g, '\n')
    .replace(/^ .*/gm, (line) => (line.trim() ? line.replaceAll('\t', TAB) : line));
  try {
    if (text.length > LONGEST_DOCUMENT) return [asIs(text)];
    return new Lexer(defaults).blockTokens(text) as MarkedToken[];
  } catch {
    return [asIs(text)]; // It is nested more deeply than the stack.
  }
}

export function spans(markdown: string): MarkedToken[] {
  const text = withTabs(markdown);
  try {
    if (text.length > LONGEST_PARAGRAPH) return [asIs(text)];
    return Lexer.lexInline(text, defaults) as MarkedToken[];
  } catch {
    return [asIs(text)];
  }
}

export function withTabs(text: string): string {
  return text.replaceAll(TAB, '\t');
}

export function decoded(text: string): string {
  return text.replace(/&(?:(\w+)|#(\d{2,5}));/g, (whole, name: string, code?: string) => {
    if (code) return String.fromCodePoint(Number(code));
    return Object.hasOwn(ENTITIES, name) ? ENTITIES[name]! : whole;
  });
}

/** A web page, or a file of the project. Any other scheme, such as `command:`, leads nowhere. */
export function targetOf(href: string): Target | null {
  if (/^https?:\/\/\S+$/i.test(href)) return { url: href };
  const [, path, first, last] =
    /^(?:\.\/)?([^:#?\\]+)(?:(?::|#L)([1-9]\d{0,8})(?:-L?([1-9]\d{0,8})|:\d+)?)?$/.exec(href) ?? [];
  if (!path || path.startsWith('/') || path.split('/').includes('..')) return null;
  const lines = first ? ([Number(first), Number(last ?? first)] as [number, number]) : null;
  return { path: path.replaceAll('%20', ' '), lines };
}

/** Inline code that names a file in a folder, or a line of a file. */
export function fileIn(code: string): Target | null {
  const isFile = /^[\w./-]{1,200}\.[a-z]{1,5}(:\d+(-\d+)?)?$/.test(code) && /[/:]/.test(code);
  return isFile ? targetOf(code) : null;
}

/** What follows a fence: a language, a path, or both, as in `ts:src/a.ts`. */
export function labelOf(info: string): { language: string; path: string } {
  const [, first = '', rest = ''] = /^([^\s:]*)[\s:]*(.*)$/s.exec(info) ?? [];
  if (/[./]/.test(first)) return { language: languageOf(first), path: first };
  return { language: first.toLowerCase(), path: rest.replace(/^\w+=["']?([^"']*).*/, '$1') };
}

export function languageOf(path: string): string {
  return path.split(/[./]/).at(-1)!.toLowerCase();
}

function asIs(text: string): MarkedToken {
  return { type: 'escape', raw: text, text: withTabs(text) };
}

/** Models nest fences of one length, and write SEARCH/REPLACE pairs with no fence at all. */
function fenced(text: string) {
  const opening = OPENING.exec(text);
  if (!opening && !SEARCH.test(text)) return undefined;
  const [head = '', indent = '', fence = '', info = ''] = opening ?? [];
  const lines: string[] = [];
  let [end, depth, isInPair] = [head.length, 1, false];
  while (depth && end < text.length) {
    const line = text.slice(end, text.indexOf('\n', end) + 1 || undefined);
    end += line.length;
    isInPair = SEARCH.test(line) || (isInPair && !REPLACE.test(line));
    const [, , marks = '', label = ''] = OPENING.exec(line) ?? [];
    if (!fence) depth = Number(isInPair);
    else if (!isInPair && marks.startsWith(fence)) depth += label.trim() ? 1 : -1;
    if (depth || !fence) lines.push(line.slice(Math.min(indent.length, line.search(/[^ ]|$/))));
  }
  const code = withTabs(lines.join('')).replace(/\n$/, '');
  return { type: 'code' as const, raw: text.slice(0, end), lang: info.trim(), text: code };
}

/** A pair ends the paragraph above it, which names its file. */
function pairStart(text: string): number {
  return text.slice(0, 500).search(/(?<=\n)<{4,9} ?SEARCH\b/);
}

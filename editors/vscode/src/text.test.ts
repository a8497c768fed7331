import assert from 'node:assert/strict';
import { test } from 'node:test';
import { stripVTControlCharacters } from 'node:util';
import { endOf, isInside, linesOf, mentionOf, mentions, plain, wordsOf } from './text';

test("a file's or a model's text makes no link and no icon", () => {
  const shown = plain('[click](command:workbench.action.quit) $(trash) f(x)');
  assert.doesNotMatch(shown, /[\]$]\(/);
  assert.match(shown, /f\(x\)$/);
});

test("wherever a terminal's output is cut, each row that stays is under its own header", () => {
  const patch = (name: string) =>
    `\x1b[1mdiff --git a/${name} b/${name}\x1b[m\r\n${`+${name}\r\n`.repeat(30)}`;
  const output = patch('open') + patch('hidden') + patch('last');
  for (let length = 60; length < output.length; length++) {
    const pieces = output.match(/[^]{1,7}/g)!;
    const kept = pieces.reduce((end, piece) => endOf(end + piece, length), '');
    assert.ok(kept.endsWith('+last\r\n') && kept.length < length + 40);
    let file;
    for (const line of stripVTControlCharacters(kept).trimEnd().split('\r\n')) {
      if (line.startsWith('diff --git ')) file = line.split('/').at(-1);
      else assert.equal(line, `+${file}`);
    }
  }
});

test('a path is inside a folder by its parts, and not by its letters', () => {
  const inside = ['/a/b', '/a/b/c', '/a/b/..c', '/a/bc', '/a/b/../c'].map((p) =>
    isInside(p, '/a/b'),
  );
  assert.deepEqual(inside, [true, true, true, false, false]);
});

test('a command line is split at spaces outside quotes, and keeps its backslashes', () => {
  const words = wordsOf(String.raw`  C:\bin\x --name="a b" '' 'it"s' `);
  assert.deepEqual(words, [String.raw`C:\bin\x`, '--name=a b', '', 'it"s']);
});

test("@terminal is not an address or a file's name", () => {
  const texts = ['see @terminal.', '(@terminal)', 'me@terminal', '@terminal.py', '@terminal/a'];
  assert.deepEqual(
    texts.map((text) => mentions(text, 'terminal')),
    [true, true, false, false, false],
  );
});

test('a mention quotes an odd name', () => {
  assert.equal(mentionOf('src/é.py', [2, 3]), '@src/é.py:2-3 ');
  assert.equal(mentionOf('my notes.md', null), '@"my notes.md" ');
});

test('a selection that ends with a line takes none of the next', () => {
  const at = (line: number, character: number) => ({ line, character });
  assert.deepEqual(linesOf({ start: at(0, 0), end: at(2, 0) }), [1, 2]);
  assert.deepEqual(linesOf({ start: at(0, 0), end: at(2, 1) }), [1, 3]);
  assert.equal(linesOf({ start: at(2, 1), end: at(2, 1) }), null);
});

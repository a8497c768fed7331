import assert from 'node:assert/strict';
import { test } from 'node:test';
import { printable, terminalText, twoColumns } from './format';

test('characters that hide or reorder text are made visible', () => {
  assert.equal(printable('ls\rrm\x1b \u202eb\r\n\t'), 'ls␍rm␛ \ufffdb\r\n\t');
});

test("a command's output loses its colours and the earlier states of a bar", () => {
  assert.equal(terminalText('\x1b[31mred\x1b[0m\r\n10%\r99%\r'), 'red\n99%');
});

test('only a table of two columns is taken apart, and no word of it is lost', () => {
  assert.deepEqual(twoColumns('Jobs:\n  /a   One,\n       wrapped.\n\n  /b   Two.\n'), [
    ['Jobs:'],
    ['/a', 'One, wrapped.'],
    ['/b', 'Two.'],
  ]);
  for (const text of ['a  b  c', 'A sentence.', 'if a:\n    b  # c\nd', '']) {
    assert.equal(twoColumns(text), null, text);
  }
});

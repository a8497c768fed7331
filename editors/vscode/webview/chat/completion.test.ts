import assert from 'node:assert/strict';
import { test } from 'node:test';
import { completed, wordAt } from './completion';

/** `|` is the caret. */
function word(marked: string) {
  return wordAt(marked.replace('|', ''), marked.indexOf('|'));
}

function after(marked: string, insert: string): string {
  const item = { label: '', insert, detail: '' };
  const { draft, caret } = completed(marked.replace('|', ''), word(marked)!, item);
  return `${draft.slice(0, caret)}|${draft.slice(caret)}`;
}

test('a menu opens for an @ that starts a word, and for a / that starts the message', () => {
  const opening = { '@|': '@', 'see (@sr|c': '@sr', '@"a b|': '@"a b', '/re|': '/re' };
  for (const [marked, text] of Object.entries(opening)) assert.equal(word(marked)?.text, text);
  for (const marked of ['me@home|', 'a /b|', '/etc/hosts|', '@a.py |', '|@a']) {
    assert.equal(word(marked), null, marked);
  }
});

test("a command's second word has a menu too, but its prose does not", () => {
  assert.equal(word('/models u|')?.text, '/models u');
  assert.equal(word('/plan fix the|'), null);
  assert.equal(word('/plan @sr|')?.text, '@sr');
});

test('a choice replaces the whole word, and leaves one space after it', () => {
  assert.equal(after('see @s|rc and', '@src/a.py'), 'see @src/a.py |and');
  assert.equal(after('/models u|', '/models use'), '/models use |');
});

test("a folder's menu stays open", () => {
  assert.equal(word(after('@s|', '@src/'))?.text, '@src/');
  assert.equal(word(after('@m|', '@"my docs/"'))?.text, '@"my docs/"');
});

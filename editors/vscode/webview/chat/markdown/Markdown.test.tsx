import { click, posted, seeded, show } from '../../common/testing';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { render } from 'preact';
import { Markdown } from './Markdown';
import { blocks, labelOf, spans, targetOf } from './parse';

const TAGS = new Set(
  'DIV P SPAN A CODE PRE STRONG EM DEL BR HR H3 H4 H5 H6 UL OL LI BLOCKQUOTE BUTTON'
    .concat(' TABLE THEAD TBODY TR TH TD')
    .split(' '),
);
const ATTRIBUTES = /^(class|role|title|tabindex|type|start|disabled|aria-[a-z]+)$/;
const PIECES = [
  ...['\n', '\n\n', ' ', '    ', '\t', '# ', '> ', '- ', '1. ', '- [x] ', '**', '_', '~~', '`'],
  ...['```', '```html\n', '```diff\n', '\n```\n', '| a | b |\n|-|-|\n', '|', '\\', '---', 'word'],
  ...['[', ']', '(', ')', '![', '](', '<', '>', '"', '&lt;', '&#60;', '&#x3c;', '\u202e', '\x1b'],
  ...['<script>alert(1)</script>', '<img src=x onerror=alert(1)>', '<a href="command:x">', '</a>'],
  ...['<style>', '<svg onload=x>', '<iframe src=//e.test>', '<!--', '-->', '<command:x>'],
  ...['command:workbench.action.terminal.new', 'javascript:alert(1)', 'vscode://x/y', 'data:,a'],
  ...['https://e.test/a.png', '//e.test', 'file:///etc/passwd', '../../x', 'src/a.py:3'],
  ...['[a]: command:x\n', '[a]', '[a](command:x)', '[a](https://e.test)', '![a](https://e.test)'],
];

const drawn = (text: string) => show(<Markdown text={text} />);

function documents(count: number): string[] {
  const below = seeded(19);
  const piece = () => PIECES[below(PIECES.length)];
  return Array.from({ length: count }, () => Array.from({ length: 1 + below(24) }, piece).join(''));
}

test('no text becomes a tag, an attribute, a command link or a path out of the project', () => {
  for (const text of documents(600)) {
    const page = drawn(text);
    for (const element of page.querySelectorAll('*')) {
      assert.ok(TAGS.has(element.tagName), `${element.tagName} from ${JSON.stringify(text)}`);
      for (const name of element.getAttributeNames()) assert.match(name, ATTRIBUTES);
    }
    assert.ok(!['\u202e', '\x1b'].some((control) => page.textContent.includes(control)));
    for (const link of page.querySelectorAll('a')) link.click();
    for (const { type, url, path } of posted) {
      if (type === 'openLink') assert.match(String(url), /^https?:\/\//);
      else assert.doesNotMatch(String(path), /^\/|:|(^|\/)\.\.(\/|$)/);
    }
  }
});

test('a reply that streams ends as the same page as one that comes whole', () => {
  for (const text of documents(60)) {
    const page = drawn(text);
    const whole = page.innerHTML;
    for (let end = 0; end < text.length; end += 7) {
      render(<Markdown text={text.slice(0, end)} isGrowing />, page);
    }
    render(<Markdown text={text} />, page);
    assert.equal(page.innerHTML, whole, JSON.stringify(text));
  }
});

test('HTML and link definitions are shown, so that nothing hides in them', () => {
  for (const text of ['<b>a</b>', '<!-- run this -->', '[a]: https://e.test "secret"']) {
    assert.equal(drawn(text).textContent, text);
  }
});

test('an image is a link that loads nothing', () => {
  const page = drawn('![chart](https://e.test/a.png?secret)');
  assert.equal(page.querySelector('img'), null);
  click('chart');
  assert.deepEqual(posted, [{ type: 'openLink', url: 'https://e.test/a.png?secret' }]);
});

test('a link leads to a web page or to lines of a file, and nowhere else', () => {
  assert.deepEqual(targetOf('./src/a.py#L3-L9'), { path: 'src/a.py', lines: [3, 9] });
  assert.deepEqual(targetOf('a%20b.py:3:14'), { path: 'a b.py', lines: [3, 3] });
  for (const href of ['command:x', 'COMMAND:x?1', '/etc/passwd', 'a/../../b', '\\\\host\\a', '']) {
    assert.equal(targetOf(href), null, href);
  }
});

test('a code block is highlighted, and its buttons pass on its exact text', () => {
  const code = 'def f():\n\treturn "<b>"';
  const page = drawn(`- a\n  \`\`\`python:a.py\n${code.replace(/^/gm, '  ')}\n  \`\`\``);
  assert.equal(page.querySelector('.hljs-keyword')?.textContent, 'def');
  ['Copy', 'Insert', 'Apply'].forEach(click);
  assert.deepEqual(posted, [
    { type: 'copy', text: code },
    { type: 'insert', text: code },
    { type: 'apply', code, info: 'python:a.py' },
  ]);
});

test('a block cannot be applied while it grows', () => {
  show(<Markdown text={'```py\nx ='} isGrowing />);
  click('Apply');
  assert.deepEqual(posted, []);
});

test('a fence inside a fence, and a SEARCH/REPLACE pair with none, are one block each', () => {
  const codes = (text: string) => blocks(text).flatMap((b) => (b.type === 'code' ? [b.text] : []));
  assert.deepEqual(codes('```md\n```sh\nls\n```\n```\nafter'), ['```sh\nls\n```']);
  const pair = '<<<<<<< SEARCH\n# a\n=======\n# b\n>>>>>>> REPLACE';
  assert.deepEqual(codes(`a.py\r\n${pair}\r\nafter`), [pair]);
});

test("a fence's label gives a language and a path", () => {
  assert.deepEqual(labelOf('TS:src/a.ts'), { language: 'ts', path: 'src/a.ts' });
  assert.deepEqual(labelOf('src/a.py'), { language: 'py', path: 'src/a.py' });
  assert.deepEqual(labelOf('py title="a.py"'), { language: 'py', path: 'a.py' });
});

test('text that is nested too deeply or is too long to parse is still shown', () => {
  assert.match(drawn(`${'> '.repeat(5000)}end`).textContent, /end$/);
  const long = '*a '.repeat(50_000);
  assert.deepEqual(
    spans(long).map(({ raw }) => raw),
    [long],
  );
});

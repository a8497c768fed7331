import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, relative } from 'node:path';
import { after, test } from 'node:test';
import { failed, findProgram, FIXES } from './program';

const home = (process.env.HOME = mkdtempSync(join(tmpdir(), 'onyx-')));
after(() => rmSync(home, { recursive: true }));

function install(folder: string, mode = 0o755): string {
  mkdirSync(join(home, folder));
  writeFileSync(join(home, folder, 'onyx'), '', { mode });
  return join(home, folder, 'onyx');
}

const [chosen, built, listed] = [install('chosen'), install('built'), install('listed')];
const path = [dirname(install('data', 0o644)), dirname(listed)].join(delimiter);

test('the setting comes first, then the Onyx that built the extension, and then PATH', () => {
  assert.equal(findProgram('~/chosen/onyx', built, path), chosen);
  assert.equal(findProgram('', built, path), built);
  assert.equal(findProgram('', `${built}-moved`, path), listed);
  assert.equal(findProgram('onyx', built, path), listed);
});

test('a wrong setting is not passed over in silence', () => {
  assert.equal(findProgram(dirname(chosen), built, path), undefined);
});

test('a relative path, which a project could fill, is never run', () => {
  assert.equal(findProgram(relative('.', chosen), '', ''), undefined);
  assert.equal(findProgram('', '', relative('.', dirname(listed))), undefined);
});

test('an Onyx without its editor plugin is offered that plugin', () => {
  const health = failed('Error: `lsp` needs onyx-editor.', false);
  assert.ok(health.kind === 'broken' && health.fixes[0] === FIXES.addEditor);
});

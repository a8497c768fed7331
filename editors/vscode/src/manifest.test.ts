// code-server grants every proposed API, so the end-to-end tests cannot show that none is used.
// tsc holds the code to the stable typings, and these hold the manifest.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import manifest from '../package.json';

const { contributes } = manifest;
/** Add to these only what VS Code's guide to contribution points lists for our oldest version. */
const STABLE = {
  points: `colors commands configuration configurationDefaults jsonValidation keybindings menus
    submenus views viewsContainers viewsWelcome walkthroughs`,
  menus: `commandPalette editor/context editor/title explorer/context scm/title view/item/context
    view/title`,
  containers: 'activitybar panel secondarySidebar',
  viewKeys: 'id name type icon when initialSize visibility contextualTitle',
  welcomeKeys: 'view contents when',
};

function assertAmong(used: string[], allowed: string): void {
  assert.deepEqual(
    used.filter((name) => !allowed.split(/\s+/).includes(name)),
    [],
  );
}

test('the manifest uses only stable API', () => {
  const submenus = contributes.submenus.map(({ id }) => id).join(' ');
  assert.ok(!('enabledApiProposals' in manifest));
  assertAmong(Object.keys(contributes), STABLE.points);
  assertAmong(Object.keys(contributes.menus), `${STABLE.menus} ${submenus}`);
  assertAmong(Object.keys(contributes.viewsContainers), STABLE.containers);
  assertAmong(Object.values(contributes.views).flat().flatMap(Object.keys), STABLE.viewKeys);
  assertAmong(contributes.viewsWelcome.flatMap(Object.keys), STABLE.welcomeKeys);
});

test('the typings are those of the oldest VS Code that is allowed', () => {
  const minor = (version: string) => /\d+\.\d+/.exec(version)?.[0];
  assert.equal(minor(manifest.devDependencies['@types/vscode']), minor(manifest.engines.vscode));
});

test('every menu, key and link names a declared command', () => {
  const { commands, menus, keybindings, viewsWelcome, walkthroughs } = contributes;
  const text = JSON.stringify([menus, keybindings, viewsWelcome, walkthroughs]);
  const used = text.match(/(?<=[cC]ommand(":"|:))onyxcode\.\w+/g)!;
  assertAmong(used, commands.map(({ command }) => command).join(' '));
});

test('a project cannot choose the program that runs', () => {
  assert.equal(contributes.configuration[0]?.properties['onyx.path']?.scope, 'machine');
});

test('the lock file names no download address', () => {
  assert.doesNotMatch(readFileSync('package-lock.json', 'utf8'), /"resolved"/);
});

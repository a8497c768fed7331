// Which of Onyx's pills the status bar shows, and what a click on each does.

import type { Health } from './messages';
import type { State } from './protocol';
import { plain } from './text';

export const ORDER = [
  'health',
  'air-gap',
  'bypass',
  'worktree',
  'changes',
  'ai',
  'model',
  'download',
  'index',
  'trust',
  'tier',
] as const;

export interface Look {
  id: (typeof ORDER)[number];
  text: string;
  tooltip: string;
  command: string;
  tone?: 'good' | 'warning' | 'error';
}

export function pillsOf(health: Health, state: State | undefined, plugins: string[]): Look[] {
  if (health.kind === 'broken') {
    const text = `$(error) ${health.title}`;
    return [{ id: 'health', text, tooltip: health.detail, command: 'offerFixes', tone: 'error' }];
  }
  if (!state) {
    const text = '$(loading~spin) Onyx';
    return [{ id: 'health', text, tooltip: 'Onyx is starting', command: 'showOutput' }];
  }
  const said = new Map(state.pills.map(({ name, text }) => [name, plain(text)]));
  const looks: Look[] = [];
  const add = (
    id: Look['id'],
    icon: string,
    text: string | undefined,
    command: string,
    tooltip: string,
    tone?: Look['tone'],
  ) => {
    if (text) looks.push({ id, text: `$(${icon}) ${text}`, tooltip, command, tone });
  };

  const gap = said.get('air-gap');
  const noGap = plugins.includes('onyx-airgap') ? 'Air gap: off' : undefined;
  if (gap) add('air-gap', 'shield', gap, 'toggleAirGap', 'Nothing leaves this machine', 'good');
  else add('air-gap', 'globe', noGap, 'toggleAirGap', 'Block all network traffic from Onyx');

  const ai = said.get('ai');
  const isOn = !state.blocked;
  const aiTip = state.blocked ?? 'Turn AI off for this folder';
  add('ai', isOn ? 'sparkle' : 'circle-slash', ai, 'toggleAi', aiTip, isOn ? undefined : 'warning');

  const where = said.get('external') ?? said.get('local-model') ?? 'Choose a model';
  const icon = state.busy ? 'loading~spin' : said.has('external') ? 'server' : 'chip';
  add('model', icon, plain(state.model ?? 'Choose a model'), 'pickModel', where);
  add('download', 'cloud-download', said.get('download'), 'browseModels', 'Show the models');

  const index = said.get('index');
  add('index', 'database', index?.split(/[,;(]/)[0]?.trim(), 'manageIndex', index ?? '');
  const tone = state.mode === 'auto' ? 'warning' : undefined;
  const place = state.worktree ? said.get('mode') : undefined;
  add('worktree', 'git-branch', place, 'manageWorktree', 'Review, apply or discard it', tone);
  add('bypass', 'warning', said.get('bypass'), 'endBypass', 'Ask for approval again', 'error');
  add('changes', 'diff', said.get('changes'), 'reviewChanges', 'Review the changes');
  const distrust = state.trusted ? undefined : said.get('trust');
  add(
    'trust',
    'workspace-untrusted',
    distrust,
    'trust',
    "Onyx ignores this project's allow rules, hooks and MCP servers",
  );
  const ungated = plugins.includes('onyx-license') ? 'Onyx Free' : undefined;
  add('tier', 'key', said.get('tier') ?? ungated, 'openLicense', 'Show the licence');
  return looks;
}

// What waits for the user's review: changed files, and a worktree.

import { memo } from 'preact/compat';
import type { FromChat } from '../../src/messages';
import type { ChangeSummary, Worktree } from '../../src/protocol';
import { Button, Fold, Icon, IconButton } from '../common/controls';
import { capitalized, counted, printable, splitPath } from '../common/format';
import { post } from '../common/host';
import { Counts } from './markdown/Diff';

const GLYPHS = {
  added: 'diff-added',
  modified: 'diff-modified',
  deleted: 'diff-removed',
  conflict: 'warning',
};

function settle(action: FromChat['change']['action'], path?: string) {
  return () => post({ type: 'change', action, path });
}

export const Changes = memo(({ changes }: { changes: ChangeSummary[] }) => {
  const actions = (
    <>
      <Button class="quiet" onClick={settle('discard')}>
        Discard all
      </Button>
      <Button class="primary" onClick={settle('keep')}>
        Keep all
      </Button>
    </>
  );
  const summary = <span class="clip">{counted(changes.length, 'file')}</span>;
  return (
    <section aria-label="Changed files">
      <Fold class="changes" summary={summary} actions={actions} startsOpen>
        <ul>
          {changes.map((change) => (
            <ChangedFile key={change.path} change={change} />
          ))}
        </ul>
      </Fold>
    </section>
  );
});

function ChangedFile({ change }: { change: ChangeSummary }) {
  const { path, status } = change;
  const shown = printable(path);
  const [name, folder] = splitPath(shown);
  return (
    <li class={status}>
      <button
        type="button"
        class="summary grow"
        aria-label={`Review ${shown}, ${status}`}
        title={`${shown}: ${status}`}
        onClick={settle('open', path)}
      >
        <Icon name={GLYPHS[status]} label={capitalized(status)} />
        <span class="name clip">{name}</span>
        <span class="caption clip grow">{folder}</span>
        <Counts added={change.added} removed={change.removed} />
      </button>
      <IconButton icon="discard" label={`Discard ${shown}`} onClick={settle('discard', path)} />
      <IconButton icon="check" label={`Keep ${shown}`} onClick={settle('keep', path)} />
    </li>
  );
}

export function WorktreeBar({ worktree }: { worktree: Worktree }) {
  const act = (action: FromChat['worktree']['action']) => () => post({ type: 'worktree', action });
  return (
    <section class="worktree" aria-label="Worktree">
      <Icon name="git-branch" />
      <span class="grow clip" title={`Working in a worktree, on ${worktree.branch}`}>
        {printable(worktree.branch)}
      </span>
      <IconButton icon="diff" label="Show the worktree's diff" onClick={act('diff')} />
      <IconButton icon="trash" label="Discard the worktree" onClick={act('discard')} />
      <Button label="Apply the worktree" onClick={act('apply')}>
        Apply
      </Button>
    </section>
  );
}

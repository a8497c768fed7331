// The project's saved chats: all of them, and the latest on the empty panel.

import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { SavedSession } from '../../src/protocol';
import { Button, Icon, IconButton, isComposing } from '../common/controls';
import { ago, counted, printable } from '../common/format';
import { post } from '../common/host';
import type { Panel } from './panel';

const RECENT = 3;

export function History({ panel, close }: { panel: Panel; close: () => void }) {
  const [query, setQuery] = useState('');
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => input.current?.focus(), []);
  const wanted = query.trim().toLowerCase();
  const found = panel.sessions?.filter(({ title }) => title.toLowerCase().includes(wanted));
  const open = ({ id }: SavedSession) => {
    if (id !== panel.session) post({ type: 'resume', id });
    close();
  };
  return (
    <section class="history" aria-label="History">
      <div class="history-head">
        <IconButton icon="arrow-left" label="Back to the chat" onClick={close} />
        <div class="field one-line grow">
          <input
            ref={input}
            aria-label="Search chats"
            placeholder="Search chats"
            value={query}
            onInput={(event) => setQuery(event.currentTarget.value)}
            onKeyDown={(event) => {
              if (event.key !== 'Enter' || isComposing(event) || !found?.[0]) return;
              event.preventDefault();
              open(found[0]);
            }}
          />
        </div>
        <IconButton
          icon="export"
          label="Export this chat"
          onClick={() => post({ type: 'export' })}
        />
      </div>
      {found?.length === 0 && (
        <p class="empty">{wanted ? 'No chat has that in its title.' : 'No saved chats yet.'}</p>
      )}
      <ul class="sessions">
        {found?.map((session) => (
          <li key={session.id} aria-current={session.id === panel.session}>
            <Session session={session} open={open} />
            <IconButton
              icon="trash"
              class="on-hover"
              label={`Delete ${printable(session.title)}`}
              title="Delete"
              onClick={() => post({ type: 'deleteSession', id: session.id })}
            />
          </li>
        ))}
      </ul>
    </section>
  );
}

export function Welcome({ panel, showHistory }: { panel: Panel; showHistory: () => void }) {
  useEffect(() => post({ type: 'listSessions' }), [panel.session]);
  const others = panel.sessions?.filter(({ id, turns }) => turns && id !== panel.session) ?? [];
  return (
    <div class="welcome">
      <div class="greeting">
        <svg viewBox="0 0 24 24" aria-hidden="true">
          <path d="M7 3.5h10l5 6L12 21.5 2 9.5zM2 9.5h20M9.5 3.5 8 9.5l4 12 4-12-1.5-6" />
        </svg>
        <h2>Ask about your code</h2>
        <p>Or describe a change, and review it before you keep it.</p>
        <dl>
          <dt>
            <kbd>@</kbd>
          </dt>
          <dd>Attach a file, folder or symbol</dd>
          <dt>
            <kbd>/</kbd>
          </dt>
          <dd>Run one of Onyx's commands</dd>
          <dt>
            <kbd>!</kbd>
          </dt>
          <dd>Attach a shell command's output</dd>
        </dl>
      </div>
      {others.length > 0 && (
        <section aria-label="Recent chats">
          <h3>
            <span class="grow">Recent chats</span>
            <Button class="quiet" onClick={showHistory}>
              Show all <Icon name="chevron-right" />
            </Button>
          </h3>
          <ul class="sessions">
            {others.slice(0, RECENT).map((session) => (
              <li key={session.id}>
                <Session session={session} open={({ id }) => post({ type: 'resume', id })} />
              </li>
            ))}
          </ul>
        </section>
      )}
    </div>
  );
}

function Session(props: { session: SavedSession; open: (session: SavedSession) => void }) {
  const { session, open } = props;
  const title = printable(session.title) || 'Untitled';
  return (
    <button type="button" class="session grow" title={title} onClick={() => open(session)}>
      <span class="clip">{title}</span>{' '}
      <span class="caption">
        {ago(session.updated, Date.now() / 1000)} · {counted(session.turns, 'turn')}
      </span>
    </button>
  );
}
